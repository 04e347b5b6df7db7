"""Bodies with one long function, which take two vectors at a time."""

import math

import numpy as np
import pytest

import lazytensor as lt


def normal(*shape):
    return np.random.default_rng(math.prod(shape)).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("columns", [5, 24, 50])
@pytest.mark.parametrize("rows", [2, 3, 7, 33, 301])
def test_an_epilogue_that_overwrites_its_operand_takes_each_row_once(rows, columns):
    x, weight, earlier = normal(rows, 9), normal(9, columns), normal(rows, columns)
    total = lt.asarray(earlier, copy=True)
    total += lt.tanh(lt.asarray(x) @ lt.asarray(weight) + total)
    expected = earlier + np.tanh(x.astype(np.float64) @ weight + earlier)
    np.testing.assert_allclose(np.asarray(total), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("function", ["exp", "tanh", "sin", "log"])
def test_an_element_has_the_same_bits_in_a_pair_and_in_the_rest(function):
    x = np.abs(normal(63)) + 0.5
    results = [np.asarray(getattr(lt, function)(lt.asarray(y.copy()))) for y in (x, x[::-1])]
    np.testing.assert_array_equal(results[0], results[1][::-1])
    np.testing.assert_allclose(results[0], getattr(np, function)(x.astype(np.float64)), 1e-6, 1e-7)


@pytest.mark.parametrize("length", [31, 32, 33, 48, 64, 95])
def test_a_softmax_of_any_length(length):
    x = normal(37, length)
    powers = np.exp(x.astype(np.float64))
    expected = powers / powers.sum(-1, keepdims=True)
    np.testing.assert_allclose(np.asarray(lt.nn.softmax(lt.asarray(x))), expected, rtol=2e-6)
