"""Reductions, running totals and differences."""

from __future__ import annotations

from ._arguments import Integers, integer, integers, optional_axis, real_number
from ._convert import handle_of, optional_handle
from ._dtype import DType, dtype_code
from ._record import record
from ._tensor import Operand, Tensor


def sum(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The sum. By default bool and signed integers give int64, and unsigned ones uint64."""
    return record("lt_sum", out, handle_of(x), *integers(axis), keepdims, dtype_code(dtype))


def prod(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The product, in the same dtype as the sum."""
    return record("lt_prod", out, handle_of(x), *integers(axis), keepdims, dtype_code(dtype))


def mean(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The mean. Integers give float32."""
    return record("lt_mean", out, handle_of(x), *integers(axis), keepdims)


def var(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of squared distances from the mean, divided by their count less `correction`."""
    return record("lt_var", out, handle_of(x), *integers(axis), keepdims, real_number(correction))


def std(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The square root of `var`."""
    return record("lt_std", out, handle_of(x), *integers(axis), keepdims, real_number(correction))


def max(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element. A NaN wins."""
    return record("lt_max", out, handle_of(x), *integers(axis), keepdims)


def min(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The smallest element. A NaN wins."""
    return record("lt_min", out, handle_of(x), *integers(axis), keepdims)


def argmax(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Where the first largest element or NaN is."""
    return record("lt_argmax", out, handle_of(x), *integers(axis), keepdims)


def argmin(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Where the first smallest element or NaN is."""
    return record("lt_argmin", out, handle_of(x), *integers(axis), keepdims)


def all(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Whether no element is zero."""
    return record("lt_all", out, handle_of(x), *integers(axis), keepdims)


def any(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Whether some element is not zero."""
    return record("lt_any", out, handle_of(x), *integers(axis), keepdims)


def count_nonzero(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """How many elements are not zero."""
    return record("lt_count_nonzero", out, handle_of(x), *integers(axis), keepdims)


def logsumexp(
    x: Operand,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    return record("lt_logsumexp", out, handle_of(x), *integers(axis), keepdims)


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The running sum, in the same dtype as `sum`. `include_initial` puts a 0 first."""
    options = optional_axis(axis), include_initial, dtype_code(dtype)
    return record("lt_cumulative_sum", out, handle_of(x), *options)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The running product, in the same dtype as `sum`. `include_initial` puts a 1 first."""
    options = optional_axis(axis), include_initial, dtype_code(dtype)
    return record("lt_cumulative_prod", out, handle_of(x), *options)


def cumulative_max(x: Operand, /, *, axis: int | None = None, out: Tensor | None = None) -> Tensor:
    """The running maximum."""
    return record("lt_cumulative_max", out, handle_of(x), optional_axis(axis))


def cumulative_min(x: Operand, /, *, axis: int | None = None, out: Tensor | None = None) -> Tensor:
    """The running minimum."""
    return record("lt_cumulative_min", out, handle_of(x), optional_axis(axis))


def diff(
    x: Operand,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Operand | None = None,
    append: Operand | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The differences between neighbours, taken `n` times, of `x` between the two ends."""
    ends = optional_handle(prepend), optional_handle(append)
    return record("lt_diff", out, handle_of(x), integer(axis), integer(n), *ends)
