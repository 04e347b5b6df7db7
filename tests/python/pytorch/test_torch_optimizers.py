"""Optimisers on the "lt" device, against the CPU's."""

import pytest
import torch
from torch import optim
from torch.testing import assert_close

from lazytensor import metrics

SHAPES = [(33, 70), (5,), (), (0, 3), (2, 3, 4, 5)]
SETTINGS = [
    (optim.Adam, {}),
    (optim.Adam, {"weight_decay": 0.1, "amsgrad": True, "betas": (0.0, 0.5)}),
    (optim.AdamW, {"maximize": True}),
    (optim.AdamW, {"lr": torch.tensor(0.1)}),
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "maximize": True}),
    (optim.Adagrad, {"lr_decay": 0.1, "weight_decay": 0.1}),
]


def make_parameters(device, dtype=torch.float32):
    torch.manual_seed(0)
    parameters = [torch.randn(shape).to(device, dtype) for shape in SHAPES]
    return [p.requires_grad_() for p in [*parameters, torch.randn(6, 7).to(device, dtype).T]]


def take_step(optimiser, parameters):
    for p in parameters:
        p.grad = torch.empty_like(p).copy_(torch.randn(p.shape))
    optimiser.step()
    torch.lt.synchronize()


@pytest.mark.parametrize("variant", ["fused", "foreach"])
@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
def test_steps_match_the_cpu_and_compile_only_at_first(kind, settings, variant):
    if variant == "foreach" and "lr" in settings:
        settings = {**settings, "lr": settings["lr"].item()}
    results = {}
    for device, choice in ("cpu", {}), ("lt", {variant: True}):
        parameters = make_parameters(device)
        optimiser = kind(parameters, **{"lr": 0.05, **settings, **choice})
        for count in range(6):
            if count == 3:
                metrics.clear_all()
            take_step(optimiser, parameters)
            optimiser.param_groups[0]["lr"] = optimiser.param_groups[0]["lr"] * 0.9
        results[device] = parameters
    assert not metrics.executed_fallback_ops()
    assert not metrics.counter_value("UncachedCompile")
    assert_close(results["lt"], results["cpu"], check_device=False)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_fused_adam_keeps_the_precision_of_other_dtypes(dtype):
    results = []
    for device in "lt", "cpu":
        results.append(make_parameters(device, dtype))
        optimiser = optim.AdamW(results[-1], lr=0.05, fused=True)
        for _ in range(3):
            take_step(optimiser, results[-1])
    assert_close(*results, check_device=False)


@pytest.mark.parametrize("fused", [False, True])
def test_the_gradient_scaler_unscales_and_skips_an_overflow(fused):
    results = []
    for device in "lt", "cpu":
        x = torch.ones(5).to(device).requires_grad_()
        optimiser = optim.Adam([x], lr=0.1, eps=1.0, fused=fused)
        scaler = torch.amp.GradScaler(device, init_scale=64.0, growth_interval=2)
        for factor in 1.0, torch.inf, 2.0, 3.0, 4.0:
            optimiser.zero_grad()
            scaler.scale((x * x * factor).sum()).backward()
            scaler.step(optimiser)
            scaler.update()
        results.append((x, x.grad, scaler.get_scale()))
    assert_close(*results, check_device=False)
