"""Decoding with a cache: one program for every position, at a cost that follows the position."""

import ctypes
import mmap
import re

import numpy as np
import pytest

import lazytensor as lt
from lazytensor import nn

GENERATOR = np.random.default_rng(0)
PROT_NONE = 0
FREQUENCIES = (1e4 ** -np.linspace(0, 1, 32)).astype(np.float32)


def normal(*shape, dtype=np.float32):
    return GENERATOR.standard_normal(shape).astype(dtype)


def reference(q, k, v, count):
    """Row by row, on just the keys that each sees."""
    k, v = (np.float64(x[:, :count]).repeat(len(q) // len(x), axis=0) for x in (k, v))
    result = np.zeros((*q.shape[:2], v.shape[2]))
    for row, seen in enumerate(range(count + 1 - q.shape[1], count + 1)):
        if seen > 0:
            scores = np.einsum("hd,hkd->hk", q[:, row], k[:, :seen]) / np.sqrt(q.shape[2])
            powers = np.exp(scores - scores.max(axis=1, keepdims=True))
            result[:, row] = np.einsum("hk,hkd->hd", powers, v[:, :seen]) / powers.sum(1)[:, None]
    return result


def rotated(x, first):
    angles = np.outer(first + np.arange(x.shape[1]), np.float64(FREQUENCIES))
    turned = (x[..., :32] + 1j * x[..., 32:]) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], axis=-1)


def assert_close(result, expected, tolerance=2e-5):
    np.testing.assert_allclose(np.asarray(result), expected, atol=tolerance)


def kernels_of(result):
    return set(re.findall(r"\b(prefix_[a-z]+|chain|matmul|columns|rows)", lt.debug.graph(result)))


@pytest.mark.parametrize(
    ("heads", "key_heads", "rows", "depth", "features"),
    [(9, 3, 1, 64, 64), (9, 3, 37, 64, 64), (1, 1, 1, 20, 75), (4, 2, 2, 3, 2)],
)
def test_each_count_gives_attention_over_that_many_keys(heads, key_heads, rows, depth, features):
    q = normal(heads, rows, depth) * 3
    k, v = (normal(key_heads, 1200, width, dtype=np.float16) for width in (depth, features))
    for count in 1200, 1099, 129, 64, 7, 1, 0:
        k[:, count:], v[:, count:] = np.inf, np.nan
        result = nn.cached_attention(q, k, v, count)
        assert kernels_of(result) == {"prefix_attention", "prefix_merge"}
        assert_close(result, reference(q, k, v, count))


def test_a_nan_reaches_only_the_rows_that_see_it():
    q, (k, v) = normal(9, 37, 64), normal(2, 3, 1200, 64, dtype=np.float16)
    v[0, 80, 5] = k[1, 91, 0] = np.nan
    expected = reference(q, k, v, 100)
    assert 0 < np.isnan(expected).mean() < 0.2
    assert_close(nn.cached_attention(q, k, v, 100), expected)


def unreadable_from(cache, count):
    """Borrows a copy in which each head's rows from `count` on are in pages that cannot be read."""
    row, head = cache[0, 0].nbytes, cache[0].nbytes
    memory = np.frombuffer(mmap.mmap(-1, cache.nbytes + mmap.PAGESIZE), np.uint8)
    start = -count * row % mmap.PAGESIZE
    copy = memory[start : start + cache.nbytes].view(cache.dtype).reshape(cache.shape)
    copy[...] = cache
    length = ctypes.c_size_t((head - count * row) // mmap.PAGESIZE * mmap.PAGESIZE)
    for first in copy[:, count]:
        assert (
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(first.ctypes.data), length, PROT_NONE) == 0
        )
    return lt.from_dlpack(copy, copy=False)


@pytest.mark.parametrize("rows", [1, 37])
def test_no_key_past_the_count_is_read(rows):
    q, (k, v) = normal(9, rows, 64), normal(2, 3, 2048, 64, dtype=np.float16)
    result = nn.cached_attention(q, unreadable_from(k, 301), unreadable_from(v, 301), 301)
    assert_close(result, reference(q, k, v, 301))


def test_the_bits_depend_on_neither_the_threads_nor_the_capacity():
    q, (k, v) = normal(9, 1, 64), normal(2, 3, 1200, 64, dtype=np.float16)
    results = set()
    for threads, capacity in (1, 1200), (2, 1200), (5, 1200), (2, 1000):
        with lt.debug.settings(LT_NUM_THREADS=threads):
            result = nn.cached_attention(q, k[:, :capacity].copy(), v[:, :capacity].copy(), 999)
            results.add(np.asarray(result).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("is_stacked", [False, True])
def test_one_program_decodes_every_position_in_place(is_stacked, counters, peak_of):
    layers, shape = 3, (3, 2048, 64)
    stacked = lt.zeros((layers, 2, *shape), dtype=lt.float16)
    caches = [[x if is_stacked else lt.zeros_like(x) for x in pair] for pair in stacked]
    frequencies = lt.asarray(FREQUENCIES)
    lt.eval(stacked, *caches[0], *caches[1], *caches[2])

    @lt.compile
    def step(x, k, v, position):
        for keys, values in caches:
            q, turned = (nn.rotary_embedding(y, position, frequencies) for y in (x, k))
            lt.dynamic_update(keys, turned, position, axis=1, out=keys)
            lt.dynamic_update(values, v, position, axis=1, out=values)
            x = nn.cached_attention(q, keys, values, position + 1)
        return x

    x, k, v = normal(9, 70, 64), normal(3, 70, 64), normal(3, 70, 64, dtype=np.float16)
    results = []

    def decode(position):
        rows = (lt.asarray(y[:, position : position + 1].copy()) for y in (x, k, v))
        results.append(np.asarray(step(*rows, lt.asarray(position))))

    for position in range(69):
        decode(position)
    assert peak_of(lambda: decode(69)) < np.prod(shape) // 8
    assert counters("KernelLaunches") <= 4 + 5 * layers  # the layers share the angles and `turned`
    assert counters("lt::cached_attention") == 0

    written = np.asarray(lt.dynamic_slice(caches[2][0], 0, 70, axis=1))
    assert_close(written, rotated(k, 0), tolerance=2e-3)
    for _ in range(layers):
        x = reference(rotated(x, 0), written, v, 70)
    assert_close(np.concatenate(results, axis=1), x)


def test_a_slice_of_a_layer_copies_only_itself(peak_of):
    array = normal(2, 4096, 64)
    cache = lt.asarray(array, copy=True)
    assert peak_of(lambda: lt.eval(lt.dynamic_slice(cache[1], 9, 2))) < 4096
    assert_close(lt.dynamic_slice(cache[1], 9, 2), array[1, 9:11], tolerance=0)


@pytest.mark.parametrize("excess", [-1, 1])
def test_a_position_out_of_range_is_an_index_error(excess):
    q, k = normal(9, 1, 64), normal(3, 1200, 64, dtype=np.float16)
    start, count = (-1, -1) if excess < 0 else (1199, 1201)
    results = {
        "lt_dynamic_slice": lambda: lt.dynamic_slice(k, start, 2, axis=1),
        "lt_dynamic_update": lambda: lt.dynamic_update(k, k[:, :2].copy(), start, axis=1),
        "lt_cached_attention": lambda: nn.cached_attention(q, k, k, count),
    }
    for name, record in results.items():
        result = record()
        with pytest.raises(IndexError, match=name):
            np.asarray(result)


def test_arguments_that_do_not_fit_are_refused():
    x = lt.ones((2, 5, 8))
    for error, message, call in [
        (TypeError, "start is float32", lambda: lt.dynamic_slice(x, 1.0, 1)),
        (ValueError, "should have no axes", lambda: nn.cached_attention(x, x, x, [1])),
        (ValueError, "length of 6", lambda: lt.dynamic_update(x, lt.ones((6, 8)), 0, axis=1)),
        (ValueError, "frequencies of", lambda: nn.rotary_embedding(x, 0, lt.ones(5))),
        (ValueError, "positions of", lambda: nn.rotary_embedding(x, [0, 1], lt.ones(4))),
    ]:
        with pytest.raises(error, match=message):
            call()
