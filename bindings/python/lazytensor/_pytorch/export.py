"""A PyTorch module as a function of the library's tensors, by way of torch.export."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule, Interpreter, Node
from torch.utils._pytree import tree_leaves, tree_unflatten

from .._creation import asarray
from .._library import Handle
from .._tensor import Tensor, wrap
from . import dispatch_key, load_kernels
from .layouts import keep_traced_strides
from .rewrite import move_to_device, name_traced_lines

ops = torch.ops.lazytensor


def _to_torch(value: object) -> object:
    return ops.copy_of_handle(value._handle.value) if isinstance(value, Tensor) else value


def _from_torch(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return wrap(Handle(ops.handle_of(value.resolve_conj().resolve_neg())))


def _weight(tensor: torch.Tensor, known: dict[object, Any]) -> Tensor:
    """Tied weights become one. `known` holds each original too, so that its address stays its."""
    key = tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
    if key not in known:
        plain = tensor.detach().cpu().resolve_conj().resolve_neg()
        known[key] = asarray(asarray(plain), copy=True), tensor
    return known[key][0]  # type: ignore[no-any-return]


class _Runner(Interpreter):  # type: ignore[misc]
    """Says which op cannot be saved."""

    def run_node(self, node: Node) -> Any:
        try:
            return super().run_node(node)
        except RuntimeError as cause:
            if "while a program is being captured" not in str(cause):
                raise
            op = node.meta.get("lazytensor_op", node.target)
            raise NotImplementedError(
                f"export: {op} needs the values of a tensor, or has no lowering for these "
                f"arguments, so it cannot be saved\n{node.stack_trace or ''}"
            ) from None


def _graph_for_device(exported: ExportedProgram) -> GraphModule:
    module = copy.deepcopy(exported.graph_module)
    for node in list(module.graph.nodes):
        node.meta["lazytensor_op"] = node.target
        if node.target is torch.ops.aten._assert_tensor_metadata.default:
            module.graph.erase_node(node)
    keep_traced_strides(module)
    move_to_device(module, torch.device("cpu"))
    name_traced_lines(module)
    return module


class _Function:
    def __init__(self, exported: ExportedProgram, known: dict[object, Any]) -> None:
        self._exported = exported
        self._module = _graph_for_device(exported)
        state = {**exported.state_dict, **exported.constants}
        self._weights = {
            spec.target: _weight(state[spec.target], known)
            for spec in exported.graph_signature.input_specs
            if isinstance(state.get(spec.target), torch.Tensor)
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signature, given = self._exported.graph_signature, iter(tree_leaves((args, kwargs)))
        inputs = {
            spec.target or spec.arg.name: (
                next(given) if spec.kind == InputKind.USER_INPUT else self._weights[spec.target]
            )
            for spec in signature.input_specs
        }
        with torch.inference_mode(False), torch.no_grad():
            copies: list[Any] = list(map(_to_torch, inputs.values()))
            outputs = list(map(_from_torch, _Runner(self._module).run(*copies)))
            for tensor, used in zip(inputs.values(), copies, strict=True):
                if isinstance(tensor, Tensor) and used._version:
                    tensor[...] = _from_torch(used)
        results = []
        for spec, output in zip(signature.output_specs, outputs, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                results.append(output)
            else:  # The new value of a buffer or an input, in a graph that is functional.
                inputs[spec.target][...] = output
        return tree_unflatten(results, self._exported.call_spec.out_spec)


def as_function(
    model: Any, examples: tuple[Any, ...], weights: dict[object, Any]
) -> tuple[Callable[..., object], tuple[Any, ...], dict[str, Any]]:
    """The function, and the arguments and keywords to capture it on."""
    if owner := dispatch_key.other_owner():
        raise RuntimeError(f'export: PyTorch allows one out-of-tree device, and has "{owner}"')
    load_kernels()
    keywords: dict[str, Any] = {}
    if not isinstance(model, ExportedProgram):
        with torch.no_grad():
            model = torch.export.export(model, examples)
    elif not examples and model.example_inputs:
        examples, keywords = model.example_inputs
    return _Function(model, weights), examples, keywords
