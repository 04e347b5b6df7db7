"""Reads what a tensor is, and waits for and reads its values."""

from __future__ import annotations

import ctypes
from math import prod
from typing import Any

from ._dtype import BY_CODE, DType, bfloat16
from ._elements import unpack
from ._library import Handle, c, check

# Python handles signals, and so Ctrl-C, only between calls into C. A run that may outlast a slice
# is handed to another thread, so a short slice would slow short runs.
_WAIT_SLICE_NANOSECONDS = ctypes.c_int64(200_000_000)
_wait_for = c.unconverted("lt_wait_for")
_Flag = ctypes.c_bool * 1
_AnyBuffer = ctypes.c_char * 0


def dtype_of(handle: Handle) -> DType:
    return BY_CODE[c.lt_tensor_dtype(handle)]


def shape_of(handle: Handle) -> tuple[int, ...]:
    return tuple(c.lt_tensor_shape(handle)[: c.lt_tensor_rank(handle)])


def wait_for(handle: Handle | None) -> None:
    """Waits for one tensor, or for all that was started."""
    is_done = _Flag()
    while not is_done[0]:
        check(_wait_for(handle, _WAIT_SLICE_NANOSECONDS, is_done))


def _copy_out(handle: Handle, buffer: Any, size: int) -> None:
    check(c.lt_to_host(handle, _AnyBuffer.from_buffer(buffer), size))


def read_bytes(handle: Handle) -> bytes:
    wait_for(handle)
    buffer = bytearray(c.lt_tensor_size(handle) * dtype_of(handle).itemsize)
    _copy_out(handle, buffer, len(buffer))
    return bytes(buffer)


def read_numbers(handle: Handle) -> list[Any]:
    return unpack(read_bytes(handle), dtype_of(handle))


def read_nested(handle: Handle) -> Any:
    items, shape = read_numbers(handle), shape_of(handle)
    for axis in reversed(range(len(shape))):
        width = shape[axis]
        items = [items[row * width : (row + 1) * width] for row in range(prod(shape[:axis]))]
    return items[0]


def read_numpy(handle: Handle) -> Any:
    import numpy

    wait_for(handle)
    dtype = dtype_of(handle)
    result = numpy.empty(shape_of(handle), "uint16" if dtype is bfloat16 else dtype.name)
    _copy_out(handle, result, result.nbytes)
    if dtype is bfloat16:  # NumPy has none, and float32 holds each exactly.
        result = result.astype(numpy.uint32)
        result <<= 16
        return result.view(numpy.float32)
    return result
