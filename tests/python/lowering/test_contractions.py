"""Matrix products, convolutions and attention on each of their schedules, against NumPy."""

import itertools

import numpy as np
import pytest

import lazytensor as lt
from lazytensor import nn

GENERATOR = np.random.default_rng(0)


def whole_numbers(*shape, dtype=np.float32):
    """Their sums of products are exact in any order, so any misplaced term shows."""
    return GENERATOR.integers(-4, 5, shape).astype(dtype)


def normal(*shape):
    return GENERATOR.standard_normal(shape, np.float32)


def check_exactly(function, *arrays):
    result = np.asarray(function(lt, *map(lt.asarray, arrays)))
    expected = function(np, *(array.astype(np.float64) for array in arrays))
    np.testing.assert_array_equal(result, expected, err_msg=str([a.shape for a in arrays]))


def product(transposed):
    def multiply(xp, a, b):
        return (a.mT if "a" in transposed else a) @ (b.mT if "b" in transposed else b)

    return multiply


def factors(transposed, *extents, dtype=np.float32):
    *batch, m, k, n = extents
    a = whole_numbers(*batch, *((k, m) if "a" in transposed else (m, k)), dtype=dtype)
    return a, whole_numbers(*batch, *((n, k) if "b" in transposed else (k, n)), dtype=dtype)


LAYOUTS = ["", "a", "b", "ab"]


@pytest.mark.parametrize("transposed", LAYOUTS)
def test_products_are_right_on_each_side_of_a_tile(transposed):
    for extents in itertools.product([1, 3, 8, 9, 47], [3, 16, 33], [1, 5, 16, 17, 48, 97]):
        check_exactly(product(transposed), *factors(transposed, *extents))


@pytest.mark.parametrize("transposed", LAYOUTS)
@pytest.mark.parametrize(
    "extents",
    [
        (130, 1100, 290),
        (2100, 530, 70),
        (20, 40, 4200),
        (9, 20_011, 20),
        (1, 1300, 2500),
        (4, 700, 1100),
        (13, 700, 1100),
        (1100, 700, 3),
        (37, 13, 21, 19),
        (2, 3, 50, 600, 40),
        (5, 1, 70, 90),
    ],
    ids=str,
)
def test_products_are_right_across_blocks_and_tasks(transposed, extents):
    check_exactly(product(transposed), *factors(transposed, *extents))


@pytest.mark.parametrize("transposed", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64])
def test_products_of_other_dtypes(transposed, dtype):
    for extents in [(45, 530, 77), (1, 70, 90), (90, 70, 3)]:
        check_exactly(product(transposed), *factors(transposed, *extents, dtype=dtype))


@pytest.mark.parametrize("transposed", LAYOUTS)
@pytest.mark.parametrize("dtype", [lt.float16, lt.bfloat16], ids=str)
def test_half_precision_factors_are_read_directly(transposed, dtype, counters):
    for extents in [(45, 530, 77), (1, 70, 90), (3, 70, 90)]:
        arrays = factors(transposed, *extents)
        halves = [lt.astype(lt.asarray(array), dtype) for array in arrays]
        lt.eval(*halves)
        counters.reset()
        result = product(transposed)(lt, *(lt.astype(half, lt.float32) for half in halves))
        np.testing.assert_array_equal(np.asarray(result), product(transposed)(np, *arrays))
        assert counters("KernelLaunches") == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, a, b: a[::2, ::3] @ b[::3, ::5],
        lambda xp, a, b: a[::-1, ::-1] @ b[:, ::-1],
        lambda xp, a, b: a[3:, 5:] @ b[5:, 1:-1:2],
        lambda xp, a, b: a @ a.mT,
        lambda xp, a, b: xp.broadcast_to(a[:, :1], a.shape) @ b,
        lambda xp, a, b: a @ xp.broadcast_to(b[:1], b.shape),
        lambda xp, a, b: xp.ones_like(a) @ b,
    ],
)
def test_factors_may_have_any_strides(function):
    check_exactly(function, whole_numbers(50, 70), whole_numbers(70, 170))


@pytest.mark.parametrize(
    "equation",
    ["bik,kj->bji", "ikb,kjb->ijb", "aibk,jkb->aji", "abk,cdk->acbd", "kal,lbk->ab", "bk,bkj->bj"],
)
def test_contractions_over_several_axes(equation):
    extents = {"a": 11, "b": 7, "c": 3, "d": 21, "i": 13, "j": 37, "k": 29, "l": 19}
    terms = equation.split("->")[0].split(",")
    arrays = [whole_numbers(*(extents[letter] for letter in term)) for term in terms]
    check_exactly(lambda xp, a, b: xp.einsum(equation, a, b), *arrays)


@pytest.mark.parametrize("transposed", LAYOUTS)
@pytest.mark.parametrize(
    "extents", [(70, 600, 90), (1, 60, 90), (3, 60, 90), (500, 60, 7)], ids=str
)
def test_an_epilogue_is_part_of_its_product(transposed, extents, counters):
    def layer(xp, a, b, bias, scale, residual):
        return xp.maximum(product(transposed)(xp, a, b) + bias, 0) * scale + residual

    m, _, n = extents
    others = whole_numbers(n), whole_numbers(m, 1), whole_numbers(m, n)
    check_exactly(layer, *factors(transposed, *extents), *others)
    assert counters("KernelLaunches") == 1


def test_a_nan_or_an_infinity_reaches_only_its_own_row_and_column():
    a, b = normal(13, 21), normal(21, 35)
    a[12, 20], b[20, 34] = np.nan, np.inf
    for result in lt.asarray(a) @ lt.asarray(b), lt.asarray(a) @ lt.asarray(b.T.copy()).mT:
        finite = np.isfinite(np.asarray(result))
        assert finite[:12, :34].all()
        assert not finite[12].any()
        assert not finite[:, 34].any()


@pytest.mark.parametrize("transposed", ["", "b"])
@pytest.mark.parametrize("rows", [1, 3, 9])
def test_a_long_sum_of_products_stays_accurate(transposed, rows):
    a, b = (np.full_like(x, 0.1) for x in factors(transposed, rows, 500_000, 9))
    result = np.asarray(product(transposed)(lt, lt.asarray(a), lt.asarray(b)))
    np.testing.assert_allclose(result, 500_000 * np.float64(np.float32(0.1)) ** 2, rtol=2e-5)


def reference_convolution(x, weight, stride=1, padding=0, dilation=1, groups=1):
    rank = x.ndim - 2
    x = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * rank)
    spans = [(extent - 1) * dilation + 1 for extent in weight.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, axis=range(2, x.ndim))
    windows = windows[:, :, *[np.s_[::stride]] * rank, *[np.s_[::dilation]] * rank]
    pixels, taps = "xyz"[:rank], "uvw"[:rank]
    pairs = zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    equation = f"nc{pixels}{taps},oc{taps}->no{pixels}"
    return np.concatenate([np.einsum(equation, *pair, optimize=True) for pair in pairs], 1)


@pytest.mark.parametrize(
    ("image", "weight", "options"),
    [
        ((1, 64, 14, 14), (70, 64, 3, 3), {"padding": 1}),
        ((3, 20, 13, 11), (40, 20, 3, 3), {"padding": 1, "stride": 2}),
        ((1, 3, 75, 80), (32, 3, 7, 7), {"padding": 3, "stride": 2}),
        ((2, 33, 9, 9), (50, 33, 1, 1), {}),
        ((1, 33, 15, 15), (50, 33, 1, 1), {"stride": 2}),
        ((2, 12, 17, 19), (36, 4, 3, 2), {"dilation": 2, "groups": 3}),
        ((2, 12, 17, 19), (12, 1, 3, 3), {"groups": 12}),
        ((1, 9, 40, 70), (3, 9, 3, 3), {"padding": 1}),
        ((2, 10, 100), (20, 10, 5), {"stride": 3}),
        ((2, 5, 6, 7, 8), (20, 5, 3, 3, 3), {"padding": 1}),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_convolutions(image, weight, options, dtype):
    def layer(xp, x, weight, bias):
        convolve = nn.conv if xp is lt else reference_convolution
        return xp.maximum(convolve(x, weight, **options) + bias, 0)

    shapes = image, weight, (weight[0],) + (1,) * (len(image) - 2)
    with lt.debug.settings(LT_WINOGRAD=False):
        check_exactly(layer, *(whole_numbers(*shape, dtype=dtype) for shape in shapes))


def test_a_convolution_holds_no_copy_of_its_windows(counters):
    x, weight = lt.asarray(normal(1, 32, 60, 60)), lt.asarray(normal(32, 32, 5, 5))
    counters.reset()
    lt.eval(nn.conv(x, weight))
    assert counters("KernelLaunches") == 1
    assert counters("AllocatedBytes") <= 2 * 4 * x.size


def softmax(xp, x, axis=-1):
    powers = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
    return powers / xp.sum(powers, axis=axis, keepdims=True)


def attention(xp, q, k, v):
    return softmax(xp, q @ k.mT / 8) @ v


def causal_attention(xp, q, k, v):
    if xp is lt:
        return nn.scaled_dot_product_attention(q, k, v, causal=True, scale=0.25)
    k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    return softmax(xp, np.where(np.tri(q.shape[-2], k.shape[-2]), q @ k.mT / 4, -np.inf)) @ v


def biased_attention(xp, q, k, v, bias):
    return softmax(xp, q @ k.mT + bias) @ v


def rectified_attention(xp, q, k, v):
    return xp.maximum(q @ k.mT, 0) @ v


def attention_and_weights(xp, q, k, v):
    weights = softmax(xp, q @ k.mT)
    return weights @ v, weights


def nearest_distances(xp, q, k):
    return xp.min(1 - q @ k.mT, axis=-1)


def check_closely(function, shapes):
    arrays = [normal(*shape) for shape in shapes]
    results = function(lt, *map(lt.asarray, arrays))
    expected = function(np, *map(np.float64, arrays))
    if not isinstance(results, tuple):
        results, expected = (results,), (expected,)
    lt.eval(*results)
    for result, reference in zip(results, expected, strict=True):
        np.testing.assert_allclose(np.asarray(result), reference, atol=1e-5 * abs(reference).max())


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (attention, [(3, 300, 64)] * 3),
        (attention, [(1001, 24), (1300, 24), (1300, 40)]),
        (attention, [(12, 1, 64), (12, 333, 64), (12, 333, 64)]),
        (attention, [(70, 9, 5, 8)] * 3),
        (causal_attention, [(2, 3, 120, 32)] * 3),
        (causal_attention, [(2, 6, 70, 16), (2, 2, 90, 16), (2, 2, 90, 16)]),
        (biased_attention, [(2, 3, 120, 32)] * 3 + [(2, 1, 1, 120)]),
        (biased_attention, [(2, 3, 120, 32)] * 3 + [(3, 120, 120)]),
        (rectified_attention, [(2, 500, 16)] * 3),
        (attention_and_weights, [(4, 200, 16)] * 3),
        (nearest_distances, [(900, 20), (700, 20)]),
    ],
)
def test_attention_is_one_kernel(function, shapes, counters):
    check_closely(function, shapes)
    assert counters("KernelLaunches") == 1


def values_made_late(xp, q, k, x, weight):
    return softmax(xp, q @ k.mT) @ (x @ weight)


def softmax_down_columns(xp, q, k, v):
    return softmax(xp, q @ k.mT, -2) @ v


def weights_transposed(xp, q, k, v):
    return softmax(xp, q @ k.mT).mT @ v


def weights_reversed(xp, q, k, v):
    return softmax(xp, q @ k.mT)[::-1] @ v


def weights_as_both_factors(xp, q, k, v):
    weights = softmax(xp, q @ k.mT)
    return weights @ weights


def scores_read_afterwards(xp, q, k, v):
    scores = q @ k.mT
    return scores.mT @ (softmax(xp, scores) @ v)


def keys_overwritten(xp, q, k, v):
    keys = xp.tanh(k)
    return (softmax(xp, q @ keys.mT) * keys) @ v


@pytest.mark.parametrize(
    "function",
    [
        softmax_down_columns,
        weights_transposed,
        weights_reversed,
        weights_as_both_factors,
        scores_read_afterwards,
        keys_overwritten,
    ],
)
def test_steps_that_mix_rows_are_right(function):
    check_closely(function, [(160, 160)] * 3)


def test_a_step_between_the_products_does_not_part_them(counters):
    check_closely(values_made_late, [(400, 16)] * 3 + [(16, 16)])
    assert counters("KernelLaunches") == 2


def test_long_attention_takes_memory_in_proportion_to_its_inputs(run_python):
    script = """
        import re, numpy as np, lazytensor as lt

        def peak_megabytes_after(tokens):
            x = lt.asarray(np.ones((1, tokens, 64), np.float32))
            result = lt.nn.scaled_dot_product_attention(x, x, x, causal=True)
            np.testing.assert_allclose(np.asarray(result), 1, rtol=1e-4)
            # Unlike ru_maxrss, this does not start from the peak of the parent process.
            return int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024

        before = peak_megabytes_after(512)
        print(peak_megabytes_after(8192) - before)
    """
    scores_megabytes = 4 * 8192**2 / 2**20
    assert float(run_python(script, LT_NUM_THREADS="2").stdout) < scores_megabytes / 8


def test_new_sizes_reuse_the_kernels_of_a_product_and_of_attention(counters):
    def run(m, k, n):
        check_exactly(product(""), *factors("", m, k, n))
        check_closely(attention, [(3, m, 32), (3, k, 32), (3, k, 32)])

    run(200, 300, 400)
    counters.reset()
    for extents in [(177, 130, 93), (256, 1024, 512), (333, 701, 1025)]:
        run(*extents)
    assert counters("KernelCompiles") == 0


def test_results_do_not_depend_on_the_number_of_threads(run_python):
    script = """
        import hashlib, numpy as np, lazytensor as lt

        def normal(*shape):
            return lt.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))

        shapes = [(300, 1100, 200), (20, 9000, 20), (1, 2000, 900)]
        results = [normal(m, k) @ normal(k, n) for m, k, n in shapes]
        results.append(lt.nn.scaled_dot_product_attention(*[normal(3, 300, 32)] * 3))
        print([hashlib.sha256(np.asarray(result)).hexdigest() for result in results])
    """
    assert len({run_python(script, LT_NUM_THREADS=threads).stdout for threads in "125"}) == 1
