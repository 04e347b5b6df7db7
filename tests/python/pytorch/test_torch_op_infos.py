"""A part of PyTorch's own OpInfo samples, with gradients. op_infos.py runs them all."""

import op_infos
import pytest

NAMES = [
    "add",
    "addcdiv",
    "addmm",
    "amax",
    "baddbmm",
    "cat",
    "clamp",
    "cumsum",
    "div.floor_rounding",
    "gather",
    "index_add",
    "index_put",
    "lerp",
    "linalg.vector_norm",
    "log_softmax",
    "masked_fill",
    "masked_scatter",
    "max.reduction_with_dim",
    "pow",
    "repeat",
    "roll",
    "scatter_reduce.mean",
    "slice_scatter",
    "softmax",
    "sort",
    "topk",
    "unfold",
    "where",
]
FUNCTIONAL = [
    "adaptive_avg_pool2d",
    "avg_pool1d",
    "batch_norm",
    "conv2d",
    "conv_transpose2d",
    "cross_entropy",
    "gelu",
    "instance_norm",
    "interpolate.bilinear",
    "interpolate.nearest",
    "max_pool2d",
    "mse_loss",
    "pad.reflect",
    "silu",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES + [f"nn.functional.{name}" for name in FUNCTIONAL])
def test_op_and_its_gradients_match_the_cpu_with_no_fallback(name):
    assert op_infos.check(op_infos.OPS[name], samples=3, gradients=True) == []
