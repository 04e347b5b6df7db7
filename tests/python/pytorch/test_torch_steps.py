"""Training loops that never call sync()."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import lazytensor.torch
from lazytensor import metrics


def make_model(device):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 4, 3)).to(device)


def train(device, reads=None, optimizer_count=1, syncs=False):
    """Returns the weights, and the runs and new plans of the last four steps."""
    model = make_model(device)
    parameters = list(model.parameters())
    optimizers = [
        torch.optim.SGD(parameters[i::optimizer_count], lr=0.1, momentum=0.9)
        for i in range(optimizer_count)
    ]
    for step in range(9):
        if step == 5:
            metrics.clear_all()
        model.zero_grad()
        loss = model(torch.randn(2, 3, 12, 12).to(device)).square().mean()
        loss.backward()
        if reads == "before the step":
            loss.item()
        for optimizer in optimizers:
            optimizer.step()
        if syncs:
            lazytensor.torch.sync()
        if reads == "after the step":
            loss.item()
    counts = [metrics.counter_value(name) or 0 for name in ("CachedCompile", "UncachedCompile")]
    return [x.detach().cpu() for x in parameters], counts


@pytest.mark.parametrize("optimizer_count", [1, 3])
@pytest.mark.parametrize("reads", [None, "before the step", "after the step"])
def test_each_step_is_one_run_of_one_plan(reads, optimizer_count):
    weights, counts = train("lt", reads, optimizer_count)
    assert counts == [4, 0]
    assert_close(weights, train("cpu", reads, optimizer_count)[0])


def test_a_loop_that_syncs_is_cut_nowhere_else():
    assert train("lt", "after the step", optimizer_count=3, syncs=True)[1] == [4, 0]


def test_a_read_runs_the_update_only_after_a_step_on_the_device():
    for device, runs_others in ("cpu", False), ("lt", True):
        weight = torch.ones(3, device=device, requires_grad=True)
        weight.grad = torch.ones(3, device=device)
        other = torch.ones(5, device="lt").cumsum(0)
        torch.optim.SGD([weight], lr=0.5).step()
        assert torch.ones(2, device="lt").sum().item() == 2
        metrics.clear_all()
        assert other.tolist() == [1, 2, 3, 4, 5]
        runs = metrics.counter_value("CachedCompile") or metrics.counter_value("UncachedCompile")
        assert bool(runs) != runs_others


def test_another_tensors_bad_index_does_not_fail_the_read():
    weight = torch.ones(3, device="lt", requires_grad=True)
    weight.grad = torch.ones(3, device="lt")
    bad = weight.detach()[(weight.detach() * 7).long()]
    lazytensor.torch.sync(wait=False)
    worse = bad + 1
    torch.optim.SGD([weight], lr=0.5).step()
    assert weight.tolist() == [0.5, 0.5, 0.5]
    with pytest.raises(IndexError):
        worse.tolist()
