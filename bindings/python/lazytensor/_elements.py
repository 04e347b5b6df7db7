"""Converts between Python numbers and the bytes of each dtype."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Sequence
from math import copysign, inf
from typing import Any

from ._dtype import BOOL, COMPLEX, REAL, DType, bfloat16, float16

# Halfway from the largest float16 to the next power of two.
_FLOAT16_OVERFLOW = 65520.0


def pack(numbers: Sequence[Any], dtype: DType) -> bytes:
    if dtype._kind == BOOL:
        return bytes(map(bool, numbers))
    if dtype._kind == COMPLEX:
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    elif dtype._kind != REAL:
        return _pack_integers(numbers, dtype)
    if dtype is float16:
        numbers = [copysign(inf, x) if abs(x) >= _FLOAT16_OVERFLOW else x for x in numbers]
        return struct.pack(f"{len(numbers)}e", *array("d", numbers))
    if dtype is bfloat16:
        singles = array("I", array("f", numbers).tobytes())
        return array("H", map(_round_to_bfloat16, singles)).tobytes()
    return array(dtype._format, numbers).tobytes()


def _pack_integers(numbers: Sequence[Any], dtype: DType) -> bytes:
    try:
        return array(dtype._format, map(int, numbers)).tobytes()
    except OverflowError:
        raise OverflowError(f"a Python number is out of bounds for {dtype.name}") from None


def _round_to_bfloat16(bits: int) -> int:
    """Rounds the bits of a float32 to their upper half, with ties to even."""
    is_nan = bits & 0x7FFFFFFF > 0x7F800000
    return bits >> 16 if is_nan else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def unpack(data: bytes, dtype: DType) -> list[Any]:
    count = len(data) // struct.calcsize(dtype._format)
    numbers = struct.unpack(f"{count}{dtype._format}", data)
    if dtype is bfloat16:
        return array("f", array("I", [bits << 16 for bits in numbers]).tobytes()).tolist()
    if dtype._kind == COMPLEX:
        return list(map(complex, numbers[::2], numbers[1::2]))
    return list(numbers)
