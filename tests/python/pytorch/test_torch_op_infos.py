"""A seeded part of PyTorch's own samples. op_infos.py and module_infos.py run them all."""

import random

import module_infos
import op_infos
import pytest
import torch

from lazytensor import metrics

pytestmark = pytest.mark.filterwarnings("ignore")

OTHERS = sorted(op_infos.OPS.keys() - op_infos.DOCUMENTED)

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
    "linalg.cross",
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


@pytest.mark.parametrize("name", NAMES + [f"nn.functional.{name}" for name in FUNCTIONAL])
def test_op_and_its_gradients_match_the_cpu_with_no_fallback(name, counters):
    assert not list(op_infos.faults_in(op_infos.OPS[name], [torch.float32], 1))
    assert not metrics.executed_fallback_ops()


@pytest.mark.parametrize("name", random.Random(0).sample(OTHERS, 30))
def test_op_matches_the_cpu_in_a_drawn_dtype(name):
    op = op_infos.OPS[name]
    dtypes = [dtype for dtype in op_infos.DTYPES if op.supports_dtype(dtype, "cpu")]
    assert not list(
        op_infos.faults_in(op, random.Random(name).sample(dtypes, min(len(dtypes), 1)), 1)
    )


@pytest.mark.parametrize("name", random.Random(1).sample(OTHERS, 40))
def test_op_has_the_cpus_dtypes_strides_and_errors(name):
    assert not list(op_infos.faults_in(op_infos.OPS[name], op_infos.DTYPES, 1, reads=False))


@pytest.mark.parametrize(
    "name", random.Random(0).sample(sorted(module_infos.INFOS.keys() - {"SparseAdam"}), 12)
)
def test_module_or_optimizer_matches_the_cpu(name):
    assert not list(module_infos.faults_in(module_infos.INFOS[name], 2))
