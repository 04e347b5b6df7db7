"""Complex functions agree with the C library at zeros, infinities, NaNs, poles and branch cuts."""

import c_ops
import numpy as np
import pytest

FUNCTIONS = [
    "sqrt",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
]
ULPS = 8


def grid(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.tiny, 1e-12, 1e-3, 0.5, 1, 1 + limits.eps, 2, 19, 25, 1e5, 1e12, limits.max]
    # Just past where the real exponential overflows, and where the hyperbolic functions do.
    sizes += [np.log(limits.max) + 0.2, np.log(limits.max) + 0.9, np.inf]
    parts = np.array([*sizes, *np.negative(sizes), np.nan], limits.dtype)
    return np.stack(np.meshgrid(parts, parts), axis=-1).view(dtype).ravel()


def agrees(actual, expected, is_sign_open):
    limits = np.finfo(actual.dtype)
    actual, expected = (np.where(is_sign_open, abs(x), x) for x in (actual, expected))
    is_close = np.isclose(actual, expected, ULPS * limits.eps, limits.tiny, equal_nan=True)
    return is_close & (np.isnan(expected) | (np.signbit(actual) == np.signbit(expected)))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_agrees_with_the_c_library(name, dtype):
    z = grid(dtype)
    with c_ops.scope():
        actual = c_ops.download(c_ops.call(name, [z]))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z.astype(np.clongdouble)).astype(dtype)
        # The standard leaves open many signs that come of a NaN or an infinity.
        is_open = np.isnan(z) | np.isnan(expected)
        right = np.ones(z.shape, bool)
        for part in np.real, np.imag:
            is_open_zero = np.isinf(z) & (part(expected) == 0)
            right &= agrees(part(actual), part(expected), is_open | is_open_zero)
    wrong = ~right
    assert not wrong.any(), list(zip(z[wrong], actual[wrong], expected[wrong], strict=True))[:6]
