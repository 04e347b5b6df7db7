"""A late index error gives a bad index, its extent and its labels, under every schedule."""

import re

import numpy as np
import pytest

import lazytensor as lt
from lazytensor import debug

EXTENT = 10
USES = {
    "take": lambda x, i: lt.take(x, i),
    "take rows": lambda x, i: lt.take(x[:, None] * lt.ones(24, device=x.device), i, axis=0),
    "sum": lambda x, i: lt.sum(x[i]),
    "scan": lambda x, i: lt.cumulative_sum(x[i]),
    "scatter": lambda x, i: lt.scatter_add(x, i, lt.ones(i.shape, device=x.device), axis=0),
}


@pytest.fixture(params=["cpu", "strict"])
def device(request):
    return request.param


def message_of(use, indices, device):
    with debug.label("outer"), debug.label("inner"):
        result = USES[use](lt.ones(EXTENT, device=device), lt.asarray(indices, device=device))
    with pytest.raises(IndexError) as raised:
        result.tolist()
    return str(raised.value)


@pytest.mark.parametrize("use", USES)
def test_the_one_bad_index_is_named_wherever_it_is(use, device):
    for place, bad in [(0, EXTENT), (13, -EXTENT - 1), (36, 2**40), (20, -(2**63))]:
        indices = np.arange(37) % (2 * EXTENT) - EXTENT
        indices[place] = bad
        ending = f": an index is out of range: {bad}, for an extent of 10; in outer > inner"
        assert message_of(use, indices, device).endswith(ending)


@pytest.mark.parametrize("use", ["take", "sum", "scatter"])
def test_of_many_bad_indices_a_whole_one_is_named(use, device):
    indices = np.random.default_rng(0).integers(2**33, 2**62, 100_000 if device == "cpu" else 3000)
    assert int(re.search(r"range: (\d+),", message_of(use, indices, device))[1]) in indices


def test_a_negative_class_is_named_as_it_was_given(device):
    loss = lt.nn.cross_entropy(
        lt.ones((3, 5), device=device), lt.asarray([1, -100, -2], device=device)
    )
    with pytest.raises(IndexError, match=r"lt_cross_entropy: .*: -2, for an extent of 5$"):
        loss.tolist()
