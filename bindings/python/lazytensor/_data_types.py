"""Functions about dtypes."""

from __future__ import annotations

import ctypes
from array import array
from typing import NamedTuple

from ._arguments import HandleArray
from ._convert import handle_of, operand
from ._device import DeviceLike
from ._dtype import BOOL, BY_CODE, COMPLEX, REAL, SIGNED, UNSIGNED, DType, as_dtype, require_dtype
from ._library import c, check
from ._tensor import Operand, Tensor, wrap

_KINDS = {
    **{kind: (kind,) for kind in (BOOL, SIGNED, UNSIGNED, REAL, COMPLEX)},
    "integral": (SIGNED, UNSIGNED),
    "numeric": (SIGNED, UNSIGNED, REAL, COMPLEX),
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    min: int
    max: int
    dtype: DType


class _CInfo(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("dtype", ctypes.c_int), ("bits", ctypes.c_int32))


class _CFloatInfo(_CInfo):
    _fields_ = tuple((name, ctypes.c_double) for name in ("eps", "max", "min", "smallest_normal"))  # type: ignore[assignment]


class _CIntegerInfo(_CInfo):
    _fields_ = (("min", ctypes.c_int64), ("max", ctypes.c_uint64))  # type: ignore[assignment]


def _code_of(dtype_or_tensor: DType | Tensor) -> int:
    dtype: object = as_dtype(dtype_or_tensor)
    dtype = dtype or getattr(dtype_or_tensor, "dtype", dtype_or_tensor)
    return require_dtype(dtype)._code


def astype(x: Tensor, dtype: DType, /, *, copy: bool = True, device: DeviceLike = None) -> Tensor:
    """`x` in another dtype. With `copy=False`, it is `x` itself if nothing has to change."""
    if copy or not isinstance(x, Tensor) or x.dtype != dtype:
        x = wrap(c.lt_astype(handle_of(x), require_dtype(dtype)._code))
    return x if device is None else x.to_device(device)


def bitcast(x: Operand, dtype: DType, /) -> Tensor:
    """A copy with the same bits, in another integer or float dtype of the same size."""
    return wrap(c.lt_bitcast(handle_of(x), require_dtype(dtype)._code))


def can_cast(from_: DType | Tensor, to: DType, /) -> bool:
    """Whether promotion would take the one dtype to the other."""
    result = ctypes.c_bool()
    check(c.lt_can_cast(_code_of(from_), require_dtype(to)._code, ctypes.byref(result)))
    return result.value


def finfo(type: DType | Tensor, /) -> FloatInfo:
    """The limits of a floating dtype, or of the parts of a complex one."""
    info = _CFloatInfo(ctypes.sizeof(_CFloatInfo))
    if c.lt_finfo(_code_of(type), ctypes.byref(info)):
        raise ValueError(c.lt_last_error().decode())
    limits = info.eps, info.max, info.min, info.smallest_normal
    return FloatInfo(info.bits, *limits, BY_CODE[info.dtype])


def iinfo(type: DType | Tensor, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    info = _CIntegerInfo(ctypes.sizeof(_CIntegerInfo))
    if c.lt_iinfo(_code_of(type), ctypes.byref(info)):
        raise ValueError(c.lt_last_error().decode())
    return IntegerInfo(info.bits, info.min, info.max, BY_CODE[info.dtype])


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether a dtype is another, is of a kind such as "integral", or is any of several such."""
    dtype = require_dtype(dtype)
    if isinstance(kind, tuple):
        return True in [isdtype(dtype, each) for each in kind]
    if not isinstance(kind, str):
        return dtype is require_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is none of the kinds {', '.join(map(repr, _KINDS))}")
    return dtype._kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Operand | DType) -> DType:
    """The dtype that promotion gives to tensors, dtypes and Python numbers."""
    codes = array("i", [dtype._code for dtype in map(as_dtype, arrays_and_dtypes) if dtype])
    handles = [operand(each) for each in arrays_and_dtypes if not as_dtype(each)]
    result = ctypes.c_int()
    tensors, dtypes = (HandleArray(handles), len(handles)), (codes.tobytes(), len(codes))
    check(c.lt_result_type(*tensors, *dtypes, ctypes.byref(result)))
    return BY_CODE[result.value]
