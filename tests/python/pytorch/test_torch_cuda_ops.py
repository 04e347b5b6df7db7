"""The ops that a graph traced on CUDA holds. The traces here are of fake tensors, with no GPU."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from lazytensor._pytorch import graphs, layouts

aten = torch.ops.aten
QUERIES, KEYS = 20, 37


def flash(q, k, v, bias, dropout, is_causal):
    return aten._scaled_dot_product_flash_attention(q, k, v, dropout, is_causal, scale=0.3)


def efficient(q, k, v, bias, *options):
    return aten._scaled_dot_product_efficient_attention(q, k, v, bias, True, *options, scale=0.3)


def cudnn(q, k, v, bias, *options):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, bias, True, *options, scale=0.3)


def make_inputs(width=8):
    shapes = [(2, 3, QUERIES, width), *[(2, 3, KEYS, width)] * 2, (2, 3, QUERIES, KEYS)]
    return [torch.randn(shape) for shape in shapes]


def on(device, inputs):
    return [x.to(device, copy=True).requires_grad_() for x in inputs]


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("op", [flash, efficient, cudnn])
def test_results_and_gradients_match_the_cpu(op, is_causal):
    inputs = make_inputs()
    ours, theirs = on("lt", inputs), on("cpu", inputs)
    bias = 0 if op is flash else theirs[3]
    seen = torch.ones(QUERIES, KEYS).tril(KEYS - QUERIES if op is flash else 0).bool()
    mask = bias + torch.where(seen | (not is_causal), 0, -torch.inf)
    expected = scaled_dot_product_attention(*theirs[:3], mask, scale=0.3)
    differentiated = 4 if op is efficient else 3
    result = op(*ours[:3], ours[3].requires_grad_(op is efficient), 0.0, is_causal)[0]
    assert_close(
        [result, *torch.autograd.grad(result.square().sum(), ours[:differentiated])],
        [expected, *torch.autograd.grad(expected.square().sum(), theirs[:differentiated])],
        check_device=False,
        atol=1e-5,
        rtol=1e-4,
    )


@pytest.mark.parametrize("op", [flash, efficient, cudnn])
def test_the_gradient_drops_the_same_weights(op):
    """With the identity for values, the result is the weights, and shows which those were."""
    q, k, *_ = make_inputs(KEYS)
    q, k, v = on("lt", [q, k, torch.eye(KEYS).expand_as(k)])
    weights = op(q, k, v, None, 0.25, False)[0]
    assert abs((weights.cpu() == 0).float().mean() - 0.25) < 0.04
    grad = torch.randn(weights.shape)
    assert_close(torch.autograd.grad(weights, v, grad.to("lt"))[0].cpu(), weights.cpu().mT @ grad)


@pytest.mark.parametrize("op", [flash, efficient, cudnn])
def test_a_trace_runs_on_the_device_with_the_traced_shapes(op):
    def attend(*inputs):
        return [x for x in op(*inputs, 0.0, True) if isinstance(x, torch.Tensor)]

    inputs = [x.half() for x in make_inputs()]
    with FakeTensorMode():
        fakes = [torch.empty(x.shape, dtype=x.dtype, device="cuda") for x in inputs]
        traced, module = attend(*fakes), make_fx(attend)(*fakes)
    assert not any(map(graphs._draws_numbers, module.graph.nodes))
    assert not any(layouts.is_foreign(node.target) for node in module.graph.nodes)
    results = module(*(x.to("lt") for x in inputs))
    assert [(x.shape, x.dtype) for x in results] == [(x.shape, x.dtype) for x in traced]


def test_other_ops_that_only_cuda_has_are_left_to_it():
    only_for_cuda = aten._cudnn_ctc_loss, aten._efficient_attention_forward, aten.cudnn_convolution
    assert all(layouts.is_foreign(op.default) for op in only_for_cuda)
    assert not any(
        layouts.is_foreign(op.default) for op in (aten.convolution, aten.histc, aten.size)
    )
