"""Sums of products."""

from __future__ import annotations

from ._arguments import Integers, integer, integers, string
from ._convert import handle_of, handles_of
from ._library import MAX_RANK
from ._record import record
from ._tensor import Operand, Tensor


def matmul(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """The matrix product. Leading axes broadcast, and a vector is a row or a column."""
    return record("lt_matmul", out, handle_of(x1), handle_of(x2))


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """The sum of conj(x1) * x2 along an axis."""
    return record("lt_vecdot", out, handle_of(x1), handle_of(x2), integer(axis))


def tensordot(
    x1: Operand,
    x2: Operand,
    /,
    *,
    axes: int | tuple[Integers, Integers] = 2,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of products over pairs of axes: those listed, or the last of x1 and first of x2."""
    if not isinstance(axes, tuple | list):
        if not 0 <= axes <= MAX_RANK:
            raise ValueError(f"tensordot: cannot contract {axes} axes")
        axes = range(-axes, 0), range(axes)
    first, second = axes
    tensors = handle_of(x1), handle_of(x2)
    return record("lt_tensordot", out, *tensors, *integers(first), *integers(second))


def einsum(equation: str, /, *operands: Operand, out: Tensor | None = None) -> Tensor:
    """A sum of products in Einstein's notation, as in NumPy: "...ij,...jk->...ik"."""
    return record("lt_einsum", out, string(equation), *handles_of(operands))
