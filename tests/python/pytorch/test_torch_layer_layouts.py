"""Layers between convolutions, which must leave the channels last."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import lazytensor as lt

CHANNELS = 40


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def warp(x):
    return functional.grid_sample(x, x[:, :2].permute(0, 2, 3, 1).tanh(), align_corners=False)


def attend(x):
    heads = x.reshape(len(x), 4, CHANNELS // 4, -1).mT
    return ((heads @ heads.mT).softmax(-1) @ heads).mT.reshape(x.shape)


def attend_in_windows(x):
    batch, _, height, width = x.shape
    windows = x.reshape(batch, CHANNELS, 3, height // 3, 2, width // 2).permute(0, 2, 4, 1, 3, 5)
    attended = attend(windows.flatten(0, 2)).reshape(windows.shape)
    return attended.permute(0, 3, 1, 4, 2, 5).reshape(x.shape)


LAYERS = {
    "window_attention": Function(attend_in_windows),
    "nearest": nn.Upsample(scale_factor=2),
    "bilinear": nn.Upsample(size=(37, 15), mode="bilinear", align_corners=True),
    "bicubic": nn.Upsample(scale_factor=1.7, mode="bicubic"),
    "antialiased": Function(
        lambda x: functional.interpolate(x, (7, 9), mode="bilinear", antialias=True)
    ),
    "adaptive_pool": nn.AdaptiveAvgPool2d((5, 6)),
    "grid_sample": Function(warp),
    "reflect": nn.Conv2d(CHANNELS, 16, (3, 7), padding=(1, 3), padding_mode="reflect"),
    "replicate": nn.Conv2d(CHANNELS, 16, 5, padding=2, padding_mode="replicate"),
    "group_norm": nn.GroupNorm(8, CHANNELS),
    "instance_norm": Function(lambda x: x + functional.instance_norm(x)),
    "channel_shuffle": nn.ChannelShuffle(2),
    "pixel_shuffle": nn.PixelShuffle(2),
    "pixel_unshuffle": nn.PixelUnshuffle(2),
    "large_max_pool": nn.MaxPool2d((9, 5), (1, 2), (4, 1), dilation=(1, 2), ceil_mode=True),
    "large_mean_pool": nn.AvgPool2d(7, 1, 3, count_include_pad=False),
    "twice_the_channels": nn.Conv2d(CHANNELS, 2 * CHANNELS, 3, padding=1, groups=CHANNELS),
    "thrice_the_channels": nn.Conv2d(CHANNELS, 3 * CHANNELS, 5, 2, 2, groups=CHANNELS),
    "depthwise_transposed": nn.ConvTranspose2d(CHANNELS, CHANNELS, 4, 2, 1, groups=CHANNELS),
    "one_output": nn.Conv2d(CHANNELS, 1, 3, padding=1),
}


@pytest.fixture(params=LAYERS)
def network(request):
    """A model, its input, and a copy in float64."""
    torch.manual_seed(0)
    x, layer = torch.randn(2, 16, 24, 22), copy.deepcopy(LAYERS[request.param])
    model = nn.Sequential(nn.Conv2d(16, CHANNELS, 1), layer)
    model.append(nn.Conv2d(model(x).shape[1], 16, 3, padding=1))
    model.extend([nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 4, 1)])
    return model, x, copy.deepcopy(model).double()


def assert_near(actual, expected):
    assert_close(actual.cpu().double(), expected, rtol=0, atol=1e-4 * expected.abs().max().item())


@torch.no_grad()
def test_no_feature_map_is_transposed(network, tmp_path):
    model, x, reference = network
    model.to("lt")
    with lt.debug.settings(LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="fusions"):
        assert_near(model(x.to("lt")), reference(x.double()))
    if lt.Device().name == "cpu":
        fusions = "".join(path.read_text() for path in tmp_path.glob("*.fusions"))
        planes = f"{24 * 22}*i"
        lines = [line for line in fusions.splitlines() if f" {planes}" in line]
        assert len(lines) == 1, "only the first layer reads a row-major image"


@torch.no_grad()
def test_attention_in_windows_transposes_nothing():
    model = nn.Sequential(nn.Conv2d(16, CHANNELS, 1), Function(attend_in_windows))
    model.extend([nn.Conv2d(CHANNELS, 16, 3), nn.AdaptiveAvgPool2d(1)])
    x = torch.randn(2, 16, 24, 22)
    expected = copy.deepcopy(model).double()(x.double())
    model.to("lt")
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        assert_near(model(x.to("lt")), expected)
    report = lt.debug.kernel_report()
    assert "softmax" in report
    assert lt.Device().name != "cpu" or "transpose_" not in report


def test_gradients(network):
    model, x, reference = network
    model.to("lt")(x.to("lt")).square().sum().backward()
    reference(x.double()).square().sum().backward()
    for ours, expected in zip(model.parameters(), reference.parameters(), strict=True):
        assert_near(ours.grad, expected.grad)
