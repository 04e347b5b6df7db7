"""Common subexpressions, and the dumps of the rewrite stage and the fuser."""

import re

import numpy as np
import pytest

import lazytensor as lt


def integers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(np.float32)


def evaluate(function, *arrays):
    """Checks the result against NumPy's. Returns the run's peak of bytes, above its inputs'."""
    tensors = [lt.asarray(array) for array in arrays]
    result = function(lt, *tensors)
    lt.wait()
    lt.metrics.clear_all()
    before = result.device.memory()["live"]
    np.testing.assert_array_equal(np.asarray(result), function(np, *arrays))
    return result.device.memory()["peak"] - before


def test_a_repeat_gives_way_to_a_twin_that_is_still_live(counters):
    def once(xp, x, w):
        y = x @ w
        return y * y

    def twice(xp, x, w):
        return (x @ w) * (x @ w)

    counts = []
    for function in (once, twice):
        evaluate(function, integers(100, 70), integers(70, 90))
        counts.append((counters("KernelLaunches"), counters("WrittenBytes")))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: (x + 1) * (x + 2),
        lambda xp, x: (x[1:] @ x) * (x[:-1] @ x),
        lambda xp, x: (x @ x) * (x.mT @ x),
        lambda xp, x: xp.sum(x, axis=0) * xp.sum(x, axis=1),
        lambda xp, x: xp.sum(x, axis=0) * xp.max(x, axis=0),
        lambda xp, x: (x - x.mT) * (x.mT - x),
    ],
    ids=["scalar", "offset", "strides", "axes", "combiner", "order"],
)
def test_values_that_differ_in_one_thing_stay_apart(function):
    evaluate(function, integers(20, 20))


def test_a_recomputation_is_not_merged_so_its_twin_need_not_be_stored():
    layers, x = 8, integers(256, 256)
    weights = [np.roll(np.eye(256, dtype=np.float32), shift + 1, 0) for shift in range(layers)]

    def there_and_back(recomputes):
        def function(xp, x, *weights):
            y, saved = x, []
            for weight in weights:
                saved.append(x @ weight)
                y = y @ weight + saved[-1]
            for weight, value in zip(weights[::-1], saved[::-1], strict=True):
                y = y @ weight - (x @ weight if recomputes else value)
            return y

        return function

    assert evaluate(there_and_back(False), x, *weights) >= layers * x.nbytes
    assert evaluate(there_and_back(True), x, *weights) <= layers * x.nbytes // 2


def pad(xp, x, before, after, value=None):
    if xp is np:
        return np.pad(x, (before, after), constant_values=value or 0)
    return lt.nn.pad(x, [(before, after)] * x.ndim, **({} if value is None else {"value": value}))


@pytest.mark.parametrize(
    ("inside", "widths", "value", "is_shared"),
    [
        (slice(1, 41), (1, 2), None, True),
        (slice(1, 41), (1, 2), 3, False),
        (slice(1, 41), (2, 1), None, False),
        (slice(1, 41), (1, 3), None, False),
        (slice(2, 42), (1, 2), None, False),
        (slice(2, 42), (2, 1), None, False),
    ],
)
def test_the_inside_of_a_padding_is_padded_again_only_if_that_differs(
    inside, widths, value, is_shared, counters
):
    def function(xp, x):
        padded = pad(xp, x, 1, 2)
        again = pad(xp, padded[inside, inside], *widths, value)
        return padded @ again[:43, :43]

    evaluate(function, integers(40, 40))
    is_on_cpu = lt.Device().name == "cpu"
    assert (counters("WrittenBytes") == 2 * 43 * 43 * 4) == (is_shared and is_on_cpu)


def test_outputs_with_their_channels_last_are_stored_once_and_keep_their_order(counters):
    x, w = integers(2, 16, 9, 9), integers(16, 16, seed=1)
    maps, weight = [lt.asarray(x)], lt.asarray(w[..., None, None])
    for _ in range(3):
        maps.append(lt.nn.conv(maps[-1], weight))
    depths = 3, 1, 2, 1
    results = [lt.asarray(lt.moveaxis(maps[depth], 1, -1), copy=True) for depth in depths]
    del maps
    lt.eval(*results)
    if lt.Device().name == "cpu":
        assert counters("WrittenBytes") == len(depths) * x.nbytes
    for result, depth in zip(results, depths, strict=True):
        expected = np.moveaxis(x, 1, -1) @ np.linalg.matrix_power(w.T, depth)
        np.testing.assert_array_equal(np.asarray(result), expected)


def test_a_pool_and_its_positions_share_their_padding(counters):
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).standard_normal((2, 62, 62)).astype(np.float32)
    ours = lt.asarray(x)
    results = [pool(ours, (3, 3), padding=1) for pool in (lt.nn.max_pool, lt.nn.argmax_pool)]
    lt.eval(*results)
    assert counters("WrittenBytes") < 2 * x.nbytes + 64 * 64 * 4
    expected = torch.nn.functional.max_pool2d_with_indices(torch.from_numpy(x), 3, padding=1)
    for result, reference in zip(results, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(result), reference.numpy())


NETWORK = """
    import numpy as np, lazytensor as lt

    shapes = (1, 16, 8, 8), (16, 16, 3, 3), (16, 1, 1)
    x, weight, p = (lt.asarray(np.ones(shape, "f")) for shape in shapes)
    y = lt.nn.conv(lt.nn.conv(x, weight) * (lt.exp(p) + lt.exp(p)), weight)
    lt.eval(y)
"""


def dumps(run_python, folder, stages):
    folder.mkdir()
    run_python(NETWORK, LT_DEVICE="cpu", LT_DUMP_DIR=str(folder), LT_DUMP_STAGES=stages)
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_graphs_stage_shows_the_graph_after_each_pass(run_python, tmp_path):
    ((name, text),) = dumps(run_python, tmp_path / "dump", "graphs").items()
    assert re.fullmatch(r"plan_[0-9a-f]{8}\.graphs", name)
    _, *parts = re.split(r"^# (.*)\n", text, flags=re.MULTILINE)
    graphs = dict(zip(parts[::2], parts[1::2], strict=True))
    assert list(graphs) == ["recorded", "common subexpressions", "layouts", "constants"]
    assert [graph.count("exp") for graph in graphs.values()] == [2, 1, 1, 1]
    assert graphs["constants"] != graphs["layouts"]


def test_the_fusions_stage_is_named_alike_in_every_process(run_python, tmp_path):
    first, second = (dumps(run_python, tmp_path / name, "fusions") for name in ("a", "b"))
    assert first == second
    ((name, text),) = first.items()
    assert re.fullmatch(r"plan_[0-9a-f]{8}\.fusions", name)
    assert len(re.findall(r"^\W*contract", text, flags=re.MULTILINE)) == 2
