"""The torch.compile back end. Each graph is run once on the lt device, under capture, for each set
of shapes; calls then replay that program on the memory of the CPU tensors."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule, Node
from torch.nn import functional
from torch.utils._pytree import tree_leaves

from .. import metrics, random, zeros
from .._watching.settings import captured_settings
from .attention import attend
from .freezing import FrozenInputs, choose_frozen_inputs
from .layouts import addresses_inputs, keep_traced_strides, view_written_inputs
from .partition import partition
from .resizing import resize
from .rewrite import move_to_device, name_traced_lines
from .segments import compile_segments, should_cut
from .storages import Geometry, guard_offsets, sources_of_inputs, whole_storage

# Each holds a plan, and not its kernels or its memory.
_PROGRAMS_PER_GRAPH = 256
_MAX_RANK = 15
_DTYPES = {
    *(torch.bool, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}
_STAND_INS = {functional.scaled_dot_product_attention: attend, functional.interpolate: resize}

ops = torch.ops.lazytensor
_run_program = ops.run.default


def _is_tensor(value: object) -> bool:
    return isinstance(value, torch.Tensor)


def _draws_numbers(node: Node) -> bool:
    """Fused attention is tagged too, whether or not it has dropout."""
    op: Any = node.target
    if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()):
        return False
    names = [argument.name for argument in op._schema.arguments]
    arguments = dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
    return "dropout_p" not in names or arguments.get("dropout_p", 0) != 0


def _align_parameters(tensors: list[Any]) -> None:
    """Weights that are mapped from a file can be unaligned. Moved once, they need no copying."""
    for tensor in tensors:
        if isinstance(tensor, torch.nn.Parameter) and tensor.data_ptr() % tensor.itemsize:
            tensor.data = tensor.data.clone()


class _Program:
    """A graph, captured for one set of layouts, integers and settings."""

    def __init__(
        self, graph: "_Graph", tensors: list[Any], numbers: list[Any], settings: str
    ) -> None:
        self.premises = numbers, settings
        try:
            stand_ins = ops.enter(tensors, True)
            outputs = graph.call(stand_ins, numbers)
            self._number = ops.end_capture(
                stand_ins, list(filter(_is_tensor, outputs)), *graph.frozen_tensors()
            )
        finally:
            ops.leave()
        weakref.finalize(self, ops.release, self._number).atexit = False
        self._others = [(i, value) for i, value in enumerate(outputs) if not _is_tensor(value)]

    def run(self, tensors: list[Any]) -> list[Any] | None:
        """None if the layouts are not those of the capture, or if a host step failed."""
        fits, outputs = _run_program(self._number, tensors)
        if not fits:
            return None
        for place, value in self._others:
            outputs.insert(place, value)
        return outputs  # type: ignore[no-any-return]


class _Graph:
    """A forward or backward graph, in the form that AOTAutograd calls."""

    def __init__(self, module: GraphModule, device: Any, frozen: FrozenInputs) -> None:
        self._device = device
        self._is_on_cuda = device.type == "cuda"
        self._frozen = frozen
        self._boxed_call = True  # Wrappers copy only the attributes of the instance.
        self._module = module
        self._is_random = any(map(_draws_numbers, module.graph.nodes))
        self._takes_storages = addresses_inputs(module)
        self._tensor_places: list[int] = []
        self._number_places: list[int] = []
        self._programs: dict[object, _Program] = {}
        self._latest: _Program | None = None
        self._reads_values = False
        keep_traced_strides(module)
        move_to_device(module, device)
        name_traced_lines(module)

    def call(self, tensors: list[Any], numbers: list[Any]) -> list[Any]:
        """Records the graph's ops on tensors of the device."""
        if self._takes_storages:
            *numbers, geometries = numbers
            tensors = [x.as_strided(*g) for x, g in zip(tensors, geometries, strict=True)]
        places = zip(self._tensor_places + self._number_places, tensors + numbers, strict=True)
        with torch.no_grad():
            return list(self._module(*(value for _, value in sorted(places, key=lambda p: p[0]))))

    def frozen_tensors(self) -> list[list[int]]:
        """Each set of frozen inputs, as positions among the tensors."""
        return [
            [
                i
                for i, place in enumerate(self._tensor_places)
                if place in places and not self._takes_storages
            ]
            for places in self._frozen
        ]

    def _find_program(self, tensors: list[Any], numbers: list[Any], settings: str) -> _Program:
        _align_parameters(tensors)
        key = (
            settings,
            *numbers,
            *((x.dtype, x.shape, x.stride(), x.is_conj(), x.is_neg()) for x in tensors),
        )
        program = self._programs.pop(key, None) or _Program(self, tensors, numbers, settings)
        self._programs[key] = program
        if len(self._programs) > _PROGRAMS_PER_GRAPH:
            self._programs.pop(next(iter(self._programs)), None)
        return program

    def _run_without_program(self, tensors: list[Any], numbers: list[Any]) -> list[Any]:
        """For a graph that reads values: one with a condition, or a shape that depends on data."""
        metrics.increment_counter("UncapturedGraphRuns")
        try:
            stand_ins = ops.enter(tensors, False)
            outputs = self.call(stand_ins, numbers)
            computed = iter(ops.finish(tensors, stand_ins, list(filter(_is_tensor, outputs))))
        finally:
            ops.leave()
        return [next(computed) if _is_tensor(output) else output for output in outputs]

    def __call__(self, arguments: list[Any]) -> list[Any] | None:
        if not self._is_random:
            return self._run(arguments)
        # Whoever restores the generator of the tensors' device, as checkpointing does, expects the
        # same numbers again.
        state = random.get_state()
        random.seed(int(torch.randint(1 << 62, (), device=self._device)))
        try:
            return self._run(arguments)
        finally:
            random.set_state(state)

    def _run(self, arguments: list[Any]) -> list[Any] | None:
        if not self._latest:  # The examples will not do: a token among them arrives as None.
            self._tensor_places = [i for i, value in enumerate(arguments) if _is_tensor(value)]
            # From the last, so that taking one out does not move the others.
            self._number_places = sorted({*range(len(arguments))} - {*self._tensor_places})[::-1]
        tensors = arguments.copy()
        numbers = [tensors.pop(place) for place in self._number_places]
        arguments.clear()
        if self._takes_storages:
            numbers.append(tuple(map(Geometry.of, tensors)))
            tensors = list(map(whole_storage, tensors))
        if self._is_on_cuda:
            torch.cuda.default_stream(self._device).wait_stream(
                torch.cuda.current_stream(self._device)
            )
        latest, premises = self._latest, (numbers, captured_settings())
        if latest and latest.premises == premises and (outputs := latest.run(tensors)) is not None:
            return outputs
        try:
            self._latest = latest = (
                None if self._reads_values else self._find_program(tensors, *premises)
            )
        except RuntimeError:
            latest = None
        if latest and (outputs := latest.run(tensors)) is not None:
            return outputs
        # If the capture or a host step failed for a reason of the user's, this fails as eager does.
        outputs = self._run_without_program(tensors, numbers)
        self._reads_values, self._latest = True, None
        return outputs


def _device_for(module: GraphModule) -> torch.device | None:
    """The one device of all the graph's tensors, if the library can compute on them."""
    values = tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    tensors = list(filter(_is_tensor, values))
    device, *others = {x.device for x in tensors} or {torch.device("cpu")}
    is_chosen_gpu = device.type == "cuda" and str(device) == zeros(()).device.name
    are_plain = all(
        x.dtype in _DTYPES and x.layout == torch.strided and not x.is_nested and x.ndim <= _MAX_RANK
        for x in tensors
    )
    return device if are_plain and not others and (device.type == "cpu" or is_chosen_gpu) else None


def _compile_graph(module: GraphModule, examples: Sequence[Any], freezes: bool = False) -> Any:
    device = _device_for(module)
    frozen = choose_frozen_inputs(module) if freezes and device else FrozenInputs()
    if device and should_cut(module):
        whole = compile_segments(module, frozen, lambda part, own: _Graph(part, device, own))
        return make_boxed_func(whole)
    if device:
        return _Graph(module, device, frozen)
    # The ops go to their tensors' devices, one at a time. On "lt" they are still fused.
    metrics.increment_counter("UncompiledGraphs")
    keep_traced_strides(module)
    name_traced_lines(module)
    return make_boxed_func(module)


def _compile_forward(
    sources: Sequence[Any], module: GraphModule, examples: Sequence[Any], freezes: bool = False
) -> Any:
    if addresses_inputs(module):
        guard_offsets(sources)
    view_written_inputs(module)
    return _compile_graph(module, examples, freezes)


def _keep_ops_whole(module: GraphModule) -> None:
    """Changes a graph of Dynamo's, before AOTAutograd takes those ops apart."""
    for op, stand_in in _STAND_INS.items():
        calls = module.graph.find_nodes(op="call_function", target=op)
        for node in calls:
            node.target = stand_in
        if calls:
            module.recompile()


def compile_graph(
    module: GraphModule, examples: Sequence[Any], freezes: bool
) -> Callable[..., Any]:
    _keep_ops_whole(module)
    compile_forward = functools.partial(_compile_forward, sources_of_inputs(module))
    compiler = aot_autograd(
        fw_compiler=compile_forward,
        bw_compiler=_compile_graph,
        inference_compiler=functools.partial(compile_forward, freezes=freezes),
        partition_fn=partition,
    )
    return compiler(module, examples)  # type: ignore[no-any-return]
