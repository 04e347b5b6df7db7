"""Concatenations that begin with the same pieces, which the compiler may keep in one buffer."""

import random

import numpy as np
import pytest

import lazytensor as lt


def grow(xp, seed):
    """Some of the values of a drawn program that joins pieces to a list, or to the last result."""
    draw = random.Random(seed)
    shape = [draw.choice([1, 2, 5, 17]) for _ in range(draw.randint(1, 3))]
    axis = draw.randrange(len(shape))
    start = np.random.default_rng(seed).integers(0, 9, shape).astype(np.int32)
    pieces = [xp.asarray(start) + draw.choice([0, 1])]
    wholes, results = [pieces[0]], []
    for _ in range(draw.randint(2, 7)):
        source = wholes[-1] if draw.random() < 0.8 else draw.choice(wholes)
        total = xp.sum(source * 3 % 7, axis=axis, keepdims=True, dtype=xp.int32)
        pieces.append(draw.choice([total, total + pieces[0], draw.choice(pieces)]))
        ways = [pieces, [wholes[-1], pieces[-1]], [*pieces[:-2], pieces[-1]], pieces[::-1]]
        wholes.append(xp.concat(draw.choices(ways, [5, 5, 1, 1])[0], axis=axis))
        if draw.random() < 0.1:
            wholes[-1][..., :1] = 4
        if draw.random() < 0.1:
            results.append(draw.choice([wholes[-1], pieces[-1], xp.flip(wholes[-1])]))
        if draw.random() < 0.1:
            results.append(xp.concat([pieces[0], pieces[0] * 2], axis=draw.randrange(len(shape))))
    last = xp.sum(wholes[-1], dtype=xp.int32)
    return [*results, wholes[-1] + 1, *(x + last for x in wholes if draw.random() < 0.15)]


@pytest.mark.parametrize("seed", range(60))
def test_growing_concatenations_match_numpy(seed):
    results = grow(lt, seed)
    lt.eval(*results)
    for actual, expected in zip(results, grow(np, seed), strict=True):
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def test_a_growing_concatenation_writes_each_piece_once(counters):
    def sum_of_history(xp):
        history = xp.asarray(np.ones((1, 1024), np.int32))
        for _ in range(32):
            history = xp.concat([history, xp.max(history, axis=0, keepdims=True) + 1])
        return xp.sum(history, axis=0, dtype=xp.int32)

    result = sum_of_history(lt)
    counters.reset()
    np.testing.assert_array_equal(np.asarray(result), sum_of_history(np))
    assert counters("WrittenBytes") <= 3 * 33 * 1024 * 4  # copying all each time takes 17 times


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (37,), (0, 3), (5, 1), (9, 21)], ids=str)
def test_columns_of_mixed_dtypes_and_layouts_join_into_a_new_tensor(shape, count):
    def join(xp):
        values = np.random.default_rng(count).integers(0, 99, (count, *shape))
        dtypes = np.uint8, np.int8, np.int16, np.uint8, np.int16
        pieces = [xp.asarray(np.array(x, dtype)) for x, dtype in zip(values, dtypes, strict=False)]
        stacked = xp.stack(pieces, axis=-1)
        joined = xp.concat([x[..., None] for x in pieces], axis=-1)
        turned = xp.stack([xp.permute_dims(x, tuple(range(x.ndim))[::-1]) for x in pieces], axis=-1)
        stacked[..., 0] += 1
        pieces[-1][...] = 7
        return stacked, joined, turned, *pieces

    for actual, expected in zip(join(lt), join(np), strict=True):
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("seed", range(20))
def test_slices_of_one_tensor_join_whether_or_not_they_are_neighbours(seed):
    def join(xp):
        draw = random.Random(seed)
        x = xp.asarray(np.arange(144, dtype=np.int32).reshape(12, 12))
        x = draw.choice([x, x.T, x[::-1, ::-1], xp.broadcast_to(x[0], (12, 12))])
        pieces, start = [], 0
        for _ in range(6):
            step, length = draw.choice([1, 1, 1, 2]), draw.choice([0, 1, 2, 2])
            pieces.append(x[:, start::step][:, :length])
            start = draw.choice([start + length, start + length, start, 0])
        return xp.concat(pieces, axis=1), xp.concat([piece.T for piece in pieces])

    for actual, expected in zip(join(lt), join(np), strict=True):
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def test_the_halves_of_a_product_are_stored_into_a_concatenation_by_its_kernel(counters):
    def join(xp):
        x = xp.asarray(np.arange(1600, dtype=np.float32).reshape(40, 40) % 5)
        y = x @ x
        return xp.concat([y[:, :20], y[:, 20:], y[:, 20:] @ x[:20]], axis=1)

    np.testing.assert_array_equal(np.asarray(join(lt)), join(np))
    assert counters("KernelLaunches") == 2
