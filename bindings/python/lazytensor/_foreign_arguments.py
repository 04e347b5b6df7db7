"""Other libraries' arrays as arguments of a compiled function: copied in, and back if written."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ._creation import asarray
from ._device import DeviceLike
from ._elementwise import equal
from ._tensor import Tensor
from ._tree import is_foreign_array
from .debug import graph


class ForeignArguments:
    """The arrays of one call."""

    def __init__(self, caller: str = "lazytensor.compile", device: DeviceLike = None) -> None:
        self._caller, self._device = caller, device
        self._arrays: dict[int, Any] = {}  # By the ids of their copies.

    def copy_in(self, value: object) -> object:
        if not is_foreign_array(value):
            return value
        tensor = asarray(value, device=self._device)
        self._arrays[id(tensor)] = value
        return tensor

    def mutable_places(self, tensors: Sequence[Tensor]) -> tuple[int, ...]:
        """Where `+=` makes a new array, as in JAX, a write does not reach the caller."""
        arrays = (self._arrays.get(id(tensor)) for tensor in tensors)
        return tuple(place for place, array in enumerate(arrays) if hasattr(array, "__iadd__"))

    def check_writable(self, written: Sequence[Tensor], others: Sequence[object]) -> None:
        """`others` are the arrays that the function finds for itself."""
        for tensor in written:
            array = self._arrays[id(tensor)]
            if not getattr(getattr(array, "flags", None), "writeable", True):
                raise ValueError(f"{self._caller}: the function writes to a read-only array")
            rest = (other for key, other in self._arrays.items() if key != id(tensor))
            if any(_may_overlap(array, other) for other in (*rest, *others)):
                raise RuntimeError(
                    f"{self._caller}: the function writes to an array that may share memory "
                    "with another that it uses; pass tensors, which lazytensor.asarray makes"
                )

    def copy_back(self, written: Sequence[Tensor]) -> None:
        for tensor in written:
            array = self._arrays[id(tensor)]
            is_numpy = hasattr(array, "__array_interface__")
            array[...] = (
                tensor if is_numpy else _library_of(array, self._caller).from_dlpack(tensor)
            )


def _library_of(array: object, caller: str) -> Any:
    packages = (sys.modules.get(cls.__module__.partition(".")[0]) for cls in type(array).__mro__)
    for package in packages:
        if hasattr(package, "from_dlpack"):
            return package
    raise RuntimeError(
        f"{caller}: a write to a {type(array).__name__} cannot be copied back; "
        "pass a tensor, which lazytensor.asarray makes"
    )


def _may_overlap(a: Any, b: Any) -> bool:
    if a.__dlpack_device__() != b.__dlpack_device__():
        return False
    try:
        return bool(sys.modules["numpy"].shares_memory(a, b))
    except (KeyError, TypeError, RuntimeError):  # NumPy is absent, or cannot view them.
        return True


def was_written(stand_in: Tensor, earlier_copy: Tensor) -> bool:
    """A copy is the same node of the graph until the original is written."""
    return graph(equal(earlier_copy, stand_in)) != graph(equal(earlier_copy, earlier_copy))
