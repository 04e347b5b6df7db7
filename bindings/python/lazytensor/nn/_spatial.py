"""Convolution, pooling, padding and resizing.

A stride, a padding or a dilation is one value for each spatial axis, or one for all.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Literal

from .._arguments import Integers, enum, integer, integers
from .._convert import handle_of, operand, optional_handle
from .._record import record
from .._tensor import Operand, Tensor


def _lists(*lists: Integers | None) -> chain[object]:
    return chain.from_iterable(map(integers, lists))


def _each_axis(op: str, extents: Sequence[int]) -> tuple[int, ...]:
    """One integer will not do, since the count says which axes are meant."""
    try:
        return tuple(extents)
    except TypeError:
        raise TypeError(
            f"{op}: needs an extent for each spatial axis, such as (2, 2), but got {extents!r}"
        ) from None


def conv(
    x: Operand,
    /,
    weight: Operand,
    bias: Operand | None = None,
    *,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The cross-correlation of [N, C, ...] with [O, C / groups, ...], over 1 to 3 axes."""
    tensors = handle_of(x), handle_of(weight), optional_handle(bias)
    return record("lt_conv", out, *tensors, *_lists(stride, padding, dilation), integer(groups))


def conv_transpose(
    x: Operand,
    /,
    weight: Operand,
    bias: Operand | None = None,
    *,
    stride: Integers = 1,
    padding: Integers = 0,
    output_padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The transpose of `conv`. The weight is [C, O / groups, ...]."""
    tensors = handle_of(x), handle_of(weight), optional_handle(bias)
    geometry = _lists(stride, padding, output_padding, dilation)
    return record("lt_conv_transpose", out, *tensors, *geometry, integer(groups))


def max_pool(
    x: Operand,
    /,
    window: Sequence[int],
    *,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The maximum of each window over the last len(window) axes. The default stride is its size."""
    geometry = _lists(_each_axis("max_pool", window), stride, padding, dilation)
    return record("lt_max_pool", out, handle_of(x), *geometry, ceil_mode)


def argmax_pool(
    x: Operand,
    /,
    window: Sequence[int],
    *,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Where `max_pool` finds each maximum, in row-major order of the pooled axes."""
    geometry = _lists(_each_axis("argmax_pool", window), stride, padding, dilation)
    return record("lt_argmax_pool", out, handle_of(x), *geometry, ceil_mode)


def avg_pool(
    x: Operand,
    /,
    window: Sequence[int],
    *,
    stride: Integers | None = None,
    padding: Integers = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window, laid out as in `max_pool`."""
    geometry = _lists(_each_axis("avg_pool", window), stride, padding)
    return record("lt_avg_pool", out, handle_of(x), *geometry, ceil_mode, count_padding)


def adaptive_avg_pool(x: Operand, /, size: Sequence[int], *, out: Tensor | None = None) -> Tensor:
    """The means of windows that divide the last len(size) axes into `size` parts."""
    extents = integers(_each_axis("adaptive_avg_pool", size))
    return record("lt_adaptive_avg_pool", out, handle_of(x), *extents)


def interpolate(
    x: Operand,
    /,
    size: Sequence[int],
    *,
    mode: Literal["nearest", "nearest_exact", "linear"] = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    out: Tensor | None = None,
) -> Tensor:
    """`x` with its last len(size) axes resized, as in PyTorch. "linear" on two axes is bilinear.

    `scales`, if given, replace the ratios of the new extents to the old.
    """
    extents = integers(_each_axis("interpolate", size))
    geometry = *extents, array("d", scales).tobytes() or None, len(scales)
    how = enum("mode", mode, "lt_interpolation")
    return record("lt_interpolate", out, handle_of(x), *geometry, how, align_corners)


def pad(
    x: Operand,
    /,
    widths: Sequence[tuple[int, int]],
    *,
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: Operand | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`x` grown by a (before, after) pair for each of its last axes. Negative widths cut."""
    flat = [width for before, after in widths for width in (before, after)]
    fill = None if value is None else operand(value, x)
    return record(
        "lt_pad", out, handle_of(x), *integers(flat), enum("mode", mode, "lt_pad_mode"), fill
    )
