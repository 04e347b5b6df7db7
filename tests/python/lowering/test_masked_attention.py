"""Attention skips masked keys. A NaN in a key's value shows whether a row skipped it."""

import numpy as np
import pytest

import lazytensor as lt
from lazytensor import nn

GENERATOR = np.random.default_rng(0)
TOKENS = 701
# No block of these tests has more rows, and a range is rounded out by at most 16 keys.
REACH = 352 + 16
LOWEST = float(np.finfo(np.float32).min)
CAUSAL = np.tri(TOKENS, dtype=bool)


def normal(*shape):
    return GENERATOR.standard_normal(shape, np.float32)


def softmax(xp, x):
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def bias_of(allowed, masked=-np.inf):
    return np.where(allowed, 0, masked).astype(np.float32)


def reference(q, k, v, bias):
    q, k, v = map(np.float64, (q, k, v))
    with np.errstate(invalid="ignore"):
        return softmax(np, q @ k.mT / np.sqrt(q.shape[-1]) + bias) @ v


def run(function, *arrays):
    return np.asarray(function(*map(lt.asarray, arrays)))


def assert_close(result, expected):
    np.testing.assert_allclose(result, expected, atol=2e-5)


def with_nan_at(v, keys):
    poisoned = v.copy()
    poisoned[..., keys, :] = np.nan
    return poisoned


def distances():
    """From each key to each query."""
    return lt.arange(TOKENS)[:, None] - lt.arange(TOKENS)


def flag(q, k, v):
    return nn.scaled_dot_product_attention(q, k, v, causal=True)


def formula(q, k, v):
    return softmax(lt, lt.where(distances() < 0, -np.inf, q @ k.mT / 4)) @ v


def formula_before_the_scale(q, k, v):
    return softmax(lt, lt.where(distances() >= 0, q @ k.mT, LOWEST) / 4) @ v


def bool_tensor(q, k, v):
    return nn.scaled_dot_product_attention(q, k, v, mask=lt.asarray(CAUSAL))


def additive_tensor(q, k, v):
    return nn.scaled_dot_product_attention(q, k, v, mask=lt.asarray(bias_of(CAUSAL)))


def lowest_float_tensor(q, k, v):
    scores = lt.maximum(q @ k.mT / 4 + lt.asarray(bias_of(CAUSAL, LOWEST)), LOWEST)
    return nn.softmax(scores, axis=-1) @ v


@pytest.mark.parametrize(
    "function",
    [flag, formula, formula_before_the_scale, bool_tensor, additive_tensor, lowest_float_tensor],
)
def test_causal_attention_skips_later_keys(function, counters):
    q, k, v = (normal(2, 2, TOKENS, 16) for _ in range(3))
    expected = reference(q, k, v, bias_of(CAUSAL))
    assert_close(run(function, q, k, v), expected)
    assert counters("KernelLaunches") == 2
    result = run(function, q, k, with_nan_at(v, -1))
    assert_close(result[..., :-REACH, :], expected[..., :-REACH, :])
    assert np.isnan(result[..., -1, :]).all()


def test_a_sliding_window_skips_keys_on_both_sides():
    def windowed(q, k, v):
        cap = 5 * lt.tanh(q @ k.mT / 20)
        return softmax(lt, lt.where(abs(distances()) < 30, cap - distances() / 9, -np.inf)) @ v

    q, k, v = normal(TOKENS, 16), normal(TOKENS, 16), normal(TOKENS, 24)
    apart = np.arange(TOKENS)[:, None] - np.arange(TOKENS)
    scores = 5 * np.tanh(np.float64(q) @ k.T / 20) - apart / 9
    expected = softmax(np, np.where(abs(apart) < 30, scores, -np.inf)) @ v
    assert_close(run(windowed, q, k, v), expected)
    assert_close(run(windowed, q, k, with_nan_at(v, [0, -1]))[300:400], expected[300:400])


def masked(q, k, v, mask):
    return nn.scaled_dot_product_attention(q, k, v, mask=mask)


@pytest.mark.parametrize(("queries", "shared_heads"), [(1, 4), (1, 2), (5, 2), (150, 4), (150, 1)])
def test_each_sequence_skips_its_own_padding(queries, shared_heads):
    spans = [(0, 1), (0, 300), (333, 600), (599, 600), (100, 101), (0, 600)]
    allowed = np.zeros((len(spans), 1, 1, 600), bool)
    q = normal(len(spans), 4, queries, 16)
    k, v = (normal(len(spans), shared_heads, 600, 16) for _ in range(2))
    poisoned = np.full_like(v, np.nan)
    for sequence, (first, end) in enumerate(spans):
        allowed[sequence, ..., first:end] = True
        kept = np.s_[sequence, :, first // 16 * 16 : -(-end // 16) * 16]
        poisoned[kept] = v[kept]
    expected = reference(q, *(np.repeat(x, 4 // shared_heads, 1) for x in (k, v)), bias_of(allowed))
    assert_close(run(masked, q, k, poisoned, allowed), expected)


@pytest.mark.parametrize("transposed", [False, True])
def test_scattered_masks_lose_no_key(transposed):
    q, k, v = normal(3, 200, 16), normal(3, 531, 16), normal(3, 531, 16)
    allowed = np.zeros((3, 200, 531), bool)
    allowed[..., 250] = True
    for head, row, key in [(0, 0, 530), (0, 199, 0), (1, 63, 15), (1, 64, 512), (2, 127, 256)]:
        allowed[head, row, key] = True
    mask = lt.asarray(allowed.mT.copy()).mT if transposed else lt.asarray(allowed)
    assert_close(run(masked, q, k, v, mask), reference(q, k, v, bias_of(allowed)))


def biased(q, k, v, bias):
    return softmax(lt, q @ k.mT / 4 + bias) @ v


def test_rows_with_no_live_key_are_as_if_nothing_were_skipped():
    q, k, v = (normal(2, TOKENS, 16) for _ in range(3))
    allowed = CAUSAL.copy()
    allowed[[0, 200, *range(400, 600)]] = False
    expected = reference(q, k, v, bias_of(allowed))
    assert np.isnan(expected[:, 200]).all()
    assert_close(run(biased, q, k, v, bias_of(allowed)), expected)
    assert_close(run(masked, q, k, v, allowed), np.nan_to_num(expected))
    averaged = np.where(np.isnan(expected), v.mean(-2, keepdims=True), expected)
    assert_close(run(biased, q, k, v, bias_of(allowed, LOWEST)), averaged)


@pytest.mark.parametrize("penalty", [-1e4, -1e9])
def test_a_penalty_that_a_product_can_outweigh_skips_nothing(penalty):
    q, k, v = np.ones((TOKENS, 16), np.float32), normal(TOKENS, 16), normal(TOKENS, 16)
    k[-1] = -penalty
    assert_close(run(biased, q, k, v, bias_of(CAUSAL, penalty)), np.tile(v[-1], (TOKENS, 1)))


def test_a_nan_in_the_mask_is_not_skipped():
    q, k, v = (normal(TOKENS, 16) for _ in range(3))
    bias = bias_of(CAUSAL)
    bias[3, -1] = np.nan
    assert_close(run(biased, q, k, v, bias), reference(q, k, v, bias))


def weights_kept(xp, scores, bias, v):
    weights = softmax(xp, scores + bias)
    return weights @ v, weights


def smoothed_weights(xp, scores, bias, v):
    return ((softmax(xp, scores + bias) + 0.01) @ v,)


def mask_negated(xp, scores, bias, v):
    return (softmax(xp, (scores + bias) * -1) @ v,)


def peak_of_unmasked_scores(xp, scores, bias, v):
    return (xp.exp(scores + bias - xp.max(scores, axis=-1, keepdims=True)) @ v,)


def least_weight_too(xp, scores, bias, v):
    weights = softmax(xp, scores + bias)
    return ((weights * (1 + xp.min(weights, axis=-1, keepdims=True))) @ v,)


def mask_that_the_product_lifts(xp, scores, bias, v):
    return (softmax(xp, xp.where(scores > 1, scores, scores + bias)) @ v,)


def unmasked_sum_too(xp, scores, bias, v):
    return ((softmax(xp, scores + bias) * xp.mean(scores, axis=-1, keepdims=True)) @ v,)


@pytest.mark.parametrize(
    "function",
    [
        weights_kept,
        smoothed_weights,
        mask_negated,
        peak_of_unmasked_scores,
        least_weight_too,
        mask_that_the_product_lifts,
        unmasked_sum_too,
    ],
)
def test_masked_keys_that_affect_a_result_are_computed(function):
    # Whole numbers, so that a comparison comes out the same in any precision.
    q, k = (GENERATOR.integers(-1, 2, (TOKENS, 16)).astype(np.float32) for _ in range(2))
    arrays = q, k, bias_of(CAUSAL, LOWEST), normal(TOKENS, 16)

    def apply(xp, q, k, bias, v):
        return function(xp, q @ k.T / 4, bias, v)

    results = apply(lt, *map(lt.asarray, arrays))
    lt.eval(*results)
    for result, expected in zip(results, apply(np, *map(np.float64, arrays)), strict=True):
        np.testing.assert_allclose(np.asarray(result), expected, atol=1e-4)


def test_a_mask_may_look_up_each_rows_length():
    def attend(q, k, v, lengths, indices):
        seen = lt.arange(TOKENS) < lengths[indices][:, None]
        return softmax(lt, lt.where(seen, q @ k.mT / 4, -np.inf)) @ v

    q, k, v = (normal(TOKENS, 16) for _ in range(3))
    lengths, indices = np.array([5, 300]), np.arange(TOKENS) % 2
    expected = reference(q, k, v, bias_of(np.arange(TOKENS) < lengths[indices][:, None]))
    assert_close(run(attend, q, k, with_nan_at(v, -1), lengths, indices), expected)
    indices[400] = 2
    with pytest.raises(IndexError):
        run(attend, q, k, v, lengths, indices)


def test_a_bad_index_at_a_masked_key_is_still_reported():
    def attend(q, k, v, table, indices):
        return (softmax(lt, lt.where(distances() >= 0, q @ k.mT, -np.inf)) * table[indices]) @ v

    indices = np.zeros((TOKENS, TOKENS), np.int64)
    indices[0, -1] = 9
    with pytest.raises(IndexError):
        run(attend, *[normal(TOKENS, 16)] * 3, normal(4), indices)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float16", 1e-2)])
def test_other_dtypes_skip_too(dtype, tolerance):
    def attend(q, k, v):
        return nn.softmax(lt.where(distances() >= 0, q @ k.mT / 4, -np.inf), axis=-1) @ v

    q, k, v = (normal(TOKENS, 16).astype(dtype) for _ in range(3))
    expected = reference(q, k, v, bias_of(CAUSAL))[:-REACH]
    np.testing.assert_allclose(
        run(attend, q, k, with_nan_at(v, -1))[:-REACH], expected, atol=tolerance
    )


def scores_used_again(xp, scores, v):
    return ((softmax(xp, scores) - 1e-3 * scores) @ v,)


def scores_kept(xp, scores, v):
    return softmax(xp, scores) @ v, scores


def scores_as_a_factor(xp, scores, v):
    peaks = xp.max(scores, axis=-1, keepdims=True)
    return (scores @ v / xp.sum(xp.exp(scores - peaks), axis=-1, keepdims=True) / 100,)


def weights_alone(xp, scores, v):
    return (softmax(xp, scores) @ v,)


@pytest.mark.parametrize(
    "function", [weights_alone, scores_used_again, scores_kept, scores_as_a_factor]
)
def test_a_bias_larger_than_the_cache_reaches_every_use_of_the_scores(function):
    arrays = normal(2, 700, 16), normal(2, 1100, 16), normal(2, 700, 1100), normal(2, 1100, 16)

    def apply(xp, q, k, bias, v):
        return function(xp, q @ k.mT / 4 + bias, v)

    results = apply(lt, *map(lt.asarray, arrays))
    lt.eval(*results)
    for result, expected in zip(results, apply(np, *map(np.float64, arrays)), strict=True):
        assert_close(np.asarray(result), expected)


def test_short_sequences_take_no_extra_launch(counters):
    run(flag, *[normal(12, 127, 16)] * 3)
    assert counters("KernelLaunches") == 1


def test_skipping_does_not_depend_on_the_number_of_threads(run_python):
    script = """
        import hashlib, numpy as np, lazytensor as lt

        x = lt.asarray(np.random.default_rng(0).standard_normal((3, 1500, 16), np.float32))
        window = abs(lt.arange(1500)[:, None] - lt.arange(1500)) < 400
        result = lt.nn.scaled_dot_product_attention(x, x, x, mask=window)
        print(hashlib.sha256(np.asarray(result)).hexdigest())
    """
    assert len({run_python(script, LT_NUM_THREADS=threads).stdout for threads in "125"}) == 1


def subnormal_case():
    """The second key's weight is exp(-95), and only it has a value."""
    q, k, v = np.ones((40, 8), np.float32), *np.zeros((2, 40, 8), np.float32)
    bias = np.full(40, -200, np.float32)
    bias[:3], v[1, 0], v[2, 1] = (0, -95, -86), 1e30, 1e30
    return q, k, v, bias


def test_weights_that_are_only_summed_are_never_subnormal():
    result = run(lambda q, k, v, bias: softmax(lt, q @ k.mT + bias) @ v, *subnormal_case())
    np.testing.assert_allclose(result[:, 1], np.exp(-86.0) * 1e30, rtol=1e-6)
    if lt.Device().name == "cpu":
        assert not result[:, 0].any()


def test_weights_that_can_be_seen_keep_their_subnormals():
    q, k, v, bias = map(lt.asarray, subnormal_case())
    weights = softmax(lt, q @ k.mT + bias)
    lt.eval(weights, weights @ v)
    np.testing.assert_allclose(np.asarray(weights)[:, 1], np.exp(-95.0), rtol=1e-3)
    roots = lt.sqrt(softmax(lt, q @ k.mT + bias)) @ v
    np.testing.assert_allclose(np.asarray(roots)[:, 0], np.exp(-47.5) * 1e30, rtol=1e-3)
