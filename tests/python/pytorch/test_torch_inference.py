"""With no gradient to compute, a layer on the device is one op of the library."""

import contextlib

import networks
import pytest
import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import lazytensor.torch
from lazytensor import metrics

attention = functional.scaled_dot_product_attention
HEADS = (2, 4, 5, 8)

# The op that it must count as, the function, and the shapes of its arguments.
LAYERS = [
    ("linear", functional.linear, [(2, 3, 4), (5, 4), (5,)]),
    ("linear", functional.linear, [(3, 4), (5, 4)]),
    ("conv", functional.conv1d, [(2, 3, 9), (4, 3, 3)]),
    ("conv", lambda *x: functional.conv2d(*x, 2, 1, 1, 2), [(2, 4, 7, 7), (6, 2, 3, 3), (6,)]),
    ("conv", functional.conv3d, [(1, 2, 4, 4, 4), (3, 2, 2, 2, 2)]),
    ("max_pool", lambda x: functional.max_pool2d(x, 3, 2, 1, ceil_mode=True), [(1, 2, 8, 8)]),
    ("layer_norm", lambda x, *y: functional.layer_norm(x, (3, 4), *y), [(2, 3, 4), (3, 4), (3, 4)]),
    ("group_norm", lambda x, *y: functional.group_norm(x, 2, *y), [(2, 4, 3), (4,), (4,)]),
    ("batch_norm", lambda x, m, v: functional.batch_norm(x, m.data, v.data), [(2, 3, 4), 3, 3]),
    ("scaled_dot_product_attention", attention, [HEADS, HEADS, HEADS, (5, 5)]),
    (
        "scaled_dot_product_attention",
        lambda *x: attention(*x, is_causal=True, scale=2, enable_gqa=True),
        [HEADS, (2, 2, 5, 8), (2, 2, 5, 8)],
    ),
]


def recorded_ops():
    names = [name for name in metrics.counter_names() if "::" in name]
    return {name: metrics.counter_value(name) for name in names}


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(("op", "layer", "shapes"), LAYERS)
def test_a_layer_is_one_op(op, layer, shapes, mode):
    arguments = [torch.rand(shape) for shape in shapes]
    moved = [x.to("lt").requires_grad_(mode is not contextlib.nullcontext) for x in arguments]
    metrics.clear_counters()
    with mode():
        result = layer(*moved)
    assert recorded_ops() == {f"lt::{op}": 1}
    assert_close(result.cpu(), layer(*arguments))


@pytest.mark.parametrize(("op", "layer", "shapes"), LAYERS)
def test_gradients_still_flow(op, layer, shapes):
    def gradient(device):
        torch.manual_seed(0)
        x, *others = (torch.rand(shape).to(device) for shape in shapes)
        return torch.autograd.grad(layer(x.requires_grad_(), *others).sin().sum(), x)[0].cpu()

    assert_close(gradient("lt"), gradient("cpu"), rtol=1e-4, atol=1e-4)


def test_forward_gradients_and_function_transforms_still_work():
    x, weight = torch.randn(3, 2, 4), torch.randn(5, 4)
    moved = x.to("lt"), weight.to("lt")
    with forward_ad.dual_level():
        dual = functional.linear(forward_ad.make_dual(moved[0], moved[0] * 2), moved[1])
        assert_close(forward_ad.unpack_dual(dual).tangent.cpu(), 2 * x @ weight.T)
    assert_close(torch.vmap(functional.linear, (0, None))(*moved).cpu(), x @ weight.T)
    gradient = torch.func.grad(lambda *x: functional.linear(*x).sum())(*moved)
    assert_close(gradient.cpu(), weight.sum(0).expand_as(x))


def test_a_dispatch_mode_sees_the_parts():
    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
            seen.append(op)
            return op(*arguments, **keywords or {})

    seen, x = [], torch.ones(2, 2, device="lt")
    with Spy():
        functional.linear(x, x)
    assert seen == [torch.ops.aten.t.default, torch.ops.aten.mm.default]


def test_a_row_that_a_boolean_mask_hides_gives_zeros():
    x, mask = torch.randn(HEADS), torch.ones(5, 5, dtype=torch.bool).tril(-1)
    assert_close(attention(*(y.to("lt") for y in (x, x, x, mask))).cpu(), attention(x, x, x, mask))


def test_bad_arguments_are_refused():
    x = torch.ones(1, 2, 4, 4, device="lt")
    with pytest.raises(RuntimeError, match="to have 3 channels"):
        functional.conv2d(x, torch.ones(2, 3, 1, 1, device="lt"))
    with pytest.raises(RuntimeError, match="normalized_shape"):
        functional.layer_norm(x, (5,))
    with pytest.raises(RuntimeError, match="same device"):
        functional.linear(x, torch.ones(4, 4))


def test_a_call_of_a_model_is_one_graph_and_moves_no_weight(counters):
    model, x, _ = networks.convolutional()
    model, x = model.eval().to("lt"), x.to("lt")
    with torch.no_grad():
        model(x).cpu()
        lazytensor.torch.sync()
        metrics.clear_all()
        model(x).cpu()
    assert (counters("CachedCompile"), counters("UncachedCompile")) == (1, 0)
    assert "OutboundData" not in metrics.metric_names()
    assert not metrics.executed_fallback_ops()
