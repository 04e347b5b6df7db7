"""Rewrites a graph that was traced on another device, so that it runs on the lt device."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_map_only

SAVED_FEATURE_MAP = "lazytensor_saved_feature_map"  # a key in the meta of a node
_DEVICE = torch.device("privateuseone")  # It is "lt" only once lazytensor.torch is imported.

aten = torch.ops.aten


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


def _restore_orders(module: GraphModule, user: Node, is_backward: bool) -> None:
    """The device's results are row-major, where the CPU's follow the layout of their inputs."""
    for node in user.all_input_nodes:
        is_result = node.op == "call_function" and not getattr(node.target, "is_view", False)
        is_saved = node.op == "placeholder" and is_backward
        if (is_result or is_saved) and (order := _traced_order(node)):
            with module.graph.inserting_before(user):
                user.replace_input_with(node, module.graph.call_function(_in_order, (node, order)))


def _is_foreign(target: object) -> bool:
    """Custom ops, and those that take other ops or graphs, expect the device of the trace."""
    if isinstance(target, torch._ops.OpOverload):
        return target.namespace not in ("aten", "prims")
    return isinstance(target, torch._ops.HigherOrderOperator)


def depends_on_strides(node: Node) -> bool:
    return _is_foreign(node.target) or "as_strided" in str(node.target)


def _put_channels_last(module: GraphModule, output: Node) -> None:
    for node in output.all_input_nodes:
        if node.meta.get(SAVED_FEATURE_MAP):
            order = [0, *range(2, node.meta["val"].ndim), 1]
            with module.graph.inserting_before(output):
                turned = module.graph.call_function(_in_order, (node, order))
            output.replace_input_with(node, turned)


def _on_device(home: torch.device, op: Callable[..., Any]) -> Callable[..., Any]:
    def call_at_home(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map_only(torch.Tensor, lambda x: x.to(home), (args, kwargs))
        return tree_map_only(torch.Tensor, lambda x: x.to(_DEVICE), op(*args, **kwargs))

    return call_at_home


def move_to_device(
    module: GraphModule, home: torch.device, is_inference: bool, is_backward: bool
) -> None:
    for node in list(module.graph.nodes):
        if _is_foreign(node.target):
            _restore_orders(module, node, is_backward)
            node.target = _on_device(home, node.target)
            continue
        node.args, node.kwargs = tree_map_only(
            torch.device, lambda _: _DEVICE, (node.args, dict(node.kwargs))
        )
        if node.op == "get_attr" and isinstance(getattr(module, node.target), torch.Tensor):
            with module.graph.inserting_after(node):
                moved = module.graph.call_method("to")
            node.replace_all_uses_with(moved)
            moved.args = (node, _DEVICE)
        elif node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
        elif depends_on_strides(node) or (node.op == "output" and is_inference):
            _restore_orders(module, node, is_backward)
        elif node.op == "output" and not is_backward:
            _put_channels_last(module, node)
    module.recompile()
