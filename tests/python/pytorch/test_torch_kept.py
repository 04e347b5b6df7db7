"""On the "lt" device, packed weights and folded batch norms follow every change to a model."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

RUNS_TO_SETTLE = 3  # one asks, one fills, and one finds the values kept


def network(seed):
    torch.manual_seed(seed)
    return nn.Sequential(
        nn.Conv2d(32, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.Tanh(),
        nn.Conv2d(32, 48, 1),
        nn.AvgPool2d(4),
        nn.Flatten(),
        nn.Linear(48 * 16, 64),
    ).eval()


def copy_(model, x):
    with torch.no_grad():
        for target, source in zip(model.parameters(), network(1).parameters(), strict=True):
            target.copy_(source)


def write_through_data(model, x):
    for parameter in model.parameters():
        parameter.data[0].add_(0.25)


def load_state_dict(model, x):
    model.load_state_dict(network(1).state_dict())


def optimizer_step(model, x):
    model(x).square().mean().backward()
    torch.optim.SGD(model.parameters(), lr=1).step()


def update_statistics(model, x):
    with torch.no_grad():
        model.train()(x * 3 + 1)
    model.eval()


def change_eps(model, x):
    model[1].eps = 0.5


@pytest.mark.parametrize(
    "change",
    [copy_, write_through_data, load_state_dict, optimizer_step, update_statistics, change_eps],
)
def test_a_change_is_seen_by_the_next_run(change, counters):
    reference, x = network(0), torch.randn(8, 32, 16, 16)
    model = copy.deepcopy(reference).to("lt")

    @torch.no_grad()
    def check_runs():
        expected = reference(x)
        # The first run may also carry out the change.
        for _ in range(1 + RUNS_TO_SETTLE):
            counters.reset()
            assert_close(model(x.to("lt")).cpu(), expected, rtol=0, atol=1e-4)
        assert counters("KeptHits") > 0
        return expected

    before = check_runs()
    change(reference, x)
    change(model, x.to("lt"))
    assert (check_runs() - before).abs().max() > 1e-2
