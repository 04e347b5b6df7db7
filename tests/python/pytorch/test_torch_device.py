"""Tensors on the lt device behave as those on the CPU do."""

import copy
import io
import itertools
import threading

import networks
import pytest
import torch
from torch.testing import assert_close

import lazytensor.torch
from lazytensor import metrics
from lazytensor._library import c

LIVE_BYTES = 1


def assert_same_on_both(program):
    assert_close(program("lt"), program("cpu"), check_device=False)


def test_recording_runs_nothing_until_the_step_ends(counters):
    x = torch.ones(8).to("lt")
    y = (x * 2).exp() + x
    assert counters("KernelLaunches") == 0
    lazytensor.torch.sync(wait=True)
    assert (counters("KernelLaunches"), counters("MarkStep")) == (1, 1)
    assert y[0].item() == pytest.approx(8.389056)


def test_each_variant_counts_once_as_the_functional_op(counters):
    x, out = torch.ones(3, device="lt"), torch.empty(0, device="lt")
    torch.add(x, x)
    torch.add(x, x, out=out)
    x.add_(x)
    assert counters("lt::add") == 3
    assert out.tolist() == x.tolist() == [2, 2, 2]
    assert not metrics.executed_fallback_ops()


def test_moving_a_model_keeps_its_tied_weights_and_its_optimizer():
    def program(device):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Linear(3, 3))
        model[1].weight = model[0].weight
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for place in device, "cpu", device:
            model.to(place)
            model(torch.ones(2, 3, device=place)).sum().backward()
            optimizer.step()
            assert model[0].weight is model[1].weight
            assert model[0].weight.device.type == model[0].weight.grad.device.type == place
        return model.state_dict()

    assert_same_on_both(program)


def test_views_alias_across_steps():
    def program(device):
        x = torch.arange(24.0, device=device).view(2, 3, 4)
        row, transposed = x[1, :, ::2], x.permute(2, 0, 1)
        lazytensor.torch.sync()
        row += 100
        transposed[0].mul_(-1)
        x.diagonal(dim1=1, dim2=2).zero_()
        x[x > 110] = 7
        return x, row, transposed, x.unfold(2, 2, 1).sum(-1)

    assert_same_on_both(program)


def test_a_storage_can_be_seen_as_other_dtypes():
    def program(device):
        x = torch.arange(8.0, device=device)
        torch.view_as_complex(x.view(4, 2)).mul_(1j)
        x.view(torch.int32)[0] += 1
        return x, x.view(torch.uint8), torch.view_as_complex(x.view(4, 2)).conj().imag + 0

    assert_same_on_both(program)


def test_layouts_and_resizing_follow_the_cpu():
    def program(device):
        x = torch.arange(24.0, device=device).view(1, 2, 3, 4)
        last = x.contiguous(memory_format=torch.channels_last)
        grown = torch.arange(3, device=device).resize_(5)
        return last, last.stride(), x.mT.clone().stride(), grown[:3], grown.shape

    assert_same_on_both(program)


def test_numbers_and_0d_tensors_promote_as_on_the_cpu():
    def program(device):
        x, wide = torch.arange(3, dtype=torch.int32, device=device), torch.tensor(2.0).double()
        return x * 1.5, x.float() * wide, x + torch.tensor(1, device=device), x.half() * 1e-3

    assert_same_on_both(program)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64, torch.float32])
@pytest.mark.parametrize(
    ("values", "bins", "bounds"),
    [
        (range(-3, 70), 61, (0, 60)),
        (range(100), 7, (-5, 44)),
        ([5, 2, 9, 9], 3, (0, 0)),
        ([4, 4], 3, (0, 0)),
        ([], 2, (0, 0)),
        ([], 2, (0, 1)),
    ],
)
def test_histc_counts_integers_too(values, bins, bounds, dtype):
    x = torch.tensor(values, dtype=dtype)
    expected = torch.histc(x.double(), bins, *bounds).to(dtype)
    assert_close(torch.histc(x.to("lt"), bins, *bounds).cpu(), expected, rtol=0, atol=0)


def test_histc_has_the_cpus_edges_and_skips_what_is_not_finite(counters):
    x = torch.cat([torch.linspace(-1, 1, 2001), torch.tensor([torch.nan, torch.inf, -torch.inf])])
    assert torch.equal(x.to("lt").histc(70, -0.7, 0.7).cpu(), x.histc(70, -0.7, 0.7))
    assert counters("aten::histc") == 0


@pytest.mark.parametrize("op", [torch.cummax, torch.cummin])
def test_a_running_extreme_has_the_index_of_its_latest_tie_or_nan(op):
    x = torch.tensor([[2, 2, 1, 3, 1, 3], [1, torch.nan, 5, torch.nan, 0, 0]])
    for axis in 0, -1:
        assert_close([y.cpu() for y in op(x.to("lt"), axis)], op(x, axis), equal_nan=True)
    assert not metrics.executed_fallback_ops()


def test_a_tensor_prints_its_values_and_its_device():
    assert repr(torch.tensor([1.5, -2], device="lt")) == "tensor([ 1.5000, -2.0000], device='lt:0')"


def test_seeds_and_generators_decide_the_random_numbers():
    def draws(seed):
        torch.manual_seed(seed)
        own = torch.Generator("lt").manual_seed(seed)
        first, second = torch.randn(4, device="lt"), torch.randn(4, device="lt")
        return [
            *first.tolist(),
            *second.tolist(),
            *torch.rand(4, device="lt", generator=own).tolist(),
        ]

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 24
    with torch.random.fork_rng(device_type="lt"):
        inside = torch.rand(4, device="lt")
    assert torch.equal(inside, torch.rand(4, device="lt"))


def test_a_state_dict_is_saved_loaded_and_copied():
    model = networks.convolutional()[0]
    expected = copy.deepcopy(model.state_dict())
    file = io.BytesIO()
    torch.save(copy.deepcopy(model.to("lt")).state_dict(), file)
    for device in "lt", "cpu":
        loaded = torch.load(io.BytesIO(file.getvalue()), None if device == "lt" else device)
        assert {tensor.device.type for tensor in loaded.values()} == {device}
        fresh = networks.convolutional()[0].to("lt")
        fresh.load_state_dict(loaded)
        assert_close(fresh.state_dict(), expected, check_device=False)


def test_an_op_with_no_lowering_runs_on_the_cpu_and_is_counted(counters):
    assert_same_on_both(lambda device: torch.special.i0e(torch.arange(4.0, device=device)))
    assert metrics.executed_fallback_ops() == ["aten::special_i0e"]
    assert counters("aten::special_i0e") == 1


def test_a_fallback_reads_a_large_operand_in_place_and_writes_to_a_copy():
    library = torch.library.Library("fallbacks", "DEF")
    library.define("shares(Tensor a, Tensor b) -> Tensor")
    library.impl("shares", lambda a, b: a[0, :2] * (a.data_ptr() == b.data_ptr()), "CPU")
    library.define("fails(Tensor(a!) a) -> ()")
    library.impl("fails", lambda a: a.zero_()[len(a)], "CPU")
    x = torch.full((512, 512), 2.0).to("lt") + 1
    is_lent = lazytensor.asarray(0).device.name == "cpu"
    assert torch.ops.fallbacks.shares(x, x).tolist() == [3 * is_lent] * 2
    with pytest.raises(IndexError):
        torch.ops.fallbacks.fails(x)
    assert x.add_(1).min().item() == 4


@pytest.mark.parametrize(
    "view", [lambda x: x, torch.t, lambda x: x[1:, ::2], lambda x: x[:1].expand_as(x)]
)
def test_a_fallback_takes_any_view_of_a_large_operand(view):
    x = torch.randn(700, 600)
    assert_same_on_both(lambda device: torch.special.i0e(view(x.to(device) * 2)))


def test_errors_are_python_exceptions():
    x = torch.ones(2, 3, device="lt")
    with pytest.raises(RuntimeError, match=r"size of tensor a \(3\) must match"):
        x + torch.ones(4, device="lt")
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    with pytest.raises(RuntimeError, match="can't be cast"):
        x.long().add_(0.5)
    with pytest.raises(IndexError, match="aten::index: index 5 is out of bounds"):
        x[torch.tensor([5], device="lt")]
    assert x.sum().item() == 6


@pytest.mark.parametrize("network", [networks.transformer, networks.convolutional])
def test_training_follows_eager_with_no_fallback_compile_or_growth(network, counters):
    model, x, y = network()
    expected = list(itertools.islice(networks.training(copy.deepcopy(model), x, y), 50))
    steps = networks.training(model.to("lt"), x.to("lt"), y.to("lt"), lazytensor.torch.sync)
    losses = list(itertools.islice(steps, 3))
    compiles, live = counters("UncachedCompile"), c.lt_device_query(None, LIVE_BYTES)
    losses += itertools.islice(steps, 47)
    assert losses == pytest.approx(expected, rel=2e-3)
    assert losses[-1] < losses[0] / 2
    assert not metrics.executed_fallback_ops()
    assert counters("UncachedCompile") == compiles
    assert c.lt_device_query(None, LIVE_BYTES) <= live


def test_threads_record_and_end_steps_at_once():
    totals = {}

    def count(step):
        x = torch.zeros(4, device="lt")
        for _ in range(200):
            x += step
            lazytensor.torch.sync()
        totals[step] = x.sum().item()

    threads = [threading.Thread(target=count, args=(step,)) for step in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {1: 800, 2: 1600, 3: 2400}


def test_torch_lt_is_still_the_comparison():
    def less(x):
        return torch.lt(x, 1) & x.lt(2)

    x = torch.arange(3)
    compiled = torch.compile(less, backend="lazytensor", fullgraph=True)
    for function in less, compiled, torch.fx.symbolic_trace(less):
        assert function(x).tolist() == [True, False, False]
    assert torch._C._VariableFunctions.lt in {torch.lt}
    assert copy.deepcopy(torch.lt) is torch.lt
