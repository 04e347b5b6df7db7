"""The loops for data that must come from memory: bands of rows, and sweeps in whole cache lines.

A product's matrix counts as such once it outgrows the second-level cache, and any other operand
once it outgrows the last. The values are small integers, so every order of a sum is exact.
"""

import numpy as np
import pytest

import lazytensor as lt


def draw(shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-3, 4, shape, np.int8).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
@pytest.mark.parametrize(
    "shape", [(2, 1_100_003), (37, 65_551), (2051, 1157), (9001, 257)], ids=str
)
def test_products_with_a_vector_on_either_side(shape, dtype):
    matrix, right, left = draw(shape, dtype), draw(shape[1:], dtype), draw(shape[:1], dtype)
    exact = matrix.astype(np.float64)
    tensor = lt.asarray(matrix)
    np.testing.assert_array_equal(tensor @ lt.asarray(right), (exact @ right).astype(dtype))
    np.testing.assert_array_equal(lt.asarray(left) @ tensor, (left @ exact).astype(dtype))


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 6, 7, 101])
def test_a_short_band_adds_to_each_result_once(rows):
    batch = 4000 // rows
    matrices, vectors = draw((batch, rows, 601)), draw((batch, 601, 1))
    start = draw((batch, rows, 1))
    result = lt.asarray(start, copy=True)
    result += lt.asarray(matrices) @ lt.asarray(vectors)
    np.testing.assert_array_equal(result, start + matrices @ vectors)


@pytest.fixture(scope="module")
def large():
    x = draw((8191, 5003))
    return x, lt.asarray(x)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_several_totals_of_a_large_array(large, axis):
    x, tensor = large
    scale = 1 if axis is None else draw((x.shape[0], 1))
    scaled = tensor * lt.asarray(scale, dtype=lt.float32)
    results = lt.sum(scaled, axis=axis), lt.max(scaled, axis=axis), lt.any(scaled > 8, axis=axis)
    lt.eval(*results)
    x = x * scale
    for result, expected in zip(
        results, (x.sum(axis), x.max(axis), (x > 8).any(axis)), strict=True
    ):
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("columns", [4992, 5003])
def test_stores_down_the_columns_of_a_large_array(large, columns):
    x, tensor = (whole[:, :columns] for whole in large)
    np.testing.assert_array_equal(lt.cumulative_sum(tensor, axis=0), x.cumsum(0))
    np.testing.assert_array_equal(tensor - lt.sum(tensor, axis=0), x - x.sum(0))
