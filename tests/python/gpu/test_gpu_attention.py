"""Attention on a GPU stores no scores. No extent is a multiple of a tile."""

import os

import numpy as np
import pytest
import torch
from on_gpu import kernels_of, upload
from torch.nn.functional import scaled_dot_product_attention as torch_attention

import lazytensor as lt
from lazytensor import nn

LOWEST = float(np.finfo(np.float32).min)
FORMS = 400 if os.environ.get("LT_TEST_EXHAUSTIVE") == "1" else 12


def normal(*shapes, dtype=np.float32):
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape).astype(dtype) for shape in shapes]


def softmax(xp, x):
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def reference(q, k, v, bias=0.0):
    q, k, v = map(np.float64, (q, k, v))
    with np.errstate(invalid="ignore"):
        return softmax(np, q @ k.mT / np.sqrt(q.shape[-1]) + bias) @ v


def bias_of(allowed, masked=-np.inf):
    return np.where(allowed, 0, masked).astype(np.float32)


def biased(q, k, v, bias):
    return softmax(lt, q @ k.mT / q.shape[-1] ** 0.5 + bias) @ v


def check(result, expected, kernels, atol=2e-5):
    assert kernels_of(result).count("attention") == 1
    assert set(kernels_of(result)) == set(kernels.split())
    np.testing.assert_allclose(np.asarray(result), expected, atol=atol)


@pytest.mark.parametrize(
    ("dtype", "atol"), [(np.float32, 2e-5), (np.float64, 1e-13), (np.float16, 2e-3)]
)
def test_the_forward_pass_is_one_launch(dtype, atol):
    arrays = normal((2, 70, 20), (2, 150, 20), (2, 150, 9), dtype=dtype)
    result = nn.scaled_dot_product_attention(*map(upload, arrays))
    check(result, reference(*arrays), "attention", atol)


@pytest.mark.parametrize("features", [70, 130])
def test_wide_heads_with_keys_that_are_dense_along_the_tokens(features):
    q, k, v = normal((20, 70), (70, 67), (features, 67))
    result = softmax(lt, upload(q) @ upload(k) / 70**0.5) @ upload(v).T
    check(result, reference(q, k.T, v.T), "attention")


def test_scores_that_grow_from_tile_to_tile_do_not_overflow():
    q, k, v = normal((20, 4), (200, 4), (200, 4))
    k *= np.geomspace(1, 1e30, 200, dtype=np.float32)[:, None]
    result = nn.scaled_dot_product_attention(*map(upload, (q, k, v)), scale=0.3)
    check(result, reference(q * 0.6, k, v), "attention")


def test_infinite_scores_give_what_the_separate_steps_do():
    q, k, v = normal((20, 4), (140, 4), (140, 4))
    bias = np.zeros((20, 140), np.float32)
    bias[1, 3] = bias[2, 130] = bias[3, ::50] = np.inf
    bias[4], bias[5, :70], bias[6, 100] = -np.inf, -np.inf, np.nan
    operands = list(map(upload, (q, k, v, bias)))
    check(biased(*operands), reference(q, k, v, bias), "reduce attention")
    totals = lt.logsumexp(operands[0] @ operands[1].T + operands[3], axis=-1)
    expected = torch.logsumexp(torch.tensor(q @ k.T + bias), -1)
    check(totals, expected, "reduce attention elementwise")


@pytest.mark.parametrize("form", ["flag", "bool", "lowest"])
def test_masked_tiles_are_skipped(form):
    """A NaN in a key's value shows whether a row computed it."""
    q, k, v = normal(*[(2, 261, 4)] * 3)
    allowed = np.tri(261, dtype=bool)
    expected = reference(q, k, v, bias_of(allowed))
    v[:, 256] = expected[:, 256:] = np.nan
    q, k, v = map(upload, (q, k, v))
    if form == "lowest":
        result = biased(q, k, v, upload(bias_of(allowed, LOWEST)))
    else:
        options = {"causal": True} if form == "flag" else {"mask": upload(allowed)}
        result = nn.scaled_dot_product_attention(q, k, v, **options)
    check(result, expected, "reduce attention")


def test_rows_with_no_live_key_are_as_if_nothing_were_skipped():
    arrays = normal((140, 4), (270, 4), (270, 4))
    allowed = np.tri(140, 270, dtype=bool)[:, ::-1].copy()
    allowed[[0, *range(128, 140)]] = False
    expected = reference(*arrays, bias_of(allowed))
    averaged = np.where(np.isnan(expected), arrays[2].mean(0), expected)
    q, k, v = map(upload, arrays)
    infinite, lowest = upload(bias_of(allowed)), upload(bias_of(allowed, LOWEST))
    check(biased(q, k, v, infinite), expected, "reduce attention")
    check(biased(q, k, v, lowest), averaged, "reduce attention")
    masked = nn.scaled_dot_product_attention(q, k, v, mask=upload(allowed))
    check(masked, np.nan_to_num(expected), "reduce attention")


@pytest.mark.parametrize(("causal", "key_heads"), [(False, 2), (True, 1)])
def test_gradients_match_pytorch_in_memory_linear_in_the_tokens(causal, key_heads, peak_of):
    tokens = 600
    *arrays, weight = normal(*[(1, heads, tokens, 6) for heads in (2, key_heads, key_heads, 2)])
    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in arrays]
    torch_attention(*inputs, is_causal=causal, enable_gqa=True).backward(torch.tensor(weight))

    def loss(q, k, v):
        return lt.sum(nn.scaled_dot_product_attention(q, k, v, causal=causal) * on_device)

    on_device, gradients = upload(weight), []
    operands = list(map(upload, arrays))

    def step():
        gradients.extend(lt.grad(loss, argnums=(0, 1, 2))(*operands))
        lt.eval(*gradients)

    assert peak_of(step) < 4 * tokens**2 / 2
    for gradient, x in zip(gradients, inputs, strict=True):
        np.testing.assert_allclose(np.asarray(gradient), x.grad, atol=2e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gradients_of_wide_heads_in_a_run_of_their_own(dtype):
    *arrays, weight = normal((2, 20, 70), (2, 70, 70), (2, 70, 100), (2, 20, 100), dtype=dtype)
    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in arrays]
    torch_attention(*inputs).backward(torch.tensor(weight))
    result, pull = lt.vjp(nn.scaled_dot_product_attention, *map(upload, arrays))
    lt.eval(result)
    gradients = pull(upload(weight))
    assert kernels_of(*gradients).count("attention") == 3
    lt.eval(*gradients)
    for gradient, x in zip(gradients, inputs, strict=True):
        np.testing.assert_allclose(np.asarray(gradient), x.grad, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("count", [10, 100])
def test_a_prompt_sees_nothing_past_its_count_in_a_cache(count):
    """With 10 keys, the first rows see none."""
    q, k, v = normal((4, 20, 6), (2, 300, 6), (2, 300, 6))
    seen = np.arange(300) < count - np.arange(20)[::-1, None]
    expected = np.nan_to_num(reference(q, k.repeat(2, 0), v.repeat(2, 0), bias_of(seen)))
    k[:, count:] = v[:, count - 1 :] = expected[:, -1] = np.nan
    result = nn.cached_attention(*map(upload, (q, k, v, np.asarray(count))))
    assert kernels_of(result)[-2:] == ["reduce", "attention"]  # the first is for skipping
    np.testing.assert_allclose(np.asarray(result), expected, atol=2e-5)


def test_a_count_past_the_capacity_is_an_index_error():
    operands = map(upload, (*normal((20, 6), (300, 6), (300, 6)), np.asarray(301)))
    with pytest.raises(IndexError, match="301"):
        np.asarray(nn.cached_attention(*operands))


def test_weights_that_are_wanted_are_stored():
    q, k, v = normal((20, 4), (70, 4), (70, 4))
    weights = softmax(lt, upload(q) @ upload(k).T / 2)
    result = weights @ upload(v)
    assert "attention" not in kernels_of(weights, result)
    np.testing.assert_allclose(np.asarray(result), reference(q, k, v), atol=2e-5)


def rows(xp, reduce, x):
    return getattr(xp, reduce)(x, axis=-1, keepdims=True)


STEPS = [
    lambda xp, s, o: softmax(xp, s),
    lambda xp, s, o: xp.exp(s - rows(xp, "max", s)),
    lambda xp, s, o: xp.exp(s - rows(xp, "max", s) + 1) * o["bias"],
    lambda xp, s, o: s + o["bias"],
    lambda xp, s, o: xp.where(o["mask"], s, 0.0),
    lambda xp, s, o: softmax(xp, xp.where(o["mask"], s, -np.inf)),
    lambda xp, s, o: s * o["row"],
    lambda xp, s, o: s / (1 + rows(xp, "sum", xp.abs(s))),
    lambda xp, s, o: s - rows(xp, "min", s),
    lambda xp, s, o: xp.tanh(s),
    lambda xp, s, o: s * xp.tanh(o["u"] @ o["v"].mT),
]
ENDINGS = [
    lambda xp, s, o: s @ o["v"],
    lambda xp, s, o: o["u"] + s @ o["v"] * rows(xp, "max", s),
    lambda xp, s, o: s.mT @ o["u"],
    lambda xp, s, o: s.mT @ xp.ones_like(o["u"]),
    lambda xp, s, o: s @ xp.sum(o["v"], axis=-1, keepdims=True),
    lambda xp, s, o: o["row"] + rows(xp, "sum", s),
    lambda xp, s, o: rows(xp, "max", s) * o["u"],
]


@pytest.mark.parametrize("seed", range(FORMS))
def test_random_chains_match_numpy(seed):
    draw = np.random.default_rng(seed)
    heads, m, n = draw.integers(1, 3), draw.integers(16, 80), draw.choice([17, 64, 90, 260])
    depth, features = draw.choice([2, 3, 18], 2)
    shapes = {"q": (heads, m, depth), "k": (heads, n, depth), "v": (heads, n, features)}
    shapes |= {"u": (heads, m, features), "bias": (m, n), "row": (heads, m, 1)}
    arrays = dict(zip(shapes, normal(*shapes.values()), strict=True))
    arrays["mask"] = np.tri(m, n, draw.integers(0, 70), dtype=bool)
    steps = draw.choice(STEPS, draw.integers(1, 4))
    endings = draw.choice(ENDINGS, draw.integers(1, 3), replace=False)

    def apply(xp, operands):
        scores = operands["q"] @ operands["k"].mT / 4
        for step in steps:
            scores = step(xp, scores, operands)
        return [ending(xp, scores, operands) for ending in endings]

    results = apply(lt, {name: upload(x) for name, x in arrays.items()})
    lt.eval(*results)
    wide = {name: x if name == "mask" else np.float64(x) for name, x in arrays.items()}
    for result, expected in zip(results, apply(np, wide), strict=True):
        np.testing.assert_allclose(np.asarray(result), expected, atol=1e-4 * abs(expected).max())
