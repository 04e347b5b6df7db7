"""Ops that choose an algorithm by the size of their arguments, on each side of the choice."""

import math
import re

import numpy as np
import pytest
import reduction_cases

import lazytensor as lt


def check_topk(x, k, axis, largest):
    values, indices = lt.topk(lt.asarray(x), k, axis=axis, largest=largest)
    expected_values, expected_indices = reduction_cases.topk(x, k, axis, largest)
    np.testing.assert_array_equal(indices, expected_indices)
    np.testing.assert_array_equal(values, expected_values, strict=True)


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, np.float32])
def test_topk_keeps_equal_elements_in_order(dtype, largest):
    rng = np.random.default_rng(0)
    for shape, k, axis in ((3, 1025), 7, 1), ((1024, 2), 1, 0), ((2, 2000, 3), 30, 1):
        check_topk(rng.integers(0, 100, shape).astype(dtype), k, axis, largest)


@pytest.mark.parametrize("largest", [True, False])
def test_topk_orders_nan_infinities_and_zeros_as_a_sort_does(largest):
    rng = np.random.default_rng(1)
    specials = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1])
    x = np.repeat(specials, 30)[:, None].repeat(700, 1)
    for row in x:
        count = rng.integers(9)
        row[rng.integers(700, size=count)] = rng.choice(specials, count)
    check_topk(x, 5, 1, largest)


@pytest.mark.parametrize("length", [191, 192, 193, 208, 209, 5000])
def test_topk_finds_the_best_in_one_group_and_at_either_end(length):
    ramp = np.arange(length, dtype=np.float32)
    check_topk(np.stack([ramp, -ramp, -abs(ramp - length // 2)]), 3, 1, True)


def test_topk_sorts_a_small_part_of_a_long_row():
    graph = lt.debug.graph(lt.topk(lt.asarray(np.zeros(50_000, np.float32)), 50).indices)
    lengths = [int(length) for length in re.findall(r"= (?:arg)?sort .*\[(\d+)\]", graph)]
    assert 0 < sum(lengths) < 5000


@pytest.mark.parametrize("length", [8193, 16_385, 20_000, 65_537, 70_001])
def test_sorts_just_past_a_power_of_two(length):
    x = np.random.default_rng(length).integers(0, 5000, (2, length), np.int32)
    x[:, -1] = -1
    np.testing.assert_array_equal(lt.argsort(lt.asarray(x)), np.argsort(x, stable=True))
    np.testing.assert_array_equal(lt.sort(lt.asarray(x)), np.sort(x))


@pytest.mark.parametrize("seed", range(12))
def test_einsum_of_many_operands(seed):
    rng = np.random.default_rng(seed)
    extents = dict(zip("abcdef", rng.permutation([1, 2, 2, 3, 5, 9]), strict=True))
    terms = ["".join(rng.choice([*extents], rng.integers(4))) for _ in range(rng.integers(3, 8))]
    result = "".join(label for label in extents if label in "".join(terms) and rng.random() < 0.4)
    equation = f"{','.join(terms)}->{result}"
    operands = [rng.integers(-2, 3, [extents[label] for label in term]) for term in terms]
    np.testing.assert_array_equal(
        lt.einsum(equation, *map(lt.asarray, operands)), np.einsum(equation, *operands), strict=True
    )


@pytest.mark.parametrize(
    "equation", ["ij,jk,k->i", "ia,aj,jb,bk->ik", "i,j,ia,ja->", "bi,bj,ija->ba", "ij,kl,jk,la->ia"]
)
def test_einsum_multiplies_no_more_than_in_numpys_best_order(equation):
    extents = {"i": 100, "j": 110, "k": 120, "l": 130, "a": 2, "b": 3}
    terms = equation.partition("->")[0].split(",")
    operands = [np.ones([extents[label] for label in term], np.float32) for term in terms]
    report = np.einsum_path(equation, *operands, optimize="optimal")[1]
    best = float(re.search(r"Optimized FLOP count: +(\S+)", report)[1])
    graph = lt.debug.graph(lt.einsum(equation, *map(lt.asarray, operands)))
    shapes = dict(re.findall(r"(%\d+) = .* : float32 \[([\d,]*)\]", graph))
    factors = re.findall(r"= (?:contract|multiply) (%\d+)", graph)
    assert len(factors) == len(terms) - 1
    assert 2 * sum(math.prod(map(int, shapes[name].split(","))) for name in factors) <= 1.5 * best


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@pytest.mark.parametrize(
    "widths", [[(2, 3)], [(1, 0), (0, 30)], [(2, 1), (3, 3), (1, 2)], [(4, 4), (0, 0)], [(0, 61)]]
)
def test_padding_a_large_tensor_from_inside(widths, mode):
    x = np.arange(7 * 61 * 50, dtype=np.float32).reshape(7, 61, 50).swapaxes(1, 2)
    numpy_mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    expected = np.pad(x, [(0, 0)] * (3 - len(widths)) + widths, numpy_mode)
    np.testing.assert_array_equal(lt.nn.pad(lt.asarray(x), widths, mode=mode), expected)


@pytest.mark.parametrize("density", [0, 0.001, 0.5, 1])
def test_nonzero_and_repeat_on_long_runs(density):
    rng = np.random.default_rng(2)
    is_set = rng.random(30_001) < density
    np.testing.assert_array_equal(lt.nonzero(lt.asarray(is_set))[0], np.nonzero(is_set)[0])
    x, counts = np.arange(len(is_set)), is_set * rng.integers(1, 5, len(is_set))
    np.testing.assert_array_equal(lt.repeat(lt.asarray(x), lt.asarray(counts)), x.repeat(counts))


@pytest.mark.parametrize(
    ("dtype", "least", "span"),
    [
        (np.int8, -128, 256),
        (np.int32, -7, 1),
        (np.int32, 5, 9000),
        (np.int32, -(2**31), 2**32),
        (np.int64, -(2**63), 300),
        (np.int64, -(2**63), 2**64),
        (np.uint64, 2**63 - 99, 200),
    ],
)
def test_unique_integers_in_narrow_and_wide_ranges(dtype, least, span):
    x = np.random.default_rng(3).integers(least, least + span - 1, (70, 80), dtype, endpoint=True).T
    expected = np.unique_all(x)
    for actual, part in zip(lt.unique_all(lt.asarray(x)), expected, strict=True):
        np.testing.assert_array_equal(actual, part, strict=True)
    np.testing.assert_array_equal(lt.unique_values(lt.asarray(x)), expected.values, strict=True)
    np.testing.assert_array_equal(lt.unique_counts(lt.asarray(x)).counts, expected.counts)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_divided_by_a_scalar(dtype):
    rng, limits = np.random.default_rng(4), np.iinfo(dtype)
    drawn = rng.integers(limits.min, limits.max, 300, dtype) >> rng.integers(
        0, limits.bits, 300, dtype
    )
    ends = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max, 0, 1, 2, 3], dtype)
    for divisor in np.concatenate([ends, ~ends, drawn[:40]]):
        with np.errstate(all="ignore"):
            multiples = drawn // divisor * divisor
            x = np.concatenate([ends, drawn, multiples, multiples - 1])
            for name in ("floor_divide", "remainder", "fmod"):
                actual = getattr(lt, name)(lt.asarray(x), int(divisor))
                np.testing.assert_array_equal(actual, getattr(np, name)(x, divisor), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_remainders_are_exact_beside_multiples(dtype):
    rng, info = np.random.default_rng(5), np.finfo(dtype)
    exponents = rng.integers(info.minexp - 9, info.maxexp - 60, 20_000)
    y = np.ldexp(rng.uniform(-1, 1, len(exponents)), exponents).astype(dtype)
    multiples = y * np.floor(2 ** np.linspace(0, info.nmant + 3, len(y))).astype(dtype)
    for x in (
        multiples,
        np.nextafter(multiples, dtype(0)),
        -np.nextafter(multiples, 2 * multiples),
    ):
        for name in ("fmod", "remainder"):
            actual = getattr(lt, name)(lt.asarray(x), lt.asarray(y))
            np.testing.assert_array_equal(actual, getattr(np, name)(x, y), strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_products_of_narrow_integers_wrap(dtype):
    a, b = (
        np.random.default_rng(6).integers(0, 999, s).astype(dtype) for s in ((37, 600), (600, 53))
    )
    np.testing.assert_array_equal(lt.asarray(a) @ lt.asarray(b), a @ b, strict=True)


def test_a_chain_of_complex_ops_is_fused(counters):
    expected = c = np.linspace(-0.5j, 0.2, 1000, dtype=np.complex64)
    z = tensor = lt.asarray(c, copy=True)
    lt.sync()
    counters.reset()
    for _ in range(5):
        z, expected = z * z + tensor, expected * expected + c
    np.testing.assert_allclose(z, expected, atol=1e-6)
    assert counters("KernelLaunches") <= 3


def test_output_padding_is_smaller_than_the_stride_or_the_dilation():
    x, weight = lt.ones((1, 1, 4, 4)), lt.ones((1, 1, 2, 2))
    options = {"stride": (3, 1), "dilation": (1, 2)}
    assert lt.nn.conv_transpose(x, weight, output_padding=(2, 1), **options).shape == (1, 1, 13, 7)
    for too_much in [(3, 0), (0, 2)]:
        with pytest.raises(ValueError, match="should be smaller than the stride or the dilation"):
            lt.nn.conv_transpose(x, weight, output_padding=too_much, **options)
