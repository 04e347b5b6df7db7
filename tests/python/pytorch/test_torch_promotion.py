"""Operands are promoted, and 16-bit floats rounded, where PyTorch's CPU does it."""

import pytest
import torch
from torch import bfloat16, float16, uint8
from torch import tensor as t
from torch.nn import functional as F
from torch.testing import assert_close

from lazytensor import metrics

PROGRAMS = {
    "uint8 over its sum": lambda: (x := t([200, 56], dtype=uint8)) / x.sum(),
    "angle with a 0-d integer": lambda: torch.atan2(t([200], dtype=uint8), t(300)),
    "half times a 0-d scale": lambda: t([2**-8], dtype=float16) * t(65536.0),
    "half over a number": lambda: t([256], dtype=float16) / 65536,
    "a number wraps": lambda: t([200], dtype=uint8) + 300,
    "a compared number wraps": lambda: t([200], dtype=uint8) == -56,
    "a compared number rounds": lambda: t([0.1], dtype=bfloat16) > 0.1,
    "a compared number overflows": lambda: t([1], dtype=float16) > -1e9,
    "alpha": lambda: t([-60000], dtype=float16).add(t([30000], dtype=float16), alpha=4),
    "addcdiv": lambda: (
        t([0.0]).half().addcdiv_(t([2**-13]).half(), t([2**-10]).half(), value=2**-13)
    ),
    "addcmul": lambda: t([0.0]).half().addcmul(t([300.0]).half(), t([300.0]).half(), value=0.5),
    "where": lambda: torch.where(t([True, False]), t([1], dtype=uint8), t(300)),
    "complex with a 0-d double": lambda: t([1j]) * t(2.0, dtype=torch.float64),
    "integer to a negative base": lambda: (-2) ** t([3], dtype=torch.int8),
    "scatter_add": lambda: (x := torch.ones(1000, dtype=bfloat16))[:1].scatter_add(
        0, x.long() * 0, x
    ),
    "std": lambda: t([1e20, -1e20, 3e20]).std(),
    "grid_sample": lambda: F.grid_sample(
        t([[[[torch.nan, 1], [2, 3]]]]), t([[[[5.0, 5], [0.5, 0.5]]]]), align_corners=False
    ),
    "nearest": lambda: F.interpolate(t([[[[0.0, 1, 2]]]]), scale_factor=2.05),
}


def on(device, program):
    with torch.device(device):
        return program().cpu()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_corner_of_arithmetic_is_the_cpus(name, counters):
    assert_close(
        on("lt", PROGRAMS[name]), on("cpu", PROGRAMS[name]), rtol=1e-6, atol=0, equal_nan=True
    )
    assert not metrics.executed_fallback_ops()


@pytest.mark.parametrize("default", [torch.float64, bfloat16])
def test_integers_become_the_default_dtype(default):
    def function(x):
        return x / 1, x * 0.5, x.sqrt(), x.logsumexp(0)

    x = t([2**24 + 1])
    torch.set_default_dtype(default)
    try:
        assert_close(function(x.to("lt")), function(x), check_device=False)
        assert_close(torch.compile(function, backend="lazytensor")(x), function(x))
    finally:
        torch.set_default_dtype(torch.float32)


def test_adam_moves_a_half_weight():
    def trained():
        weight = torch.zeros(1, dtype=float16, requires_grad=True)
        optimizer = torch.optim.Adam([weight], lr=1e-5, eps=1e-4)
        for _ in range(3):
            weight.grad = torch.full_like(weight, 0.002)
            optimizer.step()
        return weight.detach()

    assert on("lt", trained) == on("cpu", trained) < 0


@torch.no_grad()
def test_half_attention_scales_before_it_multiplies():
    layer = torch.nn.MultiheadAttention(128, 2, batch_first=True).half().eval()
    layer.in_proj_weight.copy_(torch.eye(128).repeat(3, 1))
    x = torch.full((1, 2, 128), 40, dtype=float16, device="lt")
    assert layer.to("lt")(x, x, x)[1].tolist() == [[[0.5, 0.5], [0.5, 0.5]]]
