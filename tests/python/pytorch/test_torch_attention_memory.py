"""Attention's gradient stores no scores, wherever its operands come from and whoever reads it."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

HEADS, TOKENS, WIDTH = 4, 1280, 32
SCORES_BYTES = 4 * HEADS * TOKENS**2


def attend(q, k, v, **options):
    return scaled_dot_product_attention(q, k, v, is_causal=True, **options)


def turned(x, angles):
    """A rotary embedding."""
    return (
        x * angles.cos()
        + torch.cat([-x[..., WIDTH // 2 :], x[..., : WIDTH // 2]], -1) * angles.sin()
    )


def projected(a, b, c):
    weight = b[0, :3, :WIDTH].reshape(3 * WIDTH, WIDTH) / 6
    q, k, v = (a @ weight.T).chunk(3, -1)
    return attend(turned(q, c.detach()), turned(k, c.detach()), v)


MODELS = {
    "one tensor": lambda a, b, c: attend(a, a, a),
    "keys are values": lambda a, b, c: attend(a, b, b),
    "queries are keys": lambda a, b, c: attend(a, a, b),
    "queries are values": lambda a, b, c: attend(a, b, a),
    "scaled": lambda a, b, c: attend(a * b, a.tanh(), a + c),
    "residual": lambda a, b, c: a + attend(a, a, a),
    "twice": lambda a, b, c: attend(attend(a, a, a), a, a),
    "projected": projected,
    "only queries": lambda a, b, c: attend(a, b.detach(), c.detach()),
    "only keys": lambda a, b, c: attend(a.detach(), b, c.detach()),
    "only values": lambda a, b, c: attend(a.detach(), b.detach(), c),
    "no keys": lambda a, b, c: attend(a, b.detach(), a),
}
LOSSES = {"constant": torch.sum, "computed": lambda x: x.square().sum()}


def make_inputs(device):
    drawn = torch.randn(3, 1, HEADS, TOKENS, WIDTH, generator=torch.Generator().manual_seed(0))
    return [(x / 2).to(device).requires_grad_() for x in drawn]


def grads_of(inputs):
    return [x.grad.cpu() for x in inputs if x.grad is not None]


def check(model, loss, inputs, peak_of, reference=None):
    def step():
        loss(model(*inputs)).backward()
        torch.lt.synchronize()

    assert peak_of(step) < SCORES_BYTES / 2
    expected = make_inputs("cpu")
    loss((reference or model)(*expected)).backward()
    for actual, wanted in zip(grads_of(inputs), grads_of(expected), strict=True):
        assert_close(actual, wanted, rtol=1e-3, atol=1e-5 * wanted.abs().max())


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", MODELS)
def test_shared_and_unwanted_operands(name, loss, peak_of):
    check(MODELS[name], LOSSES[loss], make_inputs("lt"), peak_of)


@pytest.mark.parametrize("name", ["one tensor", "queries are keys", "projected"])
def test_shared_operands_when_compiled(name, peak_of):
    compiled = torch.compile(MODELS[name], backend="lazytensor")
    check(compiled, LOSSES["computed"], make_inputs("cpu"), peak_of, MODELS[name])


@pytest.mark.parametrize("is_shared", [False, True])
def test_dropout_in_one_run_with_the_forward_pass(is_shared, peak_of):
    q, k, v = make_inputs("lt")[:1] * 3 if is_shared else make_inputs("lt")

    def step():
        attend(q, k, v, dropout_p=0.1).square().sum().backward()
        torch.lt.synchronize()

    assert peak_of(step) < SCORES_BYTES / 2


@pytest.mark.parametrize("first", range(3))
def test_gradients_that_are_read_one_by_one(first, peak_of):
    inputs, expected = make_inputs("lt"), make_inputs("cpu")

    def step():
        attend(*inputs).square().sum().backward()
        grads_of(inputs[first:] + inputs[:first])

    assert peak_of(step) < SCORES_BYTES / 2
    attend(*expected).square().sum().backward()
    assert_close(grads_of(inputs), grads_of(expected), rtol=1e-3, atol=1e-5)
