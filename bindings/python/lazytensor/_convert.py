"""Makes tensor handles from Python numbers, nested sequences and other libraries' arrays."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ._arguments import INT64_MAX, INT64_MIN, HandleArray, integers
from ._buffer import import_buffer
from ._dlpack import import_dlpack
from ._dtype import COMPLEX, REAL, DType, bool_, complex64, float32, int64, uint64
from ._elements import pack
from ._library import MAX_RANK, Handle, HandleOwner, c, checked
from ._read import dtype_of

_SEQUENCES = (list, tuple, range)
_NUMBERS = (bool, int, float, complex)

# Weak scalars cannot change, and loops use the same few, so each is made once. There is a cache
# for each type, since 1 == 1.0.
_SCALAR_CACHES: dict[type, dict[object, Handle]] = {int: {}, float: {}}
_SCALAR_CACHE_SIZE = 256


class NotATensorError(TypeError):
    """A value is of no type that could become a tensor."""


def handle_of(value: object) -> Handle:
    """A tensor's own handle, or a new one for what asarray takes."""
    return value._handle if isinstance(value, HandleOwner) else convert(value, None, None)


def optional_handle(value: object) -> Handle | None:
    return None if value is None else handle_of(value)


def handles_of(values: Sequence[object]) -> tuple[HandleArray, int]:
    handles = [handle_of(value) for value in values]
    return HandleArray(handles), len(handles)


def operand(value: Any, peer: object = None) -> Handle:
    """As handle_of, but a number is a weak scalar, to meet the tensor or dtype `peer`."""
    cache = _SCALAR_CACHES.get(type(value))
    if cache is not None:
        key = value or repr(value)  # 0.0 == -0.0
        handle = cache.get(key)
        if handle is None:
            handle = _weak_scalar(value, peer)
            if len(cache) >= _SCALAR_CACHE_SIZE:
                cache.clear()
            if type(value) is float or INT64_MIN <= value <= INT64_MAX:
                cache[key] = handle
        return handle
    if isinstance(value, HandleOwner):
        return value._handle
    if is_numpy_scalar(value):
        value = value.item()
    return _weak_scalar(value, peer) if isinstance(value, _NUMBERS) else handle_of(value)


def is_numpy_scalar(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.number | numpy.bool_)


def _weak_scalar(value: complex, peer: object) -> Handle:
    if isinstance(value, float):
        return checked(c.lt_scalar_f64(value))
    if isinstance(value, bool):
        return checked(c.lt_scalar_bool(value))
    if not isinstance(value, int):
        return checked(c.lt_scalar_complex(value.real, value.imag))
    if INT64_MIN <= value <= INT64_MAX:
        return checked(c.lt_scalar_i64(value))
    if 0 <= value < 2**64:
        return checked(c.lt_scalar_u64(value))
    dtype = getattr(peer, "dtype", peer)
    if isinstance(dtype, DType) and dtype._kind in (REAL, COMPLEX):
        return checked(c.lt_scalar_f64(float(value)))
    raise OverflowError("a Python integer does not fit in 64 bits")


def convert(source: Any, dtype: DType | None, device: int | None) -> Handle:
    """A new tensor with the values of anything that asarray takes."""
    if type(source) in _NUMBERS or isinstance(source, _SEQUENCES):
        return _convert_nested(source, dtype, device)
    handle = _convert_array(source, device)
    if dtype is None or dtype is dtype_of(handle):
        return handle
    return checked(c.lt_astype(handle, dtype._code))


def _convert_array(source: Any, device: int | None) -> Handle:
    if isinstance(source, HandleOwner):
        handle = source._handle
        return checked(c.lt_to_device(handle, device) if device else c.lt_copy(handle))
    if (imported := import_buffer(source, device)) is not None:
        return imported
    if isinstance(source, _NUMBERS):  # A subclass, such as a member of an IntEnum.
        base: Any = next(kind for kind in _NUMBERS if isinstance(source, kind))
        return _convert_nested(base(source), None, device)
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array_interface__"):
        return import_dlpack(source, device or c.lt_device_get(None), copy=True)
    if hasattr(source, "__array__") and (imported := import_buffer(source.__array__(), device)):
        return imported
    raise NotATensorError(f"cannot make a tensor from {type(source).__name__!r}")


def _convert_nested(source: Any, dtype: DType | None, device: int | None) -> Handle:
    shape: list[int] = []
    level: list[Any] = [source]
    types = {type(source)}
    while level and all(issubclass(kind, _SEQUENCES) for kind in types):
        if len(shape) == MAX_RANK:
            raise ValueError(f"a tensor has at most {MAX_RANK} axes")
        if len(lengths := set(map(len, level))) > 1:
            raise ValueError(f"the sequences along axis {len(shape)} differ in length")
        shape += lengths
        level = list(chain.from_iterable(level))
        types = set(map(type, level))
    if types.issubset(_NUMBERS):
        dtype = dtype or _default_dtype(level, types)
        return checked(c.lt_from_host(pack(level, dtype), dtype._code, *integers(shape), device))
    if any(issubclass(kind, _SEQUENCES) for kind in types) and not types.isdisjoint(_NUMBERS):
        raise ValueError(f"axis {len(shape) - 1} mixes numbers and sequences")
    if all(kind in _NUMBERS or kind.__module__ == "numpy" for kind in types):
        return convert(sys.modules["numpy"].asarray(source), dtype, device)
    rows = [convert(row, dtype, device) for row in source]
    return checked(c.lt_stack(HandleArray(rows), len(rows), 0))


def _default_dtype(numbers: list[Any], types: set[type]) -> DType:
    if complex in types:
        return complex64
    if float in types or not types:
        return float32
    if int in types:
        return uint64 if max(numbers) > INT64_MAX else int64
    return bool_
