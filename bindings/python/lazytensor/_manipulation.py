"""Functions that join, repeat, gather and scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ._arguments import Integers, enum, integer, integers, optional_axis
from ._convert import handle_of, handles_of, operand
from ._library import Handle
from ._record import record
from ._subscripts import pack_subscripts
from ._tensor import Operand, Tensor


def concat(
    arrays: Sequence[Operand], /, *, axis: int | None = 0, out: Tensor | None = None
) -> Tensor:
    """The tensors joined along an axis. None flattens them first."""
    return record("lt_concat", out, *handles_of(arrays), optional_axis(axis))


def stack(arrays: Sequence[Operand], /, *, axis: int = 0, out: Tensor | None = None) -> Tensor:
    """The tensors joined along a new axis."""
    return record("lt_stack", out, *handles_of(arrays), integer(axis))


def roll(
    x: Operand, /, shift: Integers, *, axis: Integers | None = None, out: Tensor | None = None
) -> Tensor:
    """`x` rotated along the axes. None rotates it flattened."""
    return record("lt_roll", out, handle_of(x), *integers(shift), *integers(axis))


def tile(x: Operand, repetitions: Integers, /, *, out: Tensor | None = None) -> Tensor:
    """Copies of the whole of `x`, side by side along each axis."""
    return record("lt_tile", out, handle_of(x), *integers(repetitions))


def repeat(
    x: Operand, repeats: Operand, /, *, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """Each position, `repeats` times. None flattens. It syncs unless `repeats` is a number."""
    return record("lt_repeat", out, handle_of(x), operand(repeats), optional_axis(axis))


def take(
    x: Operand, indices: Operand, /, *, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """The positions `indices`, whose axes replace `axis`. None flattens `x` first."""
    return record("lt_take", out, handle_of(x), handle_of(indices), optional_axis(axis))


def take_along_axis(
    x: Operand, indices: Operand, /, *, axis: int = -1, out: Tensor | None = None
) -> Tensor:
    """`x` at `indices` along one axis. The other axes of the two broadcast."""
    return record("lt_take_along_axis", out, handle_of(x), handle_of(indices), integer(axis))


def gather(x: Operand, indices: Operand, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """`x` at `indices` along one axis, in the shape of `indices`, as in PyTorch."""
    return record("lt_gather", out, handle_of(x), handle_of(indices), integer(axis))


def dynamic_slice(
    x: Operand, /, start: Operand, length: int, *, axis: int = 0, out: Tensor | None = None
) -> Tensor:
    """A copy of `length` positions of an axis, from the 0-d integer `start` on."""
    tensors = handle_of(x), handle_of(start)
    return record("lt_dynamic_slice", out, *tensors, integer(length), integer(axis))


def dynamic_update(
    x: Operand, values: Operand, /, start: Operand, *, axis: int = 0, out: Tensor | None = None
) -> Tensor:
    """A copy of `x` with `values` written along an axis, from the 0-d integer `start` on.

    With `out=x` it writes in place, at a cost in proportion to the values.
    """
    tensors = handle_of(x), operand(values, x), handle_of(start)
    return record("lt_dynamic_update", out, *tensors, integer(axis))


def scatter(
    x: Operand, indices: Operand, values: Operand, /, *, axis: int = -1, out: Tensor | None = None
) -> Tensor:
    """A copy of `x` with `values` written where `gather` would read. The last write stays."""
    tensors = handle_of(x), handle_of(indices), operand(values, x)
    return record("lt_scatter", out, *tensors, integer(axis))


def scatter_add(
    x: Operand, indices: Operand, values: Operand, /, *, axis: int = -1, out: Tensor | None = None
) -> Tensor:
    """As `scatter`, but each value is added."""
    tensors = handle_of(x), handle_of(indices), operand(values, x)
    return record("lt_scatter_add", out, *tensors, integer(axis))


def scatter_reduce(
    x: Operand,
    indices: Operand,
    values: Operand,
    /,
    combine: Literal["add", "multiply", "maximum", "minimum"],
    *,
    axis: int = -1,
    out: Tensor | None = None,
) -> Tensor:
    """As `scatter`, but each value is combined with the element."""
    tensors = handle_of(x), handle_of(indices), operand(values, x)
    how = enum("combine", combine, "lt_combine")
    return record("lt_scatter_reduce", out, *tensors, integer(axis), how)


def index_put(
    x: Operand,
    key: object,
    values: Operand,
    /,
    *,
    accumulate: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """A copy of `x` after `x[key] = values`. With `accumulate`, each value is added instead."""
    held: list[Handle] = []
    arguments = handle_of(x), *pack_subscripts(key, held), operand(values, x), accumulate
    return record("lt_index_put", out, *arguments)
