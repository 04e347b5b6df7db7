"""Packs what stands between square brackets as an array of lt_subscript."""

from __future__ import annotations

import struct
from typing import Any

from ._arguments import INT64_MAX, INT64_MIN, saturated
from ._convert import convert, handle_of
from ._dtype import BOOL, SIGNED, UNSIGNED, int64
from ._library import Handle, HandleOwner, c
from ._read import dtype_of

_SLICE, _INTEGER, _TENSOR, _NEW_AXIS, _ELLIPSIS = range(5)
_pack = struct.Struct("iqqqP").pack  # kind, start, stop, step, tensor


def pack_subscripts(key: Any, handles: list[Handle]) -> tuple[bytes, int]:
    """The pointer and the count. The caller holds `handles` for as long as it uses them."""
    items = key if isinstance(key, tuple) else (key,)
    packed = []
    for item in items:
        if type(item) is slice:
            packed.append(_pack_slice(item))
        elif item is None or item is Ellipsis:
            packed.append(_pack(_NEW_AXIS if item is None else _ELLIPSIS, 0, 0, 0, 0))
        elif type(item) is int or _is_integer(item):
            packed.append(_pack(_INTEGER, saturated(item), 0, 0, 0))
        else:
            handles.append(_index_tensor(item))
            packed.append(_pack(_TENSOR, 0, 0, 0, handles[-1].value))
    return b"".join(packed), len(items)


def _is_integer(item: object) -> bool:
    return (
        hasattr(item, "__index__") and not isinstance(item, bool) and not hasattr(item, "__len__")
    )


def _pack_slice(item: slice) -> bytes:
    step = 1 if item.step is None else saturated(item.step)
    first, last = (0, INT64_MAX) if step > 0 else (INT64_MAX, INT64_MIN)
    start = first if item.start is None else saturated(item.start)
    stop = last if item.stop is None else saturated(item.stop)
    return _pack(_SLICE, start, stop, step, 0)


def _index_tensor(item: object) -> Handle:
    try:
        handle = handle_of(item)
    except TypeError:
        raise IndexError(f"cannot index with {type(item).__name__!r}") from None
    dtype = dtype_of(handle)
    if dtype._kind in (BOOL, SIGNED, UNSIGNED):
        return handle
    if not isinstance(item, HandleOwner) and c.lt_tensor_size(handle) == 0:
        return convert(item, int64, None)
    raise IndexError(f"an index must be an integer or a bool, not {dtype.name}")
