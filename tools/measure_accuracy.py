"""Finds the worst error of each float32 math function over its whole range, as a Markdown table.

It tries every float from 2^-12 to 2^15 in magnitude, where the functions do their work, and a
sample of all the others. The search compares with the float64 function on the same device, and
the figure that is printed comes from the C library, at the worst input found.
"""

import argparse
import math
import sys

import lazytensor as lt

FUNCTIONS = [
    "exp", "expm1", "log", "log1p", "log2", "tanh", "erf", "erfc", "sin", "cos",
    "log10", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "lgamma",
    "sqrt",
]  # fmt: skip
WORST_ALLOWED = 4.0
CHUNK = 1 << 23  # the floats that share a sign and an exponent
DENSE_EXPONENTS = range(127 - 12, 127 + 15)
SMALLEST_NORMAL = 2.0**-126
OVERFLOW = 2.0**128
EXPONENT_BITS = 0x7FF << 52


def errors_in_ulps(name: str, x: lt.Tensor) -> lt.Tensor:
    """A wrong NaN, infinity or sign counts as an infinite error."""
    function = getattr(lt, name)
    result = lt.astype(function(x), lt.float64)
    exact = function(lt.astype(x, lt.float64))
    # An infinite result stands for 2^128, the next float if the exponent had more bits.
    near, wanted = (lt.clip(value, -OVERFLOW, OVERFLOW) for value in (result, exact))
    size = lt.clip(lt.abs(exact), SMALLEST_NORMAL, OVERFLOW / 2)
    power = lt.bitcast(lt.bitcast(size, lt.int64) & EXPONENT_BITS, lt.float64)
    errors = lt.abs(near - wanted) / power * 2.0**23
    errors = lt.where(lt.signbit(result) == lt.signbit(exact), errors, math.inf)
    errors = lt.where(lt.isnan(result) | lt.isnan(exact), math.inf, errors)
    return lt.where(lt.isnan(result) & lt.isnan(exact), 0.0, errors)


def floats(first: int, step: int) -> lt.Tensor:
    """The floats whose bits are first, first + step, and so on."""
    return lt.bitcast(lt.astype(lt.arange(CHUNK) * step + first, lt.uint32), lt.float32)


def find_worst(name: str, step: int) -> tuple[float, float]:
    """The worst error, and its input."""
    chunks = [(first, step) for first in range(0, 1 << 32, CHUNK * step)]
    if step > 1:
        chunks += [((sign + power) * CHUNK, 1) for sign in (0, 256) for power in DENSE_EXPONENTS]
    worst, chunk = max((float(lt.max(errors_in_ulps(name, floats(*c)))), c) for c in chunks)
    x = floats(*chunk)
    return worst, float(x[int(lt.argmax(errors_in_ulps(name, x)))])


def error_against_libm(name: str, x: float) -> float:
    """The error at one input."""
    exact = float(getattr(math, name)(x))
    result = float(getattr(lt, name)(lt.asarray([x], dtype=lt.float32))[0])
    return abs(result - exact) / (math.ulp(max(abs(exact), SMALLEST_NORMAL)) * 2.0**29)


def main() -> int:
    """Fails if any function is worse than WORST_ALLOWED."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=FUNCTIONS)
    parser.add_argument("--step", type=int, default=129, help="of the sample; 1 tries all floats")
    options = parser.parse_args()
    if unknown := set(options.functions) - set(FUNCTIONS):
        parser.error(f"unknown functions: {', '.join(sorted(unknown))}")
    if options.step < 1:
        parser.error("the step must be positive")

    print("| function | worst error (ulp) | at |\n|---|---|---|")
    failures = 0
    for name in options.functions:
        worst, x = find_worst(name, options.step)
        if worst <= WORST_ALLOWED:
            worst = error_against_libm(name, x)
        failures += worst > WORST_ALLOWED
        print(f"| `{name}` | {worst:.2f} | {x:.9g} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
