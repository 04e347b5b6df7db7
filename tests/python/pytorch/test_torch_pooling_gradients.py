"""Gradients of pooling, padding and resizing, against the CPU's."""

import random

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import lazytensor as lt


def check_gradient(function, shape, spoils=False):
    x = torch.randn(shape)
    grad = torch.randn_like(function(x))
    if spoils:
        grad.view(-1)[grad.numel() // 2] = torch.inf
    lt.metrics.clear_all()
    gradients = []
    for device in ("lt", "cpu"):
        leaf = x.to(device, copy=True).requires_grad_()
        gradients += torch.autograd.grad(function(leaf), leaf, grad.to(device))
    assert_close(gradients[0].cpu(), gradients[1], rtol=1e-4, atol=1e-4)
    assert not lt.metrics.executed_fallback_ops()


@pytest.mark.parametrize("seed", range(24))
def test_average_pooling_of_any_geometry(seed):
    draw = random.Random(seed).randint
    window = [draw(1, 4) for _ in range(draw(1, 3))]
    stride = window if seed % 2 else [draw(1, 3) for _ in window]
    padding = [draw(0, size // 2) * (seed % 4 != 1) for size in window]
    options = window, stride, padding, bool(draw(0, 1)), bool(draw(0, 1))
    pool = getattr(functional, f"avg_pool{len(window)}d")
    check_gradient(
        lambda x: pool(x, *options), [2] * draw(0, 1) + [3, *(draw(4, 9) for _ in window)]
    )


@pytest.mark.parametrize(
    ("shape", "size"),
    [((12, 6), (4, 2)), ((13, 7), (5, 7)), ((3, 5), (7, 2)), ((23,), (4,)), ((5, 4, 9), (2, 3, 4))],
)
def test_adaptive_pooling(shape, size):
    pool = getattr(functional, f"adaptive_avg_pool{len(size)}d")
    check_gradient(lambda x: pool(x, size), (2, 3, *shape))


@pytest.mark.parametrize(
    ("shape", "size"),
    [((12, 6), (4, 2)), ((37, 41), (1, 1)), ((24,), (3,)), ((4, 4, 9), (2, 1, 3))],
)
def test_adaptive_maxima_of_equal_parts(shape, size):
    pool = getattr(functional, f"adaptive_max_pool{len(size)}d")
    check_gradient(lambda x: pool(x, size), (2, 3, *shape))


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize(
    "widths", [(4, 4), (0, 3), (1, 2, 3, 0), (-1, 2, 2, -2), (0, 0, 1, 1), (2, 1, 0, 3, 1, 1)]
)
def test_padding(mode, widths):
    shape = *(2, 3, 6, 7)[: len(widths) // 2 + 1], 5
    check_gradient(lambda x: functional.pad(x, widths, mode), shape)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize(("size", "step"), [(4, 4), (3, 5), (5, 2), (7, 2), (9, 1), (19, 40)])
def test_windows(size, step, axis):
    check_gradient(lambda x: x.unfold(axis, size, step), (19, 3, 22))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "aligned"])
@pytest.mark.parametrize(
    ("shape", "target"),
    [
        ((7, 5), {"scale_factor": 2}),
        ((9, 4), {"size": (4, 11)}),
        ((11,), {"scale_factor": 1.7}),
        ((3, 1, 6), {"size": (1, 4, 6)}),
    ],
)
def test_resizing(mode, shape, target):
    options = {"mode": mode}
    if mode in ("linear", "aligned"):
        name = ["linear", "bilinear", "trilinear"][len(shape) - 1]
        options = {"mode": name, "align_corners": mode == "aligned"}
    check_gradient(lambda x: functional.interpolate(x, **target, **options), (2, 3, *shape))


LAYERS = [
    lambda x: functional.avg_pool1d(x, 4, 2),
    lambda x: functional.adaptive_avg_pool1d(x, x.size(2) // 3 + 1),
    lambda x: functional.interpolate(x, scale_factor=2),
    lambda x: functional.interpolate(x, scale_factor=2, mode="linear"),
]


@pytest.mark.parametrize("layer", LAYERS)
def test_an_infinite_gradient_stays_in_its_window(layer):
    check_gradient(layer, (1, 1, 40), spoils=True)


@pytest.mark.parametrize("layer", LAYERS)
def test_an_empty_batch(layer):
    check_gradient(layer, (0, 2, 40))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_long_signal_takes_linear_memory(layer, peak_of):
    length = 1 << 18
    assert peak_of(lambda: check_gradient(layer, (1, 1, length))) < 100 * length
