"""Keeps the strides that a graph was traced with, wherever they can be seen.

The device gives the strides that the CPU does, and a trace has those of PyTorch's meta kernels. The
two can differ. And a backward pass may get its saved feature maps in another order on purpose.
"""

import functools
import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

SAVED_FEATURE_MAP = "lazytensor_saved_feature_map"  # a key in the meta of a node

aten = torch.ops.aten


def _is_only_for_cuda(op: torch._ops.OpOverload) -> bool:
    """Whether it has no lowering, and no kernel on the CPU to fall back on, as cuDNN's ops."""
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    others = "CPU", "PrivateUse1", "CompositeExplicitAutograd", "CompositeImplicitAutograd"
    is_dispatched = torch._C._dispatch_has_kernel(op.name())
    return is_dispatched and has_kernel("CUDA") and not any(map(has_kernel, others))


def is_foreign(target: object) -> bool:
    """Custom ops, those that take other ops or graphs, and CUDA's own expect the traced device."""
    if isinstance(target, torch._ops.OpOverload):
        return target.namespace not in ("aten", "prims") or _is_only_for_cuda(target)
    return isinstance(target, torch._ops.HigherOrderOperator)


def addresses_storage(node: Node) -> bool:
    """Whether it may find elements by their place in the storage, and not in a tensor."""
    name = str(node.target) if node.op == "call_function" else ""
    return any(part in name for part in ("as_strided", "storage_offset", "auto_functionalized"))


def depends_on_strides(node: Node) -> bool:
    return is_foreign(node.target) or addresses_storage(node)


def _base_of(node: Node) -> Node:
    """The input or the result that a node is a view of."""
    view: Any = node.args[0] if node.target is operator.getitem else node
    while getattr(view.target, "is_view", False):
        node = view.args[0]
        view = node.args[0] if node.target is operator.getitem else node
    return node


def _lies_like_an_input(node: Node) -> bool:
    """The functional forms of writes give their result the offset and strides of the operand."""
    while (node := _base_of(node)).op == "call_function":
        if node.target is operator.getitem:
            return is_foreign(node.all_input_nodes[0].target)
        if node.target is not aten.copy.default and "_scatter" not in str(node.target):
            return False
        node = node.all_input_nodes[0]
    return bool(node.op == "placeholder")


def addresses_inputs(module: GraphModule) -> bool:
    """Whether the graph depends on where its inputs lie in their storages."""
    return any(
        isinstance(operand.meta.get("val"), Tensor) and _lies_like_an_input(operand)
        for node in filter(addresses_storage, module.graph.nodes)
        for operand in node.all_input_nodes
    )


def _same_view_of(node: Node, base: Node, other: Node) -> Node | None:
    """Repeats on `other` the views that make `node` of `base`. None if it is no view of that."""
    if node is base:
        return other
    if node.target is not operator.getitem and not getattr(node.target, "is_view", False):
        return None
    parent: Any = node.args[0]
    if not (repeated := _same_view_of(parent, base, other)):
        return None
    return node.graph.node_copy(node, lambda x: repeated if x is parent else x)


def view_written_inputs(module: GraphModule) -> None:
    """Makes each output that aliases a written input a view of the input, not of its new values.

    AOTAutograd takes only its layout, and guesses the offset if it lies on another storage.
    """
    metadata = torch._guards.TracingContext.get().fw_metadata
    assert metadata is not None
    output, first = module.graph.output_node(), len(metadata.tokens)
    inputs, outputs = module.graph.find_nodes(op="placeholder")[first:], list(output.args[0])
    new_values = dict(zip(metadata.mutated_inp_runtime_indices, outputs[first:], strict=False))
    for i, about in enumerate(metadata.output_info, first + len(new_values)):
        if about.output_type.name == "alias_of_input" and about.base_idx in new_values:
            with module.graph.inserting_before(output):
                view = _same_view_of(outputs[i], new_values[about.base_idx], inputs[about.base_idx])
            outputs[i] = view or outputs[i]
    output.args = (type(output.args[0])(outputs),)


def _in_order(tensor: Tensor, order: list[int]) -> Tensor:
    if tensor.permute(order).is_contiguous():
        return tensor
    return aten.empty_permuted(tensor.shape, order, dtype=tensor.dtype, device=tensor.device).copy_(
        tensor
    )


def _with_strides(tensor: Tensor, strides: tuple[int, ...]) -> Tensor:
    if tensor.stride() == strides:
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def _example(size: int | torch.SymInt) -> int | None:
    return size if isinstance(size, int) else size.node.hint


def _restore_strides(module: GraphModule, base: Node) -> None:
    """A result that is not dense, as slice_scatter can give, has its operand's layout already."""
    traced = base.meta.get("val")
    if not isinstance(traced, Tensor) or traced.layout != torch.strided or traced.is_nested:
        return
    sizes: list[Any] = [*map(_example, traced.shape)]
    strides: list[Any] = [*map(_example, traced.stride())]
    if None in sizes + strides or _example(traced.storage_offset()) != 0:
        return
    order = sorted(range(traced.ndim), key=lambda axis: -strides[axis])
    if not torch.empty_strided(sizes, strides, device="meta").permute(order).is_contiguous():
        return
    is_static = all(isinstance(size, int) for size in (*traced.shape, *traced.stride()))
    with module.graph.inserting_after(base):
        restored = module.graph.call_function(_with_strides if is_static else _in_order)
    base.replace_all_uses_with(restored)
    restored.args = base, (tuple(strides) if is_static else order)


def _put_channels_last(module: GraphModule, output: Node) -> None:
    for node in output.all_input_nodes:
        if node.meta.get(SAVED_FEATURE_MAP):
            order = [0, *range(2, node.meta["val"].ndim), 1]
            with module.graph.inserting_before(output):
                output.replace_input_with(
                    node, module.graph.call_function(_in_order, (node, order))
                )


def keep_traced_strides(module: GraphModule) -> None:
    """Outputs get them through their bases, and so stay views of those."""
    nodes, output = list(module.graph.nodes), module.graph.output_node()
    _put_channels_last(module, output)
    watchers = [output, *filter(depends_on_strides, nodes)]
    bases = {_base_of(node) for watcher in watchers for node in watcher.all_input_nodes}
    for node in nodes:
        if node in bases and node.op == "call_function":
            _restore_strides(module, node)
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
    module.recompile()
