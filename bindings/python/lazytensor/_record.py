"""Calls ops with each form of result: one tensor, `out=`, or several tensors."""

from __future__ import annotations

import ctypes

from ._library import Handle, c, check
from ._tensor import Tensor, wrap


def record(name: str, out: Tensor | None, *arguments: object) -> Tensor:
    """Calls the C function, or with `out` its _out variant."""
    if out is None:
        return wrap(getattr(c, name)(*arguments))
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a Tensor, not {type(out).__name__!r}")
    check(getattr(c, f"{name}_out")(*arguments, out._handle))
    return out


def record_list(name: str, count: int, *arguments: object) -> tuple[Tensor, ...]:
    """Calls an op that fills an array with its results."""
    results = pointer_array(count)
    check(getattr(c, name)(*arguments, results, count))
    return tuple(adopt(results))


def record_several(name: str, count: int, *arguments: object) -> list[Tensor]:
    """Calls an op that has a pointer for each of its results."""
    results = [Handle() for _ in range(count)]
    check(getattr(c, name)(*arguments, *map(ctypes.byref, results)))
    return list(map(wrap, results))


def pointer_array(count: int) -> ctypes.Array[Handle]:
    return (Handle * count)()


def adopt(pointers: ctypes.Array[Handle]) -> list[Tensor]:
    """Takes over the references that C wrote to an array. Each read of it makes new owners."""
    return [*map(wrap, pointers[:])]
