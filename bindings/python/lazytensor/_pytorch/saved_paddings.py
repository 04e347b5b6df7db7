"""Saves the input of a convolution with its padding, which the forward pass has stored anyway.

It would else be copied out of that padding, and into it again for the gradient of the weight.
"""

import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node

aten = torch.ops.aten

# Among the arguments of convolution_backward, and among its results.
_INPUT, _PADDING, _IS_TRANSPOSED, _WANTED = 1, 5, 7, 10
_OF_WEIGHT = 1


def _padding_for_weight(gradients: Node, x: Node) -> tuple[int, ...]:
    """Empty unless the node pads `x`, to find the gradient of a weight."""
    args: Any = gradients.args
    if gradients.target is not aten.convolution_backward.default or args[_INPUT] is not x:
        return ()
    padding = tuple(args[_PADDING])
    is_plain = len(padding) == x.meta["val"].ndim - 2 and all(type(p) is int for p in padding)
    pads = is_plain and any(padding) and not args[_IS_TRANSPOSED] and args[_WANTED][_OF_WEIGHT]
    return padding if pads else ()


def _save_padded(forward: GraphModule, x: Node, padding: tuple[int, ...]) -> Any:
    """Returns an example of what is saved."""
    output, traced = forward.graph.output_node(), x.meta["val"]
    with forward.graph.inserting_before(output):
        widths = [width for width in reversed(padding) for _ in range(2)]
        padded = forward.graph.call_function(aten.constant_pad_nd.default, (x, widths))
    sides = [side + 2 * width for side, width in zip(traced.shape[2:], padding, strict=True)]
    padded.meta = x.meta | {"val": traced.new_empty([*traced.shape[:2], *sides])}
    output.replace_input_with(x, padded)
    return padded.meta["val"]


def _find_weight_gradient_apart(gradients: Node, padded: Node) -> None:
    graph, wanted = gradients.graph, gradients.args[_WANTED]
    assert isinstance(wanted, list)
    with graph.inserting_after(gradients):
        of_weight = graph.node_copy(gradients)
    of_weight.update_arg(_INPUT, padded)
    of_weight.update_arg(_PADDING, [0] * (padded.meta["val"].ndim - 2))
    of_weight.update_arg(_WANTED, [i == _OF_WEIGHT for i in range(len(wanted))])
    gradients.update_arg(_WANTED, [flag and i != _OF_WEIGHT for i, flag in enumerate(wanted)])
    for result in list(gradients.users):
        if result.target is operator.getitem and result.args[1] == _OF_WEIGHT:
            result.replace_input_with(gradients, of_weight)


def _take_padded(saved: Node, padding: tuple[int, ...], example: Any) -> None:
    graph, users, inside = saved.graph, list(saved.users), saved
    convolutions = [user for user in users if _padding_for_weight(user, saved) == padding]
    with graph.inserting_before(min(users)):
        for axis, width in enumerate(padding, 2):
            inside = graph.call_function(aten.slice.Tensor, (inside, axis, width, -width or None))
    inside.meta, saved.meta = saved.meta, saved.meta | {"val": example}
    for user in users:
        user.replace_input_with(saved, inside)
    for gradients in convolutions:
        _find_weight_gradient_apart(gradients, saved)


def save_paddings(forward: GraphModule, backward: GraphModule, maps: set[Node]) -> None:
    """`maps` are outputs of the forward pass that only the backward pass sees."""
    by_name = {x.name: x for x in maps}
    for saved in backward.graph.find_nodes(op="placeholder"):
        paddings = {_padding_for_weight(user, saved) for user in saved.users} - {()}
        if saved.name in by_name and len(paddings) == 1:
            padding = paddings.pop()
            _take_padded(saved, padding, _save_padded(forward, by_name[saved.name], padding))
    forward.recompile()
    backward.recompile()
