"""Sorting, searching and sets. Where the shape of a result depends on the data, the call syncs."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ._arguments import choice, integer
from ._convert import handle_of, operand, optional_handle
from ._library import c
from ._record import record, record_several
from ._tensor import Operand, Tensor, wrap


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def sort(
    x: Operand,
    /,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """`x` sorted along an axis, always stably. NaN is the largest."""
    return record("lt_sort", out, handle_of(x), integer(axis), descending)


def argsort(
    x: Operand,
    /,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The positions that sort `x`. Equal elements always keep their order."""
    return record("lt_argsort", out, handle_of(x), integer(axis), descending)


def topk(x: Operand, /, k: int, *, axis: int = -1, largest: bool = True) -> TopK:
    """The `k` largest or smallest elements along an axis, the most extreme first."""
    return TopK(*record_several("lt_topk", 2, handle_of(x), integer(k), integer(axis), largest))


def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Where each element of `x2` would go in `x1`, which is sorted, or which `sorter` sorts."""
    options = choice("side", side, ("left", "right")), optional_handle(sorter)
    return record("lt_searchsorted", out, handle_of(x1), operand(x2, x1), *options)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False, out: Tensor | None = None) -> Tensor:
    """Whether each element of `x1` equals some element of `x2`; or none, if `invert`."""
    return record("lt_isin", out, operand(x1, x2), operand(x2, x1), invert)


def nonzero(x: Operand, /) -> tuple[Tensor, ...]:
    """For each axis, the positions of the elements that are not zero."""
    handle = handle_of(x)
    if c.lt_tensor_rank(handle) == 0:
        raise ValueError("nonzero: a 0-d tensor has no positions")
    return tuple(wrap(c.lt_nonzero(handle)))


def unique_values(x: Operand, /) -> Tensor:
    """The distinct elements, ascending. Each NaN is distinct."""
    return wrap(c.lt_unique_values(handle_of(x)))


def unique_counts(x: Operand, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""
    return UniqueCounts(*record_several("lt_unique_counts", 2, handle_of(x)))


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """The distinct elements, and which of them each element of `x` is."""
    return UniqueInverse(*record_several("lt_unique_inverse", 2, handle_of(x)))


def unique_all(x: Operand, /) -> UniqueAll:
    """What `unique_counts` and `unique_inverse` give, and where each value first occurs."""
    return UniqueAll(*record_several("lt_unique_all", 4, handle_of(x)))
