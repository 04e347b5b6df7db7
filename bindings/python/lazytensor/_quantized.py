"""Quantised weights, and the ops that read them."""

from __future__ import annotations

from typing import NoReturn

from ._arguments import integer
from ._convert import handle_of
from ._library import QuantizedHandle, c, last_error
from ._tensor import Operand, Tensor, wrap


class Quantized:
    """A weight as small integers with scales and offsets. It never changes.

    `quantize` makes one, and so does `load` for a quantised entry of a file.
    """

    __slots__ = ("__weakref__", "_handle")
    __module__ = "lazytensor"
    _handle: QuantizedHandle

    def __new__(cls) -> Quantized:
        raise TypeError("a Quantized comes from lazytensor.quantize or lazytensor.load")

    @classmethod
    def _adopt(cls, handle: QuantizedHandle) -> Quantized:
        if not handle:
            raise last_error()
        weight = object.__new__(cls)
        weight._handle = handle
        return weight

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(c.lt_quantized_shape(self._handle)[: c.lt_quantized_rank(self._handle)])

    @property
    def bits(self) -> int:
        return int(c.lt_quantized_bits(self._handle))

    @property
    def nbytes(self) -> int:
        return int(c.lt_quantized_bytes(self._handle))

    def __repr__(self) -> str:
        return f"Quantized(shape={self.shape}, bits={self.bits})"

    def __copy__(self) -> Quantized:
        return self

    def __deepcopy__(self, memo: object) -> Quantized:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle a Quantized: pickle dequantize() of it")


def _handle_of(op: str, weight: Quantized) -> QuantizedHandle:
    if not isinstance(weight, Quantized):
        raise TypeError(f"{op}: the weight must be a Quantized, not {type(weight).__name__!r}")
    return weight._handle


def quantize(weight: Operand, /, bits: int = 4, group_size: int = 32) -> Quantized:
    """Rounds each group along the last axis to 4 or 8 bits, from its least to its greatest."""
    return Quantized._adopt(c.lt_quantize(handle_of(weight), integer(bits), integer(group_size)))


def dequantize(weight: Quantized, /) -> Tensor:
    """The values that a quantised weight stands for, as float32."""
    return wrap(c.lt_dequantize(_handle_of("dequantize", weight)))


def quantized_matmul(
    x: Operand, weight: Quantized, /, *, round_activations: bool = False
) -> Tensor:
    """x @ dequantize(weight).T, which it never stores. Rounding x to 8 bits makes it faster."""
    matrix = _handle_of("quantized_matmul", weight)
    return wrap(c.lt_quantized_matmul(handle_of(x), matrix, bool(round_activations)))


def quantized_embedding(weight: Quantized, indices: Operand, /) -> Tensor:
    """dequantize(weight)[indices], of which it decodes only those rows."""
    matrix = _handle_of("quantized_embedding", weight)
    return wrap(c.lt_quantized_embedding(matrix, handle_of(indices)))
