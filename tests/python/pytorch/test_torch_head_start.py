"""On the "lt" device, a model's kernels start while its next call is being recorded."""

import copy
import time

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import lazytensor as lt

WIDTH = 64


def convolutional():
    def block():
        return nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), nn.Hardswish()

    model = nn.Sequential(*(layer for _ in range(12) for layer in block()))
    return model, lambda: torch.randn(2, WIDTH, 12, 12)


def transformer():
    layers = (nn.TransformerEncoderLayer(WIDTH, 4, 256, batch_first=True) for _ in range(6))
    return nn.Sequential(nn.Embedding(100, WIDTH), *layers), lambda: torch.randint(100, (2, 32))


@pytest.mark.parametrize("make", [convolutional, transformer])
@torch.no_grad()
def test_a_model_has_the_same_results_with_a_head_start(make, counters):
    torch.manual_seed(0)
    reference, draw = make()
    model = copy.deepcopy(reference.eval()).to("lt")
    model[2].register_forward_pre_hook(lambda *_: time.sleep(0.001))  # however fast the host is
    inputs = [draw() for _ in range(6)]
    results = {}
    for is_on in (False, True):
        with lt.debug.settings(LT_HEAD_START=is_on, LT_NUM_THREADS=2):
            results[is_on] = [model(x.to("lt")).cpu() for x in inputs]
    assert (counters("HeadStarts"), counters("HeadStartMisses")) == (len(inputs) - 1, 0)
    for x, plain, early in zip(inputs, results[False], results[True], strict=True):
        assert torch.equal(early, plain)
        assert_close(early, reference(x), rtol=1e-4, atol=1e-4)
