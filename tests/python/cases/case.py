"""What a case is, the inputs that it can draw, and how its results are judged."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import ml_dtypes
import numpy as np


def kind_of(dtype):
    return {"b": "bool", "i": "integer", "u": "integer", "c": "complex"}.get(dtype.kind, "float")


def is_inexact(dtype):
    return kind_of(dtype) in ("float", "complex")


class Accuracy(Enum):
    EXACT = auto()  # the reference runs in the dtype itself; for the others, in float64
    SAME_VALUE = auto()
    ULPS = auto()  # each element within a few units in its last place, and zeros of the right sign
    SCALED = auto()  # the same, but of the largest element, as suits sums and compositions
    SOLVED = auto()  # likewise, with room for a small condition number


@dataclass(frozen=True)
class Case:
    """`calls` turns a Draw into lists of the op's C arguments, and `reference` takes the same.

    Every dtype runs the first two calls. The op's main dtype runs them all.
    """

    reference: Callable
    calls: Callable
    accuracy: Accuracy = Accuracy.EXACT
    floats_integers: bool = False  # whether integer tensors are converted to float32 first
    needs_layout: bool = False  # whether the result depends on the strides of the input
    runs_all_calls: bool = False  # on every dtype
    settle: Callable = lambda *results: results  # makes what is arbitrary in them as the reference


@dataclass(frozen=True)
class Unspecified:
    """Stands for an expected array of which only a property is known."""

    shape: tuple
    dtype: np.dtype
    holds: Callable = lambda values: True


class Draw:
    """Seeded inputs of one dtype."""

    def __init__(self, dtype):
        self.dtype, self.kind = dtype, kind_of(dtype)
        self.generator = np.random.default_rng(0)

    def cast(self, values):
        return np.asarray(values).astype(self.dtype)

    def moderate(self, *shape):
        if self.kind == "bool":
            return self.mask(*shape)
        if self.kind == "integer":
            return self.cast(self.generator.integers(-9 * (self.dtype.kind == "i"), 10, shape))
        real, imaginary = self.generator.standard_normal((2, *shape))
        return self.cast(real + 1j * imaginary if self.kind == "complex" else real)

    __call__ = moderate

    def edgy(self, *shape):
        """Moderate values, of which a third are replaced by those at the edges of the dtype."""
        if self.kind == "integer":
            limits = np.iinfo(self.dtype)
            edges = [0, 1, limits.max, limits.max - 1, limits.min, limits.bits, -(limits.min < 0)]
        elif self.kind == "float":
            edges = [0.0, -0.0, 1, -1, 0.5, 1.5, -2.5, 1e-4, 30, -30, 1e4, np.inf, -np.inf, np.nan]
        else:
            return self(*shape)
        chosen = self.generator.choice(np.array(edges, self.dtype), shape)
        return np.where(self.generator.random(shape) < 1 / 3, chosen, self(*shape))

    def tied(self, *shape):
        """A few distinct values, zero among them."""
        return self.generator.choice(np.append(self(5), self.cast(0)), shape)

    def sparse_zeros(self, *shape):
        return self.cast(self.generator.random(shape) > 0.02)

    def mostly_zeros(self, *shape):
        return self.cast(self.generator.random(shape) < 0.02)

    def summands(self, *shape):
        """Values whose long sums do not cancel."""
        return self.cast(self(*shape) + 0.25) if is_inexact(self.dtype) else self(*shape)

    def positive(self, *shape):
        return self.cast(self.generator.uniform(0.5, 2, shape))

    def factors(self, *shape):
        """Values whose long products neither overflow nor vanish."""
        if is_inexact(self.dtype):
            return self.cast(1 + self(*shape) / 16)
        return self.cast(self.generator.choice([1, 1, 1, 3, -1], shape))

    def mask(self, *shape):
        return np.asarray(self.generator.random(shape) < 0.5)

    def indices(self, extent, *shape, negative=True):
        return np.asarray(self.generator.integers(-extent * negative, extent, shape))


def widened(value, floats_integers):
    if isinstance(value, list):
        return [widened(element, floats_integers) for element in value]
    if not isinstance(value, np.ndarray):
        return value
    if is_inexact(value.dtype):
        return value.astype(np.complex128 if value.dtype.kind == "c" else np.float64)
    return value.astype(np.float32).astype(np.float64) if floats_integers else value


def narrowed(result, dtype):
    """A result of the float64 reference, in the precision that the op gives for this dtype."""
    if not is_inexact(result.dtype):
        return result
    real = ml_dtypes.finfo(dtype).dtype if is_inexact(dtype) else np.dtype(np.float32)
    if result.dtype.kind == "c":
        return result.astype(np.complex128 if real == np.float64 else np.complex64)
    return result.astype(real)


def expected_results(case, arguments, dtype):
    exact = case.accuracy is Accuracy.EXACT
    with np.errstate(all="ignore"):
        results = case.reference(
            *(arguments if exact else widened(arguments, case.floats_integers))
        )
        results = list(results) if isinstance(results, tuple | list) else [results]
        if isinstance(results[0], Unspecified):
            return results
        return [np.asarray(x) if exact else narrowed(np.asarray(x), dtype) for x in results]


def matches(actual, expected, accuracy):
    if not is_inexact(expected.dtype):
        return actual == expected
    limits = ml_dtypes.finfo(expected.dtype)
    actual, expected = widened(actual, False), widened(expected, False)
    right = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    if accuracy in (Accuracy.EXACT, Accuracy.SAME_VALUE):
        return right
    # Half precision is computed in float32, so that it is rounded little more than once.
    ulps = 2 if limits.bits == 16 else 16 if expected.dtype.kind == "c" else 8
    finite = np.isfinite(expected)
    scale = np.where(finite, np.abs(expected), 0)
    ulps *= 8 if accuracy is Accuracy.SOLVED and limits.bits > 16 else 1
    if accuracy in (Accuracy.SCALED, Accuracy.SOLVED):
        # A lone result may be small by chance, while the terms that made it were near 1.
        scale = scale + scale.max(initial=expected.size == 1)
    with np.errstate(invalid="ignore"):
        error = np.abs(actual - expected)
    right |= finite & (error <= ulps * float(limits.eps) * scale + float(limits.smallest_normal))
    if accuracy is Accuracy.ULPS and expected.dtype.kind == "f":
        right &= (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    return right


def assert_matches(actual, expected, accuracy, inputs=()):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if isinstance(expected, Unspecified):
        assert expected.holds(widened(actual, False)), actual
        return
    wrong = np.argwhere(~matches(actual, expected, accuracy))
    inputs = [x for x in inputs if isinstance(x, np.ndarray) and x.shape == actual.shape]
    examples = [
        f"at {at}, {[x[at].item() for x in inputs]} gave {actual[at]}, not {expected[at]}"
        for at in map(tuple, wrong[:3].tolist())
    ]
    assert not examples, f"{len(wrong)} of {actual.size} are wrong: {'; '.join(examples)}"
