"""Attention from PyTorch: it skips masked keys, and its gradient stores no scores."""

from itertools import product

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

TOKENS = 600
CHECKED_ROWS = 200


def causal(x):
    positions = torch.arange(TOKENS, device=x.device)
    return positions <= positions[:, None]


def flag(q, k, v):
    return scaled_dot_product_attention(q, k, v, is_causal=True)


def bool_mask(q, k, v):
    return scaled_dot_product_attention(q, k, v, causal(q))


def decomposed(q, k, v):
    """PyTorch has no fused op for values of another width."""
    return scaled_dot_product_attention(q, k, v[..., :8], is_causal=True)


def lowest_float(q, k, v):
    bias = torch.where(causal(q), 0, torch.finfo(q.dtype).min)
    return (q @ k.mT * 0.25 + bias).softmax(-1) @ v


FORMS = [flag, bool_mask, decomposed, lowest_float]


@pytest.mark.parametrize(
    ("attend", "way"), [*product(FORMS, ["device", "compiled"]), (flag, "training")]
)
def test_causal_attention_skips_later_keys(attend, way):
    q, k, v = torch.randn(3, 2, 3, TOKENS, 16)
    expected = attend(q, k, v)
    v[..., -1, :] = torch.nan  # which spreads to every row that computes the key
    if way == "compiled":
        result = torch.compile(attend, backend="lazytensor")(q, k, v)
    else:
        result = attend(*(x.to("lt").requires_grad_(way == "training") for x in (q, k, v))).cpu()
    assert_close(result[..., :CHECKED_ROWS, :], expected[..., :CHECKED_ROWS, :])


def padding(x):
    return (torch.arange(TOKENS) < torch.tensor([TOKENS, 250])[:, None, None, None]).to(x.device)


def window(x):
    """Its first rows see no key."""
    distance = torch.arange(TOKENS)[:, None] - torch.arange(TOKENS)
    return torch.where((distance > 4) & (distance < 90), -distance / 50, -torch.inf).to(x.device)


MASKS = {
    "none": lambda q: {},
    "causal": lambda q: {"is_causal": True, "scale": 0.4},
    "padding": lambda q: {"attn_mask": padding(q)},
    "window": lambda q: {"attn_mask": window(q)},
}


def make_inputs(queries=TOKENS, key_heads=2, width=16):
    keys = (2, key_heads, TOKENS, width)
    return [torch.randn(shape) for shape in [(2, 4, queries, width), keys, keys]]


def result_and_grads(attend, inputs, way="cpu"):
    inputs = [x.to("lt" if way == "device" else "cpu", copy=True).requires_grad_() for x in inputs]
    result = (torch.compile(attend, backend="lazytensor") if way == "compiled" else attend)(*inputs)
    return [result, *torch.autograd.grad(result.square().sum(), inputs)]


@pytest.mark.parametrize("way", ["device", "compiled"])
@pytest.mark.parametrize(
    ("mask", "queries", "key_heads"),
    [*product(MASKS, [TOKENS], [2]), ("causal", 333, 4), ("causal", 40, 1), ("padding", 700, 1)],
)
def test_gradients_match_the_cpu(mask, queries, key_heads, way):
    def attend(q, k, v):
        return scaled_dot_product_attention(q, k, v, enable_gqa=True, **MASKS[mask](q))

    inputs = make_inputs(queries, key_heads)
    expected, actual = result_and_grads(attend, inputs), result_and_grads(attend, inputs, way)
    assert_close(actual, expected, check_device=False, atol=1e-4, rtol=1e-4)


def test_the_backward_pass_skips_masked_pairs():
    inputs = make_inputs(key_heads=4)
    expected = result_and_grads(flag, inputs)[1]
    inputs[2][..., -1, :] = torch.nan
    actual = result_and_grads(flag, inputs, "device")[1].cpu()
    rows = slice(CHECKED_ROWS)
    assert_close(actual[:, :, rows], expected[:, :, rows], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("way", ["device", "compiled"])
@pytest.mark.parametrize("tokens", [40, 300])
def test_the_gradient_drops_the_weights_that_the_forward_pass_did(tokens, way):
    """With the identity for values, the result shows which those were."""
    q, k = torch.randn(2, 1, 2, tokens, tokens)
    inputs = [q, k, torch.eye(tokens).expand_as(k)]

    def attend(q, k, v):
        return scaled_dot_product_attention(q, k, v, dropout_p=0.25)

    actual = result_and_grads(attend, inputs, way)
    kept = actual[0].cpu() != 0
    assert abs(kept.float().mean() - 0.75) < 0.04
    assert not torch.equal(kept, result_and_grads(attend, inputs, way)[0].cpu() != 0)
    expected = result_and_grads(
        lambda q, k, v: ((q @ k.mT / tokens**0.5).softmax(-1) * kept / 0.75) @ v, inputs
    )
    assert_close(actual, expected, check_device=False, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("way", ["device", "compiled"])
@pytest.mark.parametrize(
    ("is_causal", "is_padded", "dropout", "key_heads"),
    [(True, False, 0.0, 4), (False, True, 0.0, 4), (True, False, 0.1, 4), (False, True, 0.1, 2)],
)
def test_memory_is_linear_in_the_tokens(is_causal, is_padded, dropout, key_heads, way, peak_of):
    tokens, device = 4096, "lt" if way == "device" else "cpu"
    mask = (torch.arange(tokens) < 4000)[None].to(device) if is_padded else None
    shapes = [(1, heads, tokens, 64) for heads in (4, key_heads, key_heads, 4)]
    *inputs, grad = (torch.randn(shape).to(device).requires_grad_() for shape in shapes)

    def attend(*inputs):
        return scaled_dot_product_attention(*inputs, mask, dropout, is_causal, enable_gqa=True)

    def step():
        result = (attend if way == "device" else compiled)(*inputs)
        result.backward(grad)
        torch.lt.synchronize()

    compiled = torch.compile(attend, backend="lazytensor")
    result_and_three_grads = 4 * grad.nbytes
    allowance = 1.1 if key_heads == 4 else 1.3  # Each head of the query has its own sums at first.
    assert peak_of(step) <= allowance * result_and_three_grads
