"""Attention from PyTorch skips masked keys, whose values are NaN here to show it."""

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
    v[..., -1, :] = torch.nan
    if way == "compiled":
        result = torch.compile(attend, backend="lazytensor")(q, k, v)
    else:
        result = attend(*(x.to("lt").requires_grad_(way == "training") for x in (q, k, v))).cpu()
    assert_close(result[..., :CHECKED_ROWS, :], expected[..., :CHECKED_ROWS, :])


def test_the_gradient_follows_a_forward_pass_that_skipped():
    inputs, grads = torch.randn(3, 1, 2, TOKENS, 16), []
    for device in ["cpu", "lt"]:
        x = inputs.to(device, copy=True).requires_grad_()
        flag(*x).square().sum().backward()
        grads.append(x.grad)
    assert_close(*grads, check_device=False, atol=1e-4, rtol=1e-4)
