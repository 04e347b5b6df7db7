"""Writes a tensor's values as text."""

from __future__ import annotations

from math import isfinite, prod
from typing import Any

from ._dtype import COMPLEX, REAL, DType, complex64, float32
from ._elements import pack, unpack
from ._library import Handle, c, checked
from ._read import dtype_of, read_nested, shape_of

# A tensor with more elements shows only the edges of each long axis.
_SUMMARY_THRESHOLD = 1000
_EDGE = 3
_PREFIX = "Tensor("


def format_tensor(handle: Handle) -> str:
    shape, dtype = shape_of(handle), dtype_of(handle)
    is_whole = 0 < prod(shape) <= _SUMMARY_THRESHOLD
    values = read_nested(handle) if is_whole else _read_edges(handle) if prod(shape) else []
    texts: list[str] = []
    values = _format_numbers(values, dtype, texts)
    body = _lay_out(values, max(map(len, texts), default=0), len(_PREFIX), len(shape))
    return f"{_PREFIX}{body}{'' if is_whole else f', shape={shape}'}, dtype={dtype.name})"


def _read_edges(handle: Handle) -> Any:
    shape = shape_of(handle)
    if not shape or max(shape) <= 2 * _EDGE:
        return read_nested(handle)

    def row(index: int) -> Any:
        return _read_edges(checked(c.lt_select(handle, 0, index)))

    if shape[0] <= 2 * _EDGE:
        return [*map(row, range(shape[0]))]
    return [*map(row, range(_EDGE)), ..., *map(row, range(-_EDGE, 0))]


def _format_numbers(values: Any, dtype: DType, texts: list[str]) -> Any:
    if isinstance(values, list):
        return [v if v is ... else _format_numbers(v, dtype, texts) for v in values]
    if dtype._kind == REAL:
        values = _shortest(values, dtype)
    elif dtype is complex64:
        values = complex(_shortest(values.real, float32), _shortest(values.imag, float32))
    texts.append(repr(values).strip("()") if dtype._kind == COMPLEX else repr(values))
    return texts[-1]


def _shortest(number: float, dtype: DType) -> float:
    """The number of fewest digits that rounds to this one in the dtype."""
    if not isfinite(number):
        return number
    candidates = [float(f"{number:.{digits}g}") for digits in range(1, 10)]
    rounded = unpack(pack(candidates, dtype), dtype)
    return candidates[rounded.index(number)] if number in rounded else number


def _lay_out(texts: Any, width: int, indent: int, rank: int) -> str:
    if texts is ...:
        return "..."
    if isinstance(texts, str):
        return texts.rjust(width)
    separator = ", " if rank == 1 else "," + "\n" * (rank - 1) + " " * (indent + 1)
    return f"[{separator.join(_lay_out(row, width, indent + 1, rank - 1) for row in texts)}]"
