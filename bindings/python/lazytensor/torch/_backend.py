"""The torch.compile back end. Each graph is run once on the lt device, under capture, for each set
of shapes; calls then replay that program on the memory of the CPU tensors."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_map_only

from .. import metrics, zeros

# Each holds a plan, and not its kernels or its memory.
_PROGRAMS_PER_GRAPH = 256
_DEVICE = torch.device("lt")

aten, ops = torch.ops.aten, torch.ops.lazytensor


def _is_tensor(value: object) -> bool:
    return isinstance(value, torch.Tensor)


def _traced_order(node: Node) -> list[int] | None:
    """The axes from outermost to innermost on the CPU, unless they are in row-major order."""
    traced = node.meta.get("val")
    if not isinstance(traced, torch.Tensor):
        return None
    strides = [getattr(getattr(stride, "node", None), "hint", stride) for stride in traced.stride()]
    if None in strides or 0 in strides:
        return None
    order = sorted(range(traced.ndim), key=lambda axis: -strides[axis])
    return None if order == sorted(order) else order


def _in_order(tensor: torch.Tensor, order: list[int]) -> torch.Tensor:
    inverse = [order.index(axis) for axis in range(len(order))]
    return tensor.permute(order).contiguous().permute(inverse)


def _restore_order(module: GraphModule, user: Node, node: Node) -> None:
    """The device's results are row-major, where the CPU's follow the layout of their inputs."""
    is_view = getattr(node.target, "is_view", False)
    if node.op == "call_function" and not is_view and (order := _traced_order(node)):
        with module.graph.inserting_before(user):
            user.replace_input_with(node, module.graph.call_function(_in_order, (node, order)))


def _move_to_device(module: GraphModule, restores_outputs: bool) -> None:
    for node in list(module.graph.nodes):
        node.args, node.kwargs = tree_map_only(
            torch.device, lambda _: _DEVICE, (node.args, dict(node.kwargs))
        )
        if node.op == "get_attr" and _is_tensor(getattr(module, node.target)):
            with module.graph.inserting_after(node):
                moved = module.graph.call_method("to")
            node.replace_all_uses_with(moved)
            moved.args = (node, _DEVICE)
        elif node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
        elif "as_strided" in str(node.target) or (node.op == "output" and restores_outputs):
            for argument in node.all_input_nodes:
                _restore_order(module, node, argument)
    module.recompile()


def _align_parameters(tensors: list[Any]) -> None:
    """Weights that are mapped from a file can be unaligned. Moved once, they need no copying."""
    for tensor in tensors:
        if isinstance(tensor, torch.nn.Parameter) and tensor.data_ptr() % tensor.itemsize:
            tensor.data = tensor.data.clone()


class _Program:
    """A graph, captured for one set of layouts and integers."""

    def __init__(self, graph: "_Graph", tensors: list[Any], numbers: list[Any]) -> None:
        self.numbers = numbers
        try:
            stand_ins = ops.enter(tensors, True)
            outputs = graph.call(stand_ins, numbers)
            self._number = ops.end_capture(stand_ins, list(filter(_is_tensor, outputs)))
        finally:
            ops.leave()
        weakref.finalize(self, ops.release, self._number).atexit = False
        self._others = [(i, value) for i, value in enumerate(outputs) if not _is_tensor(value)]

    def run(self, tensors: list[Any]) -> list[Any] | None:
        """None if the layouts are not those of the capture."""
        fits, outputs = ops.run.default(self._number, tensors)
        if not fits:
            return None
        for place, value in self._others:
            outputs.insert(place, value)
        return outputs  # type: ignore[no-any-return]


class _Graph:
    """A forward or backward graph, in the form that AOTAutograd calls."""

    def __init__(self, module: GraphModule, examples: Sequence[Any], device: Any) -> None:
        self._device = device
        self._boxed_call = True  # Wrappers copy only the attributes of the instance.
        self._module = module
        self._tensor_places = [i for i, value in enumerate(examples) if _is_tensor(value)]
        self._number_places = [i for i, value in enumerate(examples) if not _is_tensor(value)]
        self._programs: dict[object, _Program] = {}
        self._latest: _Program | None = None
        self._reads_values = False

    def call(self, tensors: list[Any], numbers: list[Any]) -> list[Any]:
        """Records the graph's ops on tensors of the device."""
        places = zip(self._tensor_places + self._number_places, tensors + numbers, strict=True)
        with torch.no_grad():
            outputs = self._module(*(value for _, value in sorted(places, key=lambda p: p[0])))
            return [x.resolve_conj().resolve_neg() if _is_tensor(x) else x for x in outputs]

    def _find_program(self, tensors: list[Any], numbers: list[Any]) -> _Program:
        _align_parameters(tensors)
        key = (*numbers, *((x.dtype, x.shape, x.stride()) for x in tensors))
        program = self._programs.pop(key, None) or _Program(self, tensors, numbers)
        self._programs[key] = program
        if len(self._programs) > _PROGRAMS_PER_GRAPH:
            self._programs.pop(next(iter(self._programs)), None)
        return program

    def _run_without_program(self, tensors: list[Any], numbers: list[Any]) -> list[Any]:
        """For a graph that reads values: one with a fallback, or a shape that depends on data."""
        metrics.increment_counter("UncapturedGraphRuns")
        try:
            outputs = self.call(ops.enter(tensors, False), numbers)
            ops.start(list(filter(_is_tensor, outputs)))
        finally:
            ops.leave()
        return [output.to(self._device) if _is_tensor(output) else output for output in outputs]

    def __call__(self, arguments: list[Any]) -> list[Any] | None:
        tensors = [arguments[place] for place in self._tensor_places]
        numbers = [arguments[place] for place in self._number_places]
        arguments.clear()
        if self._device.type == "cuda":
            torch.cuda.default_stream(self._device).wait_stream(
                torch.cuda.current_stream(self._device)
            )
        latest = self._latest
        if latest and latest.numbers == numbers and (outputs := latest.run(tensors)) is not None:
            return outputs
        try:
            self._latest = latest = (
                None if self._reads_values else self._find_program(tensors, numbers)
            )
        except RuntimeError:
            latest = None
        if latest:
            return latest.run(tensors)
        # If the capture failed for any other reason than a read, this fails in the same way.
        outputs = self._run_without_program(tensors, numbers)
        self._reads_values = True
        return outputs


def _compile_graph(module: GraphModule, examples: Sequence[Any], is_inference: bool) -> Any:
    device, *others = {x.device for x in examples if _is_tensor(x)} or {torch.device("cpu")}
    is_chosen_gpu = device.type == "cuda" and str(device) == zeros(()).device.name
    if others or not (device.type == "cpu" or is_chosen_gpu):
        # The ops go to their tensors' devices, one at a time. On "lt" they are still fused.
        metrics.increment_counter("UncompiledGraphs")
        return torch._functorch.aot_autograd.make_boxed_func(module)
    _move_to_device(module, restores_outputs=is_inference)
    return _Graph(module, examples, device)


def compile_graph(module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
    compiler = aot_autograd(
        fw_compiler=functools.partial(_compile_graph, is_inference=False),
        inference_compiler=functools.partial(_compile_graph, is_inference=True),
        partition_fn=min_cut_rematerialization_partition,
    )
    return compiler(module, examples)  # type: ignore[no-any-return]
