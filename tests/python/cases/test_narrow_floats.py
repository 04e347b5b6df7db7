"""float16 and bfloat16 round once in an op, however many steps it takes."""

import numpy as np
import pytest
import torch

import lazytensor as lt

pytestmark = [
    pytest.mark.parametrize("name", ["float16", "bfloat16"]),
    pytest.mark.parametrize("device", ["cpu", "strict"]),
]

WRITES = {
    "scatter_add": lambda x, i, v: lt.scatter_add(
        x, i[:, None] * lt.ones_like(v, dtype=i.dtype), v, axis=0
    ),
    "scatter_reduce": lambda x, i, v: lt.scatter_reduce(
        x, lt.broadcast_to(i[:, None], v.shape), v, "add", axis=0
    ),
    "index_put": lambda x, i, v: lt.index_put(x, i, v, accumulate=True),
}


def rounded(array, name):
    return torch.from_numpy(array).to(getattr(torch, name)).double().numpy()


def upload(array, name, device):
    return lt.astype(lt.asarray(array.astype(np.float32), device=device), getattr(lt, name))


def check(tensor, exact, name):
    assert tensor.dtype == getattr(lt, name)
    np.testing.assert_array_equal(np.asarray(lt.astype(tensor, lt.float32)), rounded(exact, name))


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("rows", [5, 30_000])
def test_repeated_additions_do_not_stall(write, rows, name, device):
    x, values = np.arange(2.0 * rows).reshape(rows, 2) % 7, np.ones((3000, 2))
    indices = np.where(np.arange(3000) % 100, 1, -1)
    result = WRITES[write](
        upload(x, name, device), lt.asarray(indices, device=device), upload(values, name, device)
    )
    np.add.at(x, indices, values)
    check(result, x, name)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_scattered_product_may_pass_through_any_float32(size, name, device):
    x, factors = np.ones(size), np.array([2.0**15, 2.0**15, 17, 19, 23, 2.0**-14, 2.0**-14])
    indices = lt.zeros(len(factors), dtype=lt.int64, device=device)
    result = lt.scatter_reduce(
        upload(x, name, device), indices, upload(factors, name, device), "multiply"
    )
    x[0] = factors.prod()
    check(result, x, name)


def test_a_few_additions_write_only_their_own_elements(name, device, counters):
    x, values = (upload(np.ones((rows, 8)), name, device) for rows in (10_000, 4))
    indices = lt.asarray([3, 3, 7, 3], device=device)
    lt.sync()
    counters.reset()
    lt.eval(lt.index_put(x, indices, values, accumulate=True, out=x))
    assert counters("WrittenBytes") < 1000


def test_a_higher_difference_rounds_once(name, device):
    x = rounded(np.array([-40000, 40000, 60000, 1, 3000, 0.5, 7]), name)
    check(lt.diff(upload(x, name, device), n=2), np.diff(x, 2), name)
