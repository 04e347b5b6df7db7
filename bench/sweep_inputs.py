"""The inputs of bench/sweep.py. A letter names each, and a size gives it a shape."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Size(NamedTuple):
    matrix: tuple[int, int]
    images: tuple[int, int, int, int]
    product: tuple[int, int, int]  # rows, depth, columns
    heads: tuple[int, int, int, int]
    squares: tuple[int, int]  # how many, and their side


SIZES = {
    "small": Size((64, 64), (1, 16, 16, 16), (32, 64, 48), (1, 2, 32, 16), (1, 16)),
    "large": Size((2048, 2048), (8, 64, 56, 56), (768, 768, 768), (1, 8, 1024, 64), (1, 256)),
    # Its matrix has just over a power of two of elements.
    "awkward": Size((149797, 7), (37, 98, 7, 9), (3001, 67, 131), (7, 5, 131, 40), (301, 7)),
}


def make_input(letter: str, size: Size, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    (rows, columns), (batch, channels, _, _) = size.matrix, size.images
    height, depth, width = size.product

    def normal(*shape: int) -> Any:
        return rng.standard_normal(shape, np.float32)

    def positive_definite(count: int, side: int) -> Any:
        factors = rng.standard_normal((count, side, side))
        return factors @ factors.mT / side + np.eye(side)

    makers: dict[str, Callable[[], Any]] = {
        "x": lambda: normal(rows, columns),
        "u": lambda: rng.random(size.matrix, np.float32) * 0.8 + 0.1,
        "g": lambda: rng.random(size.matrix, np.float32) + 1,  # greater than one
        "o": lambda: 1 + normal(rows, columns) / 1000,  # close to one
        "z": lambda: normal(rows, columns) + 1j * normal(rows, columns),
        "i": lambda: rng.integers(1, 30, size.matrix, np.int32),
        "w": lambda: rng.integers(rows * columns // 8, size=size.matrix),  # widely spread
        "b": lambda: rng.random(size.matrix) < 0.3,
        "v": lambda: normal(columns),
        "s": lambda: np.sort(normal(rows)),
        "r": lambda: rng.permutation(rows),
        "n": lambda: rng.integers(4, size=rows),  # counts
        "t": lambda: rng.integers(columns, size=rows),  # targets
        "c": lambda: rng.permuted(np.tile(np.arange(columns), (rows, 1)), axis=1),
        "m": lambda: normal(*size.images),
        "p": lambda: rng.random(channels, np.float32) + 1,  # one for each channel
        "k": lambda: normal(channels, channels, 3, 3) / channels,
        "d": lambda: normal(channels, 1, 3, 3),
        "l": lambda: normal(height, depth),
        "f": lambda: normal(depth, width),
        "L": lambda: rng.integers(-9, 9, (height, depth), np.int8),
        "F": lambda: rng.integers(-9, 9, (depth, width), np.int8),
        "e": lambda: rng.integers(depth, size=(batch * 64, 16)),  # bags of rows of "f"
        "h": lambda: normal(*size.heads),
        "q": lambda: positive_definite(*size.squares),
        "3": lambda: normal(rows * columns // 3, 3),
    }
    return makers[letter]()
