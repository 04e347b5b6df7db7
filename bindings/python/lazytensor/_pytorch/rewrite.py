"""Rewrites a graph that was traced on another device, so that it runs on the lt device."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_map_only

from .. import _location
from .layouts import addresses_storage, is_foreign
from .storages import whole_storage

_DEVICE = torch.device("privateuseone")  # It is "lt" only once lazytensor.torch is imported.
_FRAME = re.compile(r'File "(.*)", line (\d+)')


def _moved(values: Any, device: torch.device, keeps_offsets: bool) -> Any:
    def move(x: Tensor) -> Tensor:
        if not keeps_offsets and torch.ops.aten.is_non_overlapping_and_dense(x):
            return x.to(device)
        return whole_storage(x).to(device).as_strided(x.shape, x.stride(), x.storage_offset())

    return tree_map_only(Tensor, move, values)


def _on_device(home: torch.device, node: Node) -> Callable[..., Any]:
    op, keeps_offsets = node.target, addresses_storage(node)

    def call_at_home(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _moved((args, kwargs), home, keeps_offsets)
        return _moved(op(*args, **kwargs), _DEVICE, keeps_offsets)

    return call_at_home


def _may_fail_late(node: Node) -> bool:
    """Whether it draws numbers, or may be given indices."""
    operands = [other.meta.get("val") for other in node.all_input_nodes]
    return isinstance(node.target, torch._ops.OpOverload) and (
        torch.Tag.nondeterministic_seeded in node.target.tags
        or any(isinstance(x, Tensor) and not x.is_floating_point() for x in operands)
    )


def _at_traced_line(node: Node) -> Callable[..., Any]:
    op, place = node.target, _location.describe(_FRAME.findall(node.stack_trace or "")[::-1])

    def call_at_line(*args: Any, **kwargs: Any) -> Any:
        with _location.standing_at(place):
            return op(*args, **kwargs)

    return call_at_line


def name_traced_lines(module: GraphModule) -> None:
    """An error then gives the line that an op was traced from."""
    for node in module.graph.nodes:
        if _may_fail_late(node):
            node.target = _at_traced_line(node)
    module.recompile()


def move_to_device(module: GraphModule, home: torch.device) -> None:
    for node in list(module.graph.nodes):
        if is_foreign(node.target):
            node.target = _on_device(home, node)
            continue
        node.args, node.kwargs = tree_map_only(
            torch.device, lambda _: _DEVICE, (node.args, dict(node.kwargs))
        )
        if node.op == "get_attr" and isinstance(getattr(module, node.target), Tensor):
            with module.graph.inserting_after(node):
                moved = module.graph.call_method("to")
            node.replace_all_uses_with(moved)
            moved.args = (node, _DEVICE)
    module.recompile()
