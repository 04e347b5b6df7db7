"""Bad input raises what the CPU does, and an index from the host is checked by its op."""

import inspect
import re

import pytest
import torch
from torch import tensor as t
from torch.nn import functional as F
from torch.testing import assert_close

import lazytensor.torch
from lazytensor import metrics

AT_THE_OP = {
    "broadcast": lambda: torch.ones(3) + torch.ones(4),
    "dtype": lambda: t([1]).softmax(0),
    "overlap": lambda: (x := torch.ones(3))[1:].add_(x[:-1]),
    "resized input": lambda: torch.ones(1).ldexp_(torch.ones(2)),
    "fill overflows": lambda: t([1.0]).half().masked_fill(t([True]), -1e9),
    "index_put truncates": lambda: t([0]).index_put((t([0]),), t([1.7])),
    "scatter truncates": lambda: t([0]).scatter(0, t([0]), t([1.7])),
    "output padding": lambda: F.conv_transpose1d(*[torch.ones(1, 1, 2)] * 2, output_padding=2),
    "embedding": lambda: F.embedding(t([2]), torch.ones(2, 2)),
    "index": lambda: torch.ones(2, 3)[:, t([-4])],
    "index_put": lambda: torch.ones(2).index_put_((t([2]),), t(1.0)),
    "index_add": lambda: torch.ones(2).index_add(0, t([2]), t([1.0])),
    "take": lambda: torch.ones(2).take(t([2])),
    "gather": lambda: torch.ones(2).gather(0, t([2])),
    "scatter": lambda: torch.ones(2).scatter(0, t([2]), 1.0),
    "label": lambda: F.cross_entropy(torch.ones(2, 2), t([-100, 2])),
    "negative label": lambda: F.cross_entropy(torch.ones(2, 2), t([-100, -1])),
    "shifted label": lambda: F.cross_entropy(
        torch.ones(2, 2), F.pad(t([9, 2]), (0, 1), value=-100)[1:]
    ),
    "label from floats": lambda: F.cross_entropy(torch.ones(1, 2), t([2.0]).long()),
    "label of any integer op": lambda: F.cross_entropy(torch.ones(1, 2), t([7]) ^ 5),
    "position": lambda: F.embedding(torch.arange(2) + 1, torch.ones(2, 2)),
    "one_hot": lambda: F.one_hot(t([-1]), 3),
}

AT_THE_READ = {
    "multinomial": lambda: torch.multinomial(t([torch.nan, 1]), 1),
    "multinomial with replacement": lambda: torch.multinomial(t([0.0, 0]), 2, replacement=True),
    "bernoulli": lambda: torch.bernoulli(t([1.5])),
    "binary_cross_entropy": lambda: F.binary_cross_entropy(t([1.5]), t([1.0])),
    "repeat_interleave": lambda: t([1, 2]).repeat_interleave(t([1, 2]), output_size=9),
    "nll_loss": lambda: F.nll_loss(torch.ones(1, 2), t([-1.0]).floor().long()),
}


def error_on(device, program):
    with torch.device(device), pytest.raises((RuntimeError, IndexError)) as caught:
        program()
    return caught


@pytest.mark.parametrize("name", AT_THE_OP)
def test_the_op_raises_the_cpus_kind_of_error(name, counters):
    assert error_on("lt", AT_THE_OP[name]).type is error_on("cpu", AT_THE_OP[name]).type
    assert not metrics.executed_fallback_ops()


@pytest.mark.parametrize("name", AT_THE_READ)
def test_a_bad_value_is_an_error_of_the_read_that_names_the_op_and_the_line(name):
    program = AT_THE_READ[name]
    caught = error_on("lt", lambda: program().cpu())
    assert caught.type is error_on("cpu", program).type
    caught.match(rf"^aten::{name.split()[0]}\w* at .*errors.py:{program.__code__.co_firstlineno}\b")


def test_good_indices_from_the_host_are_not_read(counters):
    tokens = torch.randint(1, 8, (2, 6)).to("lt")
    labels = F.pad(tokens.masked_fill(tokens == 1, -100), (0, 1), value=-100)[:, 1:].contiguous()
    positions = (tokens != 0).long().cumsum(1) + torch.arange(2, device="lt")[:, None]
    table = torch.randn(8, 8, device="lt")
    logits = F.embedding(tokens, table) + F.embedding(positions, table)
    F.cross_entropy(logits.view(-1, 8), labels.view(-1))
    F.cross_entropy(table[:2], t([255, 7]).to("lt"), ignore_index=255)
    assert counters("ForcedSyncs") == counters("KernelLaunches") == 0


def test_negative_indices_count_from_the_end():
    x, last = torch.arange(3.0, device="lt"), t([-1], device="lt")
    assert x.gather(0, last).item() == x.index_select(0, last).item() == 2
    assert F.embedding(last, x[:, None]).item() == 2


def test_a_loop_skips_a_bad_batch_and_keeps_its_weights():
    def trained(device):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Embedding(10, 4), torch.nn.Linear(4, 3)).to(device)
        optimizer, skipped = torch.optim.AdamW(model.parameters()), []
        for token, label in (1, 0), (10, 0), (2, 3), (3, 1):
            try:
                optimizer.zero_grad()
                F.cross_entropy(model(t([token]).to(device)), t([label]).to(device)).backward()
                optimizer.step()
                lazytensor.torch.sync()
            except IndexError:
                skipped.append(token)
        assert skipped == [10, 2]
        return model.state_dict()

    assert_close(trained("lt"), trained("cpu"), check_device=False)


def look_up(table, x):
    return F.embedding(x.exp().long(), table) * 2


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_late_error_names_the_op_the_index_the_bound_and_the_line(is_compiled):
    function = torch.compile(look_up, backend="lazytensor") if is_compiled else look_up
    line = f"{__file__}:{inspect.getsourcelines(look_up)[1] + 1}"
    message = f"aten::embedding at {line}: an index is out of range: 7, for an extent of 5"
    with torch.device("cpu" if is_compiled else "lt"):
        arguments = torch.ones(5, 2), t([0.0, 2.0])
    with pytest.raises(IndexError, match=f"^{re.escape(message)}"):
        function(*arguments).cpu()


def test_a_cache_is_recovered_after_a_write_with_a_bad_index():
    cache = torch.arange(6.0, device="lt").view(3, 2)
    rows = torch.ones(2, device="lt").cumsum(0).square().long()
    cache[rows] = -1.0
    with pytest.raises(IndexError, match="4, for an extent of 3"):
        cache.cpu()
    torch.lt.recover(cache)
    assert cache.tolist() == [[0, 1], [-1, -1], [4, 5]]
