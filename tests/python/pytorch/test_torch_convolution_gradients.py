"""Gradients of convolutional networks, against the CPU's in float64."""

import copy
import random

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import lazytensor as lt


def gradients(model, x, way):
    device, dtype = ("lt" if way == "device" else "cpu"), torch.float32
    if way == "reference":
        dtype = torch.float64
    model, x = copy.deepcopy(model).to(device, dtype), x.to(device, dtype, copy=True)
    run = torch.compile(model, backend="lazytensor") if way == "compiled" else model
    run(x.requires_grad_()).sin().sum().backward()
    torch.lt.synchronize()
    return [tensor.grad.cpu().double() for tensor in (x, *model.parameters())]


def check_gradients(model, x, way="device"):
    """Returns the kinds of kernel that ran."""
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        actual = gradients(model, x, way)
    for ours, expected in zip(actual, gradients(model, x, "reference"), strict=True):
        assert_close(ours, expected, rtol=0, atol=1e-4 * max(expected.abs().max().item(), 1))
    return {line.split()[0].rpartition("_")[0] for line in lt.debug.kernel_report().splitlines()}


def between_two(layer, inputs, outputs):
    """Layers on both sides put the channels last."""
    return nn.Sequential(
        nn.Conv2d(3, inputs, 1), nn.Tanh(), layer, nn.Tanh(), nn.Conv2d(outputs, 4, 1)
    )


@pytest.mark.parametrize(
    ("batch", "inputs", "outputs", "height", "width", "padding"),
    [
        (1, 208, 176, 30, 23, 1),
        (5, 195, 221, 15, 11, 1),
        (11, 96, 96, 38, 41, 0),
        (100, 384, 386, 2, 6, 1),
        (2, 16, 19, 61, 70, 1),
        (3, 40, 530, 7, 7, 1),
    ],
)
def test_the_gradient_of_a_3x3_weight_takes_winograds_method(
    batch, inputs, outputs, height, width, padding
):
    model = between_two(nn.Conv2d(inputs, outputs, 3, padding=padding), inputs, outputs)
    assert "winograd_gradient" in check_gradients(model, torch.randn(batch, 3, height, width))


@pytest.mark.parametrize("way", ["device", "compiled"])
def test_a_network_trains_with_its_channels_last(way):
    def block(*arguments, **options):
        layer = nn.Conv2d(*arguments, bias=False, **options)
        return [layer, nn.BatchNorm2d(layer.out_channels), nn.SiLU()]

    model = nn.Sequential(
        *block(3, 32, 5, 2, 2),
        nn.MaxPool2d(3, 2, 1),
        *block(32, 64, 3, 2, 1),
        *block(64, 64, 3, 1, 1),
        *block(64, 64, 5, 2, 2, groups=64),
        *block(64, 40, 1, 2),
        nn.AdaptiveAvgPool2d(1),
    )
    kinds = check_gradients(model, torch.randn(6, 3, 150, 131), way)
    assert {"winograd", "depthwise"} <= kinds


@pytest.mark.parametrize("seed", range(24))
def test_transposed_convolutions_of_any_geometry(seed):
    draw = random.Random(seed).randint
    rank, groups = draw(1, 3), draw(1, 2)
    size, stride = ([draw(1, most) for _ in range(rank)] for most in (5, 3))
    dilation = [draw(1, 2) if step == 1 or seed % 4 == 0 else 1 for step in stride]
    x, weight = torch.randn(2, 4, *(draw(6, 8) for _ in size)), torch.randn(4, 3, *size)
    options = stride, [draw(0, 2) for _ in size], [draw(0, s - 1) for s in stride], groups, dilation
    convolve = getattr(functional, f"conv_transpose{rank}d")
    expected = convolve(x.double(), weight.double(), None, *options).float()
    actual = convolve(x.to("lt"), weight.to("lt"), None, *options)
    assert_close(actual.cpu(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("way", ["device", "compiled"])
@pytest.mark.parametrize("groups", [1, 16], ids=["dense", "depthwise"])
def test_a_layer_with_a_norm_stores_two_feature_maps_in_each_direction(way, groups, counters):
    x = torch.randn(4, 3, 62, 62)
    padded_map_bytes = 4 * 16 * 64 * 64 * 4

    def written(depth):
        layers = [nn.Conv2d(3, 16, 1)]
        for _ in range(depth):
            layers += nn.Conv2d(16, 16, 3, 1, 1, groups=groups), nn.BatchNorm2d(16), nn.ReLU()
        counters.reset()
        gradients(nn.Sequential(*layers), x, way)
        return counters("WrittenBytes")

    assert 3.5 < (written(4) - written(2)) / 2 / padded_map_bytes < 4.1


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(16, 16, (3, 5), (1, 2), (0, 3)),
        nn.Conv2d(16, 16, 3, padding=2, dilation=2, groups=4),
        nn.Conv2d(16, 16, 3, padding=1).requires_grad_(False),
        nn.ConvTranspose2d(16, 16, 3, 2, 1),
    ],
    ids=["uneven", "dilated", "frozen", "transposed"],
)
def test_a_saved_input_with_any_padding_gives_eagers_gradients_at_each_size(layer):
    model = between_two(layer, 16, 16)
    ours = copy.deepcopy(model)
    run = torch.compile(ours, backend="lazytensor")
    for size in (9, 12), (14, 11):
        x = torch.randn(2, 3, *size)
        for function in model, run:
            function(x).sin().sum().backward()
        for actual, expected in zip(ours.parameters(), model.parameters(), strict=True):
            assert_close(actual.grad, expected.grad, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("way", ["device", "compiled"])
@pytest.mark.parametrize("groups", [1, 8, 32, 64])
def test_a_group_norm_keeps_the_channels_last(way, groups):
    norm = nn.GroupNorm(groups, 64)
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    layers = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), norm, nn.SiLU())
    model = between_two(layers, 64, 64)
    assert "winograd_gradient" in check_gradients(model, torch.randn(2, 3, 30, 23), way)
