"""The parts of PyTorch that treat an accelerator differently from the CPU."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import lazytensor.torch
from lazytensor import metrics


def on_both(module):
    return (module, "cpu"), (copy.deepcopy(module).to("lt"), "lt")


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize("bias", [True, False])
def test_recurrent_module_trains_with_no_fallback(kind, bias, counters):
    x, results = torch.randn(3, 2, 4), []
    for module, device in on_both(kind(4, 5, bias=bias)):
        output, state = module(x.to(device))
        output.square().sum().backward()
        results.append((output, state, [weight.grad for weight in module.parameters()]))
    assert_close(*results, check_device=False)
    assert not metrics.executed_fallback_ops()


BOTH_WAYS = {"num_layers": 2, "bidirectional": True}


@pytest.mark.parametrize("length", [1, 9])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, BOTH_WAYS),
        (nn.LSTM, {"batch_first": True}),
        (nn.LSTM, {"proj_size": 3}),
        (nn.GRU, BOTH_WAYS),
        (nn.GRU, {"batch_first": True, "bias": False}),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_module_has_gradients_for_its_inputs_and_states(kind, options, length):
    original, results = kind(4, 5, **options), []
    x = torch.randn((3, length, 4) if original.batch_first else (length, 3, 4))
    states = [torch.randn_like(state) for state in tree_leaves(original(x)[1])]
    for module, device in on_both(original):
        inputs = [t.to(device, copy=True).requires_grad_() for t in (x, *states)]
        output, *last = tree_leaves(module(inputs[0], inputs[1:] if kind is nn.LSTM else inputs[1]))
        wanted = [*inputs, *module.parameters()]
        slope = torch.autograd.grad(output.sum(), inputs[0], create_graph=True)[0]
        grads = [
            torch.autograd.grad(loss.sum(), wanted, retain_graph=True, materialize_grads=True)
            for loss in (output.square().sum() + last[0], last[-1].sin(), slope)
        ]
        results.append((output, last, grads))
    assert_close(*results, check_device=False, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_module_takes_a_few_launches_for_each_step(kind, counters):
    length, module = 50, kind(32, 32).to("lt")
    module(torch.randn(length, 8, 32).to("lt"))[0].sum().backward()
    torch.lt.synchronize()
    assert metrics.counter_value("KernelLaunches") < 11 * length


@torch.no_grad()
@torch._dynamo.config.patch(allow_rnn=True)
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize("options", [BOTH_WAYS, {"batch_first": True, "bias": False}])
def test_recurrent_module_compiles_if_dynamo_allows_it(kind, options, counters):
    module, x = kind(4, 5, **options), torch.randn(3, 2, 4)
    compiled = torch.compile(lambda x: module(x), backend="lazytensor", fullgraph=True)
    assert_close(compiled(x), module(x))
    assert counters("KernelLaunches")
    assert not counters("UncapturedGraphRuns")
    assert not metrics.executed_fallback_ops()


PADDING = torch.arange(5) >= torch.tensor([[3], [5]])


@torch.no_grad()
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_encoder_in_inference_takes_a_padding_mask_with_no_fallback(counters):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    x = torch.randn(2, 5, 8)
    results = [
        module(x.to(device), src_key_padding_mask=PADDING.to(device)).cpu()[~PADDING]
        for module, device in on_both(nn.TransformerEncoder(layer, 2).eval())
    ]
    assert_close(*results)
    assert not metrics.executed_fallback_ops()


@torch.no_grad()
@pytest.mark.parametrize("averages", [True, False])
@pytest.mark.parametrize(
    "masks",
    [{}, {"key_padding_mask": PADDING}, {"attn_mask": torch.ones(5, 5).triu(1).bool()}],
    ids=["none", "padding", "causal"],
)
def test_attention_in_inference_gives_its_weights(masks, averages):
    x, results = torch.randn(2, 5, 8), []
    for module, device in on_both(nn.MultiheadAttention(8, 2, batch_first=True).eval()):
        y, moved = x.to(device), {name: mask.to(device) for name, mask in masks.items()}
        results.append(module(y, y, y, average_attn_weights=averages, **moved))
    assert_close(*results, check_device=False)


@pytest.mark.parametrize("is_reentrant", [True, False])
def test_checkpoint_draws_the_same_dropout_again(is_reentrant):
    x = torch.ones(64, device="lt", requires_grad=True)
    y = checkpoint(nn.functional.dropout, x, use_reentrant=is_reentrant)
    y.sum().backward()
    assert y.tolist() == x.grad.tolist()
    assert set(y.tolist()) == {0, 2}


def test_autocast_multiplies_in_low_precision_and_sums_in_float32():
    x, results = torch.randn(3, 8), []
    for module, device in on_both(nn.Linear(8, 4)):
        with torch.autocast(device, torch.bfloat16):
            y = module(x.to(device)).relu()
            loss = nn.functional.mse_loss(y, torch.ones(3, 4, device=device))
        loss.backward()
        results.append((y, loss, module.weight.grad))
    assert [result.dtype for result in results[1]] == [torch.bfloat16, *[torch.float32] * 2]
    assert_close(*results, check_device=False, rtol=0.02, atol=0.01)


def test_a_module_can_be_pickled():
    module = nn.BatchNorm1d(3)
    module(torch.randn(4, 3))
    loaded = pickle.loads(pickle.dumps(copy.deepcopy(module).to("lt")))
    assert loaded.weight.device.type == "lt"
    assert_close(loaded.state_dict(), module.state_dict(), check_device=False)


def test_accelerator_reports_and_frees_memory():
    lazytensor.torch.sync(wait=True)
    before = torch.accelerator.memory_allocated()
    x = torch.zeros(1 << 20).to("lt")
    assert torch.accelerator.memory_allocated() >= before + x.nbytes
    del x
    torch.accelerator.empty_cache()
    assert torch.accelerator.memory_reserved() <= before
    assert torch.accelerator.max_memory_allocated() >= before + (4 << 20)
