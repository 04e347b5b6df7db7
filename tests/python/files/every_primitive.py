"""What version_1.lt holds: functions that use every primitive of format version 1.

That file was written once, by running this as a script, and must never be written again.
"""

from pathlib import Path

import numpy as np

import lazytensor as lt

PATH = Path(__file__).with_name("version_1.lt")
X = np.array([[0.25, 0.5, 0.75], [0.625, 0.125, 0.375]], np.float32)
N = np.array([2, 0, 1], np.int64)
WEIGHT = np.arange(64, dtype=np.float32).reshape(2, 32) % 16
ONE_OPERAND = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "atanh", "sqrt", "negative", "abs"),
    *("floor", "ceil", "trunc", "round"),
)
TWO_OPERANDS = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "fmod", "pow"),
    *("maximum", "minimum", "atan2", "hypot", "copysign", "nextafter"),
    *("equal", "not_equal", "less", "less_equal"),
)
BITWISE = "and", "or", "xor", "left_shift", "right_shift"


def like_numpy(xp, x, n):
    """`xp` is NumPy or lazytensor."""
    other, written = x[::-1] * 3, xp.zeros_like(x)
    written[:, n] = x
    written[0, 1:] = 5
    return {
        **{name: getattr(xp, name)(x) for name in ONE_OPERAND},
        **{name: getattr(xp, name)(x, other) for name in TWO_OPERANDS},
        **{name: getattr(xp, f"bitwise_{name}")(n + 5, n) for name in BITWISE},
        "invert": ~n,
        "acosh": xp.acosh(x + 1),
        "where": xp.where(x > 0.3, x, xp.astype(n + xp.arange(3), xp.float32)),
        "take": x[:, n],
        "written": written,
        "concat": xp.concat([x, other]),
        "matmul": x @ other.T,
        "reductions": xp.sum(x) + xp.prod(x) + xp.max(x) + xp.min(x),
        "scan": xp.cumulative_sum(x, axis=1),
        "sort": xp.sort(x),
        "argsort": xp.argsort(x),
        "fft": xp.fft.fft(x),
        "rfft": xp.fft.irfft(xp.fft.rfft(xp.reshape(x, (6,))) * 1j + 2) + 4,
    }


def export():
    state, weight = lt.asarray([1.0, 2.0]), lt.quantize(lt.asarray(WEIGHT), bits=4)

    def step(x):
        state[...] *= x
        return state + 1

    def others(x, row):
        return {
            "special": (lt.erf(x), lt.erfc(x), lt.lgamma(x)),
            "bitcast": lt.bitcast(x, lt.int32),
            "random": lt.random.uniform((100,)),
            "added": lt.scatter_add(x[0], lt.asarray([0, 0]), x[1, :2], axis=0),
            "quantized": lt.quantized_matmul(row, weight, round_activations=True),
        }

    entries = {
        "main": (lambda x, n: like_numpy(lt, x, n), X, N),
        "step": (step, lt.ones(2)),
        "others": (others, X, lt.ones(32)),
    }
    lt.export(PATH, entries, kernels="none")


if __name__ == "__main__":
    export()
