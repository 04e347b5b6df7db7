"""Serves graphs that address a storage, as as_strided does, and not only the tensors on it.

An input is otherwise borrowed from its first element to its last.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import TensorProperty, TensorPropertySource
from torch.fx import GraphModule


class Geometry(NamedTuple):
    """The arguments of as_strided."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @classmethod
    def of(cls, x: Tensor) -> "Geometry":
        return cls(tuple(x.shape), x.stride(), x.storage_offset())


def whole_storage(x: Tensor) -> Tensor:
    return x.as_strided((x.untyped_storage().nbytes() // x.itemsize,), (1,), 0)


def sources_of_inputs(module: GraphModule) -> list[Any]:
    """Where each strided input of a graph of Dynamo's comes from."""
    arguments = [node.meta.get("grapharg") for node in module.graph.find_nodes(op="placeholder")]
    return [
        argument.source
        for argument in arguments
        if argument and argument.source and argument.is_tensor
        if not argument.pass_arg_as_tensor and argument.fake_tensor.layout == torch.strided
        if isinstance(argument.fake_tensor.storage_offset(), int)
    ]


def guard_offsets(sources: Sequence[Any]) -> None:
    """A trace holds its inputs' offsets as constants, and Dynamo does not check them."""
    for source in sources:
        offset = TensorPropertySource(source, TensorProperty.STORAGE_OFFSET)
        install_guard(offset.make_guard(GuardBuilder.EQUALS_MATCH))
