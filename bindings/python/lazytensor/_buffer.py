"""Copies objects with the buffer protocol, in any layout, to a device."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from ._arguments import integers
from ._dtype import BOOL, BY_CODE, COMPLEX, REAL, SIGNED, UNSIGNED, DType, bfloat16
from ._library import Handle, c, checked, python_api

_KINDS = {
    "?": BOOL,
    **dict.fromkeys("bhilqn", SIGNED),
    **dict.fromkeys("BHILQN", UNSIGNED),
    **dict.fromkeys("efd", REAL),
    **dict.fromkeys(("Zf", "Zd", "F", "D"), COMPLEX),
}
_DTYPES = {(d._kind, d.itemsize): d for d in BY_CODE.values() if d is not bfloat16}
_OTHER_BYTE_ORDER = (">", "!") if sys.byteorder == "little" else ("<",)

# A Py_buffer is eleven words at most, of which the first points at the data.
_PyBuffer = ctypes.c_void_p * 11
_PYBUF_STRIDES = 0x18
_get_buffer = python_api(
    "PyObject_GetBuffer", ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int
)
_release_buffer = python_api("PyBuffer_Release", None, ctypes.c_void_p)


def import_buffer(source: Any, device: int | None) -> Handle | None:
    """None if the source has no buffer."""
    try:
        view = memoryview(source)
    except (TypeError, ValueError, BufferError):
        if str(getattr(source, "dtype", None)) != "bfloat16" or not hasattr(source, "strides"):
            return None
        # An ml_dtypes array, whose format the buffer protocol cannot name.
        return _import_view(memoryview(source.view("uint16")), bfloat16, device)
    dtype = _DTYPES.get((_KINDS.get(view.format.lstrip("@=<>!^"), ""), view.itemsize))
    if dtype is None:
        raise TypeError(f"no dtype matches the buffer format {view.format!r}")
    return _import_view(view, dtype, device)


def _import_view(view: memoryview, dtype: DType, device: int | None) -> Handle:
    buffer = _PyBuffer()
    _get_buffer(view, buffer, _PYBUF_STRIDES)
    data = buffer[0]
    _release_buffer(buffer)  # The view still holds the memory.
    (shape, rank), (strides, _) = integers(view.shape), integers(view.strides)
    swap = view.format.startswith(_OTHER_BYTE_ORDER)
    return checked(c.lt_from_host_strided(data, dtype._code, shape, strides, rank, swap, device))
