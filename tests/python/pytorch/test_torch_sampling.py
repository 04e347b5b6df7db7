"""grid_sample, which takes whole pixels of an image that has many channels."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import lazytensor as lt

LEVELS = [(9, 7), (5, 4), (3, 2)]


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "shape"),
    [
        ("bilinear", (2, 19, 6, 5)),
        ("bilinear", (1, 8, 1, 5)),
        ("bilinear", (2, 9, 3, 4, 5)),
        ("nearest", (2, 19, 6, 5)),
        ("nearest", (2, 3, 6, 5)),
        ("bicubic", (2, 19, 6, 5)),
    ],
)
def test_values_inside_and_outside_the_image(mode, shape, padding, counters):
    rank = len(shape) - 2
    image, grid = torch.randn(shape), torch.randn(shape[0], *(3, 7, 2)[:rank], rank)
    expected = functional.grid_sample(image.double(), grid.double(), mode, padding, False)
    result = functional.grid_sample(image.to("lt"), grid.to("lt"), mode, padding, False)
    assert_close(result.cpu(), expected.float(), rtol=1e-4, atol=1e-4)
    assert not lt.metrics.executed_fallback_ops()


def test_a_point_outside_takes_no_nan_from_the_image():
    image = torch.full((1, 16, 4, 4), torch.nan, device="lt")
    grid = torch.tensor([[[[3.0, 0.0], [0.0, 0.0]]]], device="lt")
    outside, inside = functional.grid_sample(image, grid, align_corners=False).cpu().unbind(-1)
    assert outside.eq(0).all()
    assert inside.isnan().all()


def deformable_attention(values, points, weights):
    """Of [batch, pixels, heads, channels], and [heads, queries, levels, points] for each image."""
    levels = values.split([height * width for height, width in LEVELS], 1)
    samples = [
        functional.grid_sample(
            level.permute(0, 2, 3, 1).reshape(len(points), -1, *LEVELS[number]),
            points[:, :, number],
            align_corners=False,
        )
        for number, level in enumerate(levels)
    ]
    return (torch.stack(samples, -2).flatten(-2) * weights.flatten(-2)[:, None]).sum(-1).mT * 2


def test_deformable_attention_keeps_the_channels_last(tmp_path):
    inputs = torch.randn(2, 89, 4, 24), torch.randn(8, 50, 3, 4, 2) / 2, torch.rand(8, 50, 3, 4)
    with lt.debug.settings(LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="fusions"):
        result = deformable_attention(*(x.to("lt") for x in inputs)).contiguous().cpu()
    assert_close(result, deformable_attention(*inputs), rtol=1e-4, atol=1e-4)
    if lt.Device().name == "cpu":
        fusions = "".join(path.read_text() for path in tmp_path.glob("*.fusions"))
        (weighted_sum,) = [line for line in fusions.splitlines() if line.startswith("reduce")]
        assert weighted_sum.endswith(" < 24")
