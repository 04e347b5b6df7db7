"""Starts and waits for recorded work."""

from __future__ import annotations

from ._library import c, check
from ._quantized import Quantized
from ._read import wait_for
from ._tree import tensors_in


def eval(*tensors: object) -> None:
    """Starts computing these tensors, together. They may be in nested lists, tuples and dicts."""
    handles = [tensor._handle for tensor in tensors_in(tensors, skipped=Quantized)]
    check(c.lt_eval(b"".join(handles), len(handles)))


def sync() -> None:
    """Ends a step: starts every live pending tensor that this thread made or last wrote to."""
    check(c.lt_sync())


def wait() -> None:
    """Waits for the work that this thread started, and raises any error of that work."""
    wait_for(None)


def recover(*tensors: object) -> None:
    """Makes these tensors usable again after an index out of range. A write with a bad index has
    changed nothing at that index. They may be in nested lists, tuples and dicts."""
    eval(*tensors)
    for tensor in tensors_in(tensors, skipped=Quantized):
        check(c.lt_recover(tensor._handle))


def freeze(*tensors: object) -> None:
    """Promises that nothing will write to the NumPy or DLPack memory that these tensors share, so
    that packed weights can be kept for them too. They may be in nested lists, tuples and dicts."""
    for tensor in tensors_in(tensors, skipped=Quantized):
        check(c.lt_freeze(tensor._handle))
