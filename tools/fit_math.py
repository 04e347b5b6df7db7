"""Derives the polynomials in lowering/arithmetic, and prints them as C.

Each is a weighted minimax fit, found by Lawson's iteration. Coefficients are rounded to float32 one
at a time, from the constant term up, and the rest are fitted again to absorb the rounding.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
POINTS = 2000
ROUNDS = 300


@dataclass
class Fit:
    """A polynomial in x that is close to target(x), where an error counts weight(x) times."""

    name: str
    degree: int
    low: float
    high: float
    target: Callable[[float], float]
    weight: Callable[[float], float]


def minimax(basis: Array, wanted: Array) -> Array:
    """The coefficients that make the largest entry of |basis @ c - wanted| least."""
    emphasis = np.ones(len(wanted))
    for _ in range(ROUNDS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], wanted * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - wanted) + 1e-30
        emphasis /= emphasis.sum()
    return np.asarray(solution, dtype=np.float64)


def solve(fit: Fit) -> tuple[list[float], float]:
    """The float32 coefficients, and the largest weighted error that they leave."""
    nodes = np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)
    x = fit.low + (fit.high - fit.low) * (nodes + 1) / 2
    weights = np.array([fit.weight(point) for point in x])
    remainder = weights * np.array([fit.target(point) for point in x])
    basis = weights[:, None] * np.vander(x, fit.degree + 1, increasing=True)
    coefficients = []
    for power in range(fit.degree + 1):
        coefficients.append(float(np.float32(minimax(basis[:, power:], remainder)[0])))
        remainder -= coefficients[-1] * basis[:, power]
    return coefficients, float(np.abs(remainder).max())


def scaled_erfc(q: float) -> float:
    """(1 + 2a) exp(a^2) erfc(a), which stays near 1, where q = a / (a + 2)."""
    a = 2 * q / (1 - q)
    return (1 + 2 * a) * math.exp(a * a) * math.erfc(a)


def normal_tail(a: float) -> float:
    """The chance that a standard normal draw exceeds a."""
    return math.erfc(a / math.sqrt(2)) / 2


def lgamma_less_zeros(u: float) -> float:
    """lgamma(x) / ((x - 1)(x - 2)), where u = log(x)."""
    x = math.exp(u)
    return math.lgamma(x) / ((x - 1) * (x - 2))


def stirling(z: float) -> float:
    """x times what Stirling's formula lacks of lgamma(x), where z = 1 / x^2."""
    x = 1 / math.sqrt(z)
    return x * (math.lgamma(x) - (x - 0.5) * math.log(x) + x - math.log(2 * math.pi) / 2)


HALF_LN2 = 0.3467
QUARTER_PI = 0.79
ERF_SPLIT = 0.875

FITS = [
    Fit("expm1", 4, -HALF_LN2, HALF_LN2,
        lambda r: (math.expm1(r) - r) / r**2, lambda r: r**2 / abs(math.expm1(r))),
    Fit("log1p", 8, math.sqrt(0.5) - 1, math.sqrt(2) - 1,
        lambda f: (math.log1p(f) - f) / f**2, lambda f: f**2 / abs(math.log1p(f))),
    Fit("sin", 2, 0, QUARTER_PI**2,
        lambda z: (math.sin(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / math.sin(z**0.5)),
    Fit("cos", 3, 0, QUARTER_PI**2,
        lambda z: (math.cos(z**0.5) - 1) / z, lambda z: z / math.cos(z**0.5)),
    Fit("asin", 4, 0, 0.25,
        lambda z: (math.asin(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / math.asin(z**0.5)),
    Fit("atan", 7, 0, 1,
        lambda z: (math.atan(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / math.atan(z**0.5)),
    Fit("sinh", 2, 0, 1,
        lambda z: (math.sinh(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / math.sinh(z**0.5)),
    Fit("erf", 5, 0, ERF_SPLIT**2,
        lambda z: math.erf(z**0.5) / z**0.5 - 1, lambda z: z**0.5 / math.erf(z**0.5)),
    Fit("log2_erfc", 6, 0, 4 - ERF_SPLIT,
        lambda d: math.log2(math.erfc(d + ERF_SPLIT)), lambda d: math.erfc(d + ERF_SPLIT)),
    Fit("log2_normal_tail", 7, 1e-6, 5.75,
        lambda a: (math.log2(normal_tail(a)) + 1) / a, lambda a: a * normal_tail(a)),
    Fit("exp2", 4, -0.5, 0.5, lambda r: (2**r - 1) / r, lambda r: abs(r) / 2**r),
    Fit("scaled_erfc", 10, -0.5, 10.1 / 12.1 - 0.5,
        lambda s: scaled_erfc(s + 0.5) - 1, lambda s: 1 / scaled_erfc(s + 0.5)),
    Fit("atanh", 2, 1e-4, (3 - math.sqrt(8)) ** 2,
        lambda z: (math.atanh(z**0.5) / z**0.5 - 1 - z / 3) / z**2, lambda z: z**2),
    Fit("small_lgamma", 7, 1e-4, 0.5,
        lambda x: math.lgamma(1 + x) / x, lambda x: x / math.lgamma(x)),
    Fit("middle_lgamma", 9, math.log(0.5), math.log(4),
        lgamma_less_zeros, lambda u: 1 / lgamma_less_zeros(u)),
    Fit("stirling", 2, 1e-4, 1 / 16, stirling, lambda z: z**0.5 / math.lgamma(z**-0.5)),
]  # fmt: skip


def main() -> None:
    """Prints every table."""
    for fit in FITS:
        coefficients, error = solve(fit)
        terms = ", ".join(f"{coefficient:.9g}F" for coefficient in coefficients)
        print(f"static const float {fit.name}_terms[] = {{{terms}}}; /* {error:.1e} */")


if __name__ == "__main__":
    main()
