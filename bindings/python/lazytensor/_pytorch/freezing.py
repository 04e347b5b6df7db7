"""Chooses the inputs that `options={"freezing": True}` freezes.

A frozen tensor is borrowed anew when its version counter or its address changes. PyTorch itself
makes two kinds of write that change neither: batch norm's update of its running statistics, and
the step of a fused optimiser. Each has a check of its own here.
"""

import functools
from typing import NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.optim.optimizer import register_optimizer_step_post_hook

# A compiled step must call this too, on its real tensors.
_thaw = torch.compiler.disable(torch.ops.lazytensor.thaw.default)


class FrozenInputs(NamedTuple):
    """Positions among a graph's arguments."""

    by_version: frozenset[int] = frozenset()
    by_contents: frozenset[int] = frozenset()  # compared with a copy, as well


def _is_running_statistic(node: Node) -> bool:
    return any(
        argument is node and formal.name in ("running_mean", "running_var")
        for user in node.users
        if isinstance(user.target, torch._ops.OpOverload)
        for formal, argument in zip(user.target._schema.arguments, user.args, strict=False)
    )


def _thaw_after_fused_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    for group in optimizer.param_groups:
        if group.get("fused"):
            _thaw(group["params"])


@functools.cache
def _watch_optimizers() -> None:
    register_optimizer_step_post_hook(_thaw_after_fused_step)


def choose_frozen_inputs(module: GraphModule) -> FrozenInputs:
    """The parameters and buffers that the inference graph being compiled does not write."""
    _watch_optimizers()
    metadata = torch._guards.TracingContext.get().fw_metadata
    assert metadata is not None
    written = {len(metadata.tokens) + place for place in metadata.mutated_inp_runtime_indices}
    static = frozenset(metadata.static_input_indices) - written
    inputs = module.graph.find_nodes(op="placeholder")
    statistics = frozenset(place for place in static if _is_running_statistic(inputs[place]))
    return FrozenInputs(static - statistics, statistics)
