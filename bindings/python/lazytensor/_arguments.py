"""Checks and packs plain arguments for C, where ctypes alone would wrap or truncate them."""

from __future__ import annotations

import os
import struct
from array import array
from collections.abc import Iterable, Sequence
from operator import index
from typing import Any, TypeAlias

from ._library import MAX_RANK, Handle
from ._op_signatures import ENUMS

Integers: TypeAlias = int | Sequence[int]

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
_AXIS_NONE = INT64_MIN
_PACKERS = [struct.Struct(f"{count}q").pack for count in range(MAX_RANK + 1)]


def integer(value: int) -> int:
    value = index(value)
    if not INT64_MIN <= value <= INT64_MAX:
        raise OverflowError(f"{value} does not fit in int64")
    return value


def saturated(value: int) -> int:
    """A position as an int64. All that are too far away to fit lie outside any tensor alike."""
    value = index(value)
    return value if abs(value) <= INT64_MAX else INT64_MAX if value > 0 else -INT64_MAX


def real_number(value: float) -> float:
    return array("d", (value,))[0]


def optional_axis(axis: int | None) -> int:
    return _AXIS_NONE if axis is None else max(integer(axis), _AXIS_NONE + 1)


def _items(values: Any) -> tuple[Any, ...]:
    """The items of a sequence, or the one value that is not a sequence."""
    if isinstance(values, Iterable) and getattr(values, "ndim", 1) != 0:
        return tuple(values)
    return (values,)


def integers(values: Integers | None) -> tuple[bytes | None, int]:
    """The pointer and the count of a list of int64. None gives NULL."""
    if values is None:
        return None, 0
    items = (
        (values,) if type(values) is int else values if type(values) is tuple else _items(values)
    )
    try:
        return _PACKERS[len(items)](*items), len(items)
    except (IndexError, struct.error):  # This slower way takes any count, and has better errors.
        return array("q", items).tobytes(), len(items)


def extents(shape: Integers | None) -> tuple[bytes | None, int]:
    if shape is None:
        raise TypeError("a shape must be an integer or a sequence of them, not None")
    try:
        return integers(shape)
    except OverflowError:
        raise ValueError(f"the shape {shape} is too large") from None


class HandleArray:
    """A C array of lt_tensor pointers, which keeps the tensors alive."""

    __slots__ = ("_as_parameter_", "_handles")

    def __init__(self, handles: Sequence[Handle]) -> None:
        self._handles = handles
        self._as_parameter_ = b"".join(handles)


def choice(name: str, value: str, options: Sequence[str]) -> int:
    """The position of a value among the options of the parameter `name`."""
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options.index(value)


def enum(name: str, value: str, c_enum: str) -> int:
    return choice(name, value, ENUMS[c_enum])


def string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"embedded null character in {text!r}")
    return encoded
