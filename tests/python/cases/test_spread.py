"""Variances and deviations of numbers whose squares, or whose sums, do not fit their dtype."""

import numpy as np
import pytest

import lazytensor as lt

SCALES = np.array([1e-36, 1e-25, 1e-18, 0, 1, 1e18, 1e20, 1e37])


def draw(count):
    return np.random.default_rng(0).normal(3, 2, (len(SCALES), count)) * SCALES[:, None]


@pytest.mark.parametrize("device", ["cpu", "strict"])
@pytest.mark.parametrize("name", ["std", "var"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("count", [3, 1000])
def test_each_row_is_right_whatever_its_magnitude(count, axis, name, device):
    x = np.moveaxis(draw(count), 1, axis).astype(np.float32, order="C")
    with np.errstate(over="ignore"):
        expected = getattr(np, name)(x.astype(np.float64), axis, ddof=1).astype(np.float32)
    actual = getattr(lt, name)(lt.asarray(x, device=device), axis=axis, correction=1)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=2e-6)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1e20, -1e20, 3e20], np.float32, 2e20),
        ([3e38, -3e38, 3e38, -3e38, 0], np.float32, 3e38),
        ([3e38, 3e38], np.float32, 0),
        ([1e20j, -1e20j, 3e20j], np.complex64, 2e20),
        ([1e200, -1e200, 3e200], np.float64, 2e200),
        ([1e-200, -1e-200, 3e-200], np.float64, 2e-200),
        ([1, np.inf], np.float32, np.nan),
        ([1, np.nan], np.float32, np.nan),
        ([], np.float32, np.nan),
    ],
)
def test_deviations_at_the_edges(values, dtype, expected):
    actual = lt.std(lt.asarray(np.array(values, dtype)), correction=1)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-6)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_a_deviation_is_one_kernel(axis, counters):
    lt.eval(lt.std(lt.asarray(draw(300).astype(np.float32)), axis=axis))
    assert counters("KernelLaunches") == 1
