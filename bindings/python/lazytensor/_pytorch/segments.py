"""Cuts a graph at its custom ops and assertions, so that each segment between can be a program."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.passes.split_module import split_module

from .freezing import FrozenInputs
from .layouts import SAVED_FEATURE_MAP, addresses_storage, is_foreign

Compiler = Callable[[GraphModule, FrozenInputs], Callable[[list[Any]], Any]]


def _stays_in_pytorch(node: Node) -> bool:
    packet = getattr(node.target, "overloadpacket", None)
    return is_foreign(node.target) or packet is torch.ops.aten._assert_async


def should_cut(module: GraphModule) -> bool:
    """Not if it has an op that takes a graph, or one that may see a storage across a cut."""
    nodes = module.graph.nodes
    staying = [node.target for node in nodes if _stays_in_pytorch(node)]
    are_plain = all(isinstance(op, torch._ops.OpOverload) for op in staying)
    return bool(staying) and are_plain and not any(map(addresses_storage, nodes))


def _number_segments(module: GraphModule) -> dict[Node, int]:
    """What stays in PyTorch gets the odd numbers. The items of a result stay with their op."""
    numbers: dict[Node, int] = {}
    latest = 0
    for node in module.graph.nodes:
        if node.target is operator.getitem:
            numbers[node] = numbers[node.all_input_nodes[0]]
            continue
        latest += latest % 2 != _stays_in_pytorch(node)
        numbers[node] = latest
    return numbers


def _split(module: GraphModule) -> GraphModule:
    numbers = _number_segments(module)
    for node, number in numbers.items():
        # Only the backward pass is ready for other strides than the traced ones.
        if any(numbers[user] != number and user.op != "output" for user in node.users):
            node.meta.pop(SAVED_FEATURE_MAP, None)
    return split_module(module, module, numbers.__getitem__, keep_original_order=True)


def _compiled(segment: GraphModule, frozen: FrozenInputs, compiler: Compiler) -> Callable[..., Any]:
    """A segment returns a lone result as it is, and a compiled graph returns a list."""
    output = segment.graph.output_node()
    is_lone = isinstance(output.args[0], Node)
    if is_lone:
        output.args = (output.args,)
    run = compiler(segment, frozen)

    def call_segment(*arguments: Any) -> Any:
        results = run(list(arguments))
        return results[0] if is_lone else results

    return call_segment


def compile_segments(module: GraphModule, frozen: FrozenInputs, compiler: Compiler) -> GraphModule:
    """The ops between them read their operands where they lie."""
    whole = _split(module)
    places = {node: i for i, node in enumerate(whole.graph.find_nodes(op="placeholder"))}
    for call in whole.graph.find_nodes(op="call_module"):
        segment = whole.get_submodule(call.target)
        if any(map(_stays_in_pytorch, segment.graph.nodes)):
            continue
        inputs = [places.get(argument) for argument in call.args]
        own = (frozenset(i for i, place in enumerate(inputs) if place in kind) for kind in frozen)
        call.op, call.target = "call_function", _compiled(segment, FrozenInputs(*own), compiler)
    whole.recompile()
    return whole
