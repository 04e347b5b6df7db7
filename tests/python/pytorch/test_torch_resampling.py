"""Filtered resizing, and an image's windows, with their gradients, against the CPU's."""

import random

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import lazytensor as lt


def check(function, x):
    results = []
    for device in ("lt", "cpu"):
        leaf = x.to(device, copy=True).requires_grad_()
        y = function(leaf)
        seed = torch.arange(y.numel()).cos().view(y.shape).to(y)
        results.append((y, *torch.autograd.grad(y, leaf, seed)))
    assert_close(*results, rtol=1e-4, atol=1e-4, check_device=False)
    assert not lt.metrics.executed_fallback_ops()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("mode", "antialias"), [("bicubic", False), ("bicubic", True), ("bilinear", True)]
)
def test_resizing(mode, antialias, seed, counters):
    draw = random.Random(seed)
    x = torch.randn(2, 3, *draw.choices([1, 4, 9, 37], k=2))
    options = {"mode": mode, "antialias": antialias, "align_corners": seed % 3 == 0}
    if seed % 2:
        options["size"] = draw.choices([1, 2, 9, 16, 50], k=2)
    else:
        options["scale_factor"] = [draw.choice([1.0, 1.7, 2.0, 3 / n]) for n in x.shape[2:]]
    check(lambda x: functional.interpolate(x, **options), x)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("mode", "axes"), [("bicubic", 2), ("trilinear", 3)])
@pytest.mark.parametrize(
    "options",
    [
        lambda x: {"size": x.size(2) + 3, "align_corners": True},
        lambda x: {"scale_factor": 1.7},
        lambda x: {"scale_factor": [2, 0.6, 1.3][: x.ndim - 2], "recompute_scale_factor": True},
    ],
)
def test_compiled_resizing_is_not_made_of_gathers(options, mode, axes, dynamic, counters):
    def resize(x):
        return functional.interpolate(x, mode=mode, **options(x))

    compiled = torch.compile(resize, backend="lazytensor", dynamic=dynamic, fullgraph=True)
    for side in 5, 8:
        x = torch.randn(2, *(side + axis for axis in range(axes)), 3).movedim(-1, 1)
        counters.reset()
        with torch.no_grad():
            assert_close(compiled(x), resize(x), rtol=1e-4, atol=1e-4, check_stride=True)
        assert not counters("lt::index")
        actual, expected = (function(x.requires_grad_()) for function in (compiled, resize))
        seed = torch.randn_like(expected)
        results = [(y, torch.autograd.grad(y, x, seed)) for y in (actual, expected)]
        assert_close(*results, rtol=1e-4, atol=1e-4)
        assert dynamic or not counters("lt::index")
        assert counters("KernelLaunches")
        assert not lt.metrics.executed_fallback_ops()


@pytest.mark.parametrize("mode", ["bicubic", "bilinear"])
def test_a_nan_stays_within_the_antialiasing_kernel(mode):
    x = torch.randn(1, 1, 40, 40)
    x[..., -1, -1] = torch.nan
    ours, expected = (
        functional.interpolate(x.to(device), (13, 9), mode=mode, antialias=True)
        for device in ("lt", "cpu")
    )
    assert_close(ours.cpu(), expected, equal_nan=True)


@pytest.mark.parametrize("seed", range(16))
def test_unfold_and_fold(seed, counters):
    draw = random.Random(seed)
    ranges = {"kernel_size": [1, 2, 3, 10], "dilation": [1, 1, 2], "padding": [0, 1, 4]}
    options = {name: draw.choices(values, k=2) for name, values in ranges.items()}
    options["stride"] = draw.choices([1, 2, 3, 12], k=2)
    x = torch.randn(*[2] * (seed % 2), 3, 21, 19)
    check(lambda x: functional.unfold(x, **options), x)
    columns = torch.randn_like(functional.unfold(x, **options))
    check(lambda columns: functional.fold(columns, (21, 19), **options), columns)


def test_frames_that_overlap_by_three_quarters_are_added_without_a_scatter(tmp_path):
    window = torch.hann_window(64)
    spectrum = torch.stft(torch.randn(2, 800), 64, 16, window=window, return_complex=True)
    with lt.debug.settings(LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="fusions"):
        signal = torch.istft(spectrum.to("lt"), 64, 16, window=window.to("lt")).cpu()
    assert_close(signal, torch.istft(spectrum, 64, 16, window=window))
    fusions = "".join(path.read_text() for path in tmp_path.glob("*.fusions"))
    assert "\nmap" in fusions
    assert "\nscatter" not in fusions


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_a_transposed_image_is_stored_once_for_all_its_taps(mode, counters):
    x = torch.randn(1, 40, 40, 32)
    image = x.to("lt").permute(0, 3, 2, 1)
    counters.reset()
    result = functional.interpolate(image, (40, 4), mode=mode).cpu()
    assert_close(result, functional.interpolate(x.permute(0, 3, 2, 1), (40, 4), mode=mode))
    assert counters("WrittenBytes") < 1.5 * x.nbytes
