"""Functions that make tensors."""

from __future__ import annotations

from typing import Any, Literal

from ._arguments import (
    INT64_MAX,
    INT64_MIN,
    Integers,
    choice,
    extents,
    integer,
    real_number,
    saturated,
)
from ._convert import convert, handle_of, handles_of, operand
from ._device import DeviceLike, device_pointer
from ._dlpack import import_dlpack
from ._dtype import DType, dtype_code, require_dtype
from ._library import c
from ._record import record, record_list
from ._tensor import Operand, Tensor, wrap


def _placement(dtype: DType | None, device: DeviceLike) -> tuple[int, int | None]:
    return dtype_code(dtype), device_pointer(device)


def asarray(
    obj: object,
    /,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from a number, nested sequences, or an array of any library and layout.

    Python floats give float32, and integers int64. A tensor that needs no change is returned as it
    is. Anything else is copied, unless `copy` is False, which shares memory as `from_dlpack` does.
    """
    if dtype is not None:
        dtype = require_dtype(dtype)
    pointer = device_pointer(device)
    if copy is False and not isinstance(obj, Tensor):
        obj = _share(obj, pointer)
    if isinstance(obj, Tensor) and not copy:
        if dtype in (None, obj.dtype) and pointer in (None, obj.device._pointer):
            return obj
        if copy is False:
            raise ValueError("asarray: another dtype or device needs a copy")
    return wrap(convert(obj, dtype, pointer))


def _share(source: object, device: int | None) -> Tensor:
    if not hasattr(source, "__dlpack__"):
        raise ValueError(f"asarray: {type(source).__name__!r} needs a copy")
    try:
        return wrap(import_dlpack(source, device, copy=False))
    except BufferError as cause:
        raise ValueError(f"asarray: this array needs a copy: {cause}") from None


def from_dlpack(x: object, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of another library's array, by default on the device that holds it.

    The array's later changes are seen by ops recorded after them. Change it only while no op that
    reads it is pending or running. Writing to the tensor moves the tensor to memory of its own.
    """
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)
    return wrap(import_dlpack(x, device_pointer(device), copy))


def empty(shape: Integers, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """A tensor of unspecified values; float32 by default."""
    return wrap(c.lt_empty(*extents(shape), *_placement(dtype, device)))


def zeros(shape: Integers, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """A tensor of zeros; float32 by default."""
    return wrap(c.lt_zeros(*extents(shape), *_placement(dtype, device)))


def ones(shape: Integers, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """A tensor of ones; float32 by default."""
    return wrap(c.lt_ones(*extents(shape), *_placement(dtype, device)))


def full(
    shape: Integers, fill_value: Operand, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """A tensor of one value, which gives the default dtype."""
    return wrap(c.lt_full(*extents(shape), operand(fill_value, dtype), *_placement(dtype, device)))


def empty_like(x: Operand, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """Unspecified values in the shape of `x`, which gives the default dtype and device."""
    return wrap(c.lt_empty_like(handle_of(x), *_placement(dtype, device)))


def zeros_like(x: Operand, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """Zeros in the shape of `x`, which gives the default dtype and device."""
    return wrap(c.lt_zeros_like(handle_of(x), *_placement(dtype, device)))


def ones_like(x: Operand, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Tensor:
    """Ones in the shape of `x`, which gives the default dtype and device."""
    return wrap(c.lt_ones_like(handle_of(x), *_placement(dtype, device)))


def full_like(
    x: Operand, /, fill_value: Operand, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """One value in the shape of `x`, which gives the default dtype and device."""
    value = operand(fill_value, dtype or x)
    return wrap(c.lt_full_like(handle_of(x), value, *_placement(dtype, device)))


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """start, start + step, ... up to but without `stop`; int64 for integers, or else float32."""
    bounds: tuple[Any, ...] = (0, start, step) if stop is None else (start, stop, step)
    bounds = tuple(bound.item() if hasattr(bound, "item") else bound for bound in bounds)
    if not all(isinstance(bound, int) for bound in bounds):
        return wrap(c.lt_arange_f64(*map(real_number, bounds), *_placement(dtype, device)))
    if all(INT64_MIN <= bound <= INT64_MAX for bound in bounds):
        return wrap(c.lt_arange(*bounds, *_placement(dtype, device)))
    # C's bounds are int64, and these are wider.
    count = len(range(*bounds))
    steps = arange(count, dtype=dtype, device=device)
    if count > 1:
        steps = steps * bounds[2] if bounds[2] > 0 else -(steps * -bounds[2])
    return steps + bounds[0] if count else steps


def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`; float32 or complex64 by default."""
    ends = operand(start, dtype), operand(stop, dtype)
    return wrap(c.lt_linspace(*ends, integer(num), endpoint, *_placement(dtype, device)))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """A matrix with ones on diagonal `k`; float32 by default."""
    shape = integer(n_rows), integer(n_rows if n_cols is None else n_cols)
    return wrap(c.lt_eye(*shape, saturated(k), *_placement(dtype, device)))


def tril(x: Operand, /, *, k: int = 0, out: Tensor | None = None) -> Tensor:
    """`x` with zeros above diagonal `k` of its last two axes."""
    return record("lt_tril", out, handle_of(x), saturated(k))


def triu(x: Operand, /, *, k: int = 0, out: Tensor | None = None) -> Tensor:
    """`x` with zeros below diagonal `k` of its last two axes."""
    return record("lt_triu", out, handle_of(x), saturated(k))


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> tuple[Tensor, ...]:
    """One coordinate grid for each vector. "xy" exchanges the first two axes."""
    cartesian = choice("indexing", indexing, ("ij", "xy"))
    return record_list("lt_meshgrid", len(arrays), *handles_of(arrays), cartesian)
