"""Decompositions and Fourier transforms beside NumPy and PyTorch, with their results checked."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

import lazytensor as lt

ROUNDS, SECONDS_PER_ROUND = 3, 0.1
SECONDS_TO_STOP_SPINNING = 0.1
TRANSFORMS = [
    ("fft", (256, 1024), "complex64"),
    ("fft", (4096, 64), "complex64"),
    ("fft", (64, 1000), "complex128"),
    ("fft", (1 << 20,), "complex64"),
    ("fft", (100_003,), "complex64"),
    ("fftn", (512, 512), "complex64"),
    ("rfft", (512, 512), "float32"),
    ("irfft", (512, 257), "complex64"),
]
DECOMPOSITIONS = "inv", "slogdet", "cholesky", "qr", "eigh", "svd"
MATRICES = (256, 256), (1000, 8, 8)


def rows() -> Iterator[tuple[str, str, Any]]:
    random = np.random.default_rng(0)
    for name, shape, dtype in TRANSFORMS:
        real, imaginary = random.normal(size=(2, *shape))
        yield "fft", name, (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
    for shape in MATRICES:
        x = random.normal(size=shape)
        for name in DECOMPOSITIONS:
            yield "linalg", name, x @ x.mT + np.eye(shape[-1])


def parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def times(run: Callable[[], object]) -> list[float]:
    time.sleep(SECONDS_TO_STOP_SPINNING)
    seconds: list[float] = []
    while sum(seconds) < SECONDS_PER_ROUND:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(module: str, name: str, x: Any) -> None:
    ours, numpys, torchs = (getattr(getattr(xp, module), name) for xp in (lt, np, torch))
    tensor, theirs = lt.asarray(x), torch.tensor(x)
    for actual, expected in zip(parts(ours(tensor)), parts(numpys(x)), strict=True):
        size = np.abs(expected)  # The signs of vectors are arbitrary.
        np.testing.assert_allclose(np.abs(actual), size, atol=1e-5 * size.max())

    def run_ours() -> None:
        lt.eval(*parts(ours(tensor)))
        lt.wait()

    runs = run_ours, lambda: numpys(x), lambda: torchs(theirs)
    rounds = [[statistics.median(times(run)) for run in runs] for _ in range(ROUNDS)]
    mine, *peers = (1e6 * statistics.median(each) for each in zip(*rounds, strict=True))
    figures = " | ".join(f"{each:,.0f}" for each in (mine, *peers))
    print(f"| {name} | {x.dtype} {list(x.shape)} | {figures} | {mine / min(peers):.2f} |")


if __name__ == "__main__":
    print("| op | input | lazytensor, µs | NumPy | PyTorch | times the better |")
    for row in rows():
        measure(*row)
