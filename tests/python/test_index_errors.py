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


def assign(x, rows, columns, values):
    x[rows, columns] = values
    return x


def assign_rows(x, rows, _, values):
    x[rows] = values[:, None]
    return x


def add_rows(x, rows, _, values):
    shape = (rows.shape[0], x.shape[1])
    if isinstance(x, np.ndarray):
        np.add.at(x, rows, values[:, None])
        return x
    rows, values = (lt.broadcast_to(part[:, None], shape) for part in (rows, values))
    return lt.scatter_add(x, rows, values, axis=0)


@pytest.mark.parametrize("dtype", ["float32", "float16", "complex64"])
@pytest.mark.parametrize("write", [assign, assign_rows, add_rows])
@pytest.mark.parametrize("count", [3, 200])
def test_a_recovered_tensor_has_every_write_but_the_bad_ones(write, dtype, count, device):
    random = np.random.default_rng(count)
    start = random.integers(9, size=(300, 24)).astype(dtype)
    rows, columns = random.integers(-300, 300, count), random.integers(24, size=count)
    values = random.integers(9, size=count).astype(dtype)
    rows[0] = columns[0] = 0
    rows[1::7], rows[2::11] = 300, -301
    is_good = (rows >= -300) & (rows < 300)
    expected = write(start.copy(), rows[is_good], columns[is_good], values[is_good])
    result = write(*(lt.asarray(part, device=device) for part in (start, rows, columns, values)))
    with pytest.raises(IndexError, match="for an extent of 300"):
        result.tolist()
    lt.recover(result)
    np.testing.assert_array_equal(np.asarray(result), expected)


def test_a_bad_index_in_one_lane_of_a_scatter_leaves_its_row_alone(device):
    indices = np.arange(40)[None] % 4
    result = lt.scatter(
        lt.zeros((3, 40), device=device),
        lt.asarray(indices, device=device),
        lt.ones((1, 40), device=device),
        axis=0,
    )
    lt.recover([result])
    np.testing.assert_array_equal(np.asarray(result), indices == np.arange(3)[:, None])


def test_a_compiled_step_goes_on_with_its_recovered_cache(device):
    cache = lt.zeros((3, 2), device=device)

    @lt.compile
    def step(position):
        cache[position] = 1.0
        return lt.sum(cache)

    assert float(step(lt.asarray(1, device=device))) == 2
    for position in 3, 2:
        with pytest.raises(IndexError, match="3, for an extent of 3"):
            float(step(lt.asarray(position, device=device)))
    lt.recover(cache)
    assert float(step(lt.asarray(2, device=device))) == 4
    assert cache.tolist() == [[0, 0], [1, 1], [1, 1]]
