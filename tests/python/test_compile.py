"""lt.compile replays a function, and never gives a stale result."""

import collections
import functools
import importlib
import sys
import threading
import time

import numpy as np
import pytest

import lazytensor as lt

SCALE = 2.0
UNRELATED = 0


def vector(*values):
    return lt.asarray(values, dtype=lt.float32)


def test_a_replay_records_no_ops(counters):
    step = lt.compile(lambda x, y: x * 0.5 + y)
    assert step(vector(2), vector(1)).tolist() == [2]
    counters.reset()
    assert step(vector(4), vector(5)).tolist() == [7]
    assert counters("lt::add") == 0


def test_arguments_and_results_may_nest():
    Pair = collections.namedtuple("Pair", "left right")

    @lt.compile
    def shuffle(tree, *, extra):
        return {"sum": tree["a"][0] + tree["a"][1].left, "rest": [Pair(extra * 2, None), "text", 3]}

    for n in (1, 2):
        result = shuffle({"a": [vector(n), Pair(vector(10), 0)]}, extra=vector(n))
        assert result["sum"].tolist() == [10 + n]
        assert result["rest"][0].left.tolist() == [2 * n]
        assert result["rest"][1:] == ["text", 3]


def test_each_shape_dtype_and_layout_gets_its_own_result():
    def program(x):
        return lt.sum(x, axis=0) * x.shape[0]

    compiled, square = lt.compile(program), lt.reshape(lt.arange(4.0), (2, 2))
    for x in [square, square.T, square[::-1], lt.ones((3, 2)), lt.astype(square, lt.int32)] * 2:
        assert (compiled(x).tolist(), compiled(x).dtype) == (program(x).tolist(), program(x).dtype)


def test_each_python_scalar_gets_its_own_result():
    compiled = lt.compile(lambda x, n: 1 / (x * n) if n == 0 else x * n)
    for n in [1, 1.0, True, 2, 0.0, -0.0, np.float64(3), np.int64(3)] * 2:
        x = lt.asarray([3], dtype=lt.int32)
        assert repr(compiled(x, n)) == repr(compiled.__wrapped__(x, n))


def test_arguments_that_come_to_alias_get_their_own_result():
    @lt.compile
    def bump_then_add(a, b):
        a += 1
        return a + b

    for _ in range(2):
        assert bump_then_add(vector(1, 1), vector(1, 1)).tolist() == [3, 3]
        x = vector(1, 1)
        assert bump_then_add(x, x).tolist() == [4, 4]
        y = vector(1, 1, 1)
        assert bump_then_add(y[:2], y[1:]).tolist() == [4, 3]


def test_a_returned_argument_or_view_still_aliases():
    compiled = lt.compile(lambda x: (x, x[1:]))
    for _ in range(2):
        x = vector(1, 2)
        same, tail = compiled(x)
        same += 1
        tail += 1
        assert x.tolist() == [2, 4]


def test_tensors_in_a_closure_are_read_and_written_on_each_call(counters):
    weight, total = vector(1), vector(0)
    accumulate = lt.compile(lambda x: lt.add(total, x * weight, out=total))
    accumulate(vector(1))
    weight *= 10
    counters.reset()
    accumulate(vector(2))
    assert (total.tolist(), counters("lt::add")) == ([21], 0)


def scaled(x):
    return x * SCALE


def test_a_global_is_watched_through_the_functions_that_are_called(monkeypatch, counters):
    compiled = lt.compile(lambda x: scaled(x))
    assert compiled(vector(1)).tolist() == [2]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert compiled(vector(1)).tolist() == [3]
    monkeypatch.setitem(globals(), "SCALE", float("3"))
    monkeypatch.setitem(globals(), "UNRELATED", 1)
    counters.reset()
    assert (compiled(vector(1)).tolist(), counters("lt::multiply")) == ([3], 0)


def test_a_closure_variable_is_watched():
    factor = 2
    compiled = lt.compile(lambda x: x * factor)
    for factor in (2, 3, vector(4), vector(5)):
        assert compiled(vector(1)).tolist() == (vector(1) * factor).tolist()


def test_the_contents_of_containers_and_arrays_are_watched():
    table, options, array = [1], {"inner": {"bias": 0}}, np.zeros(1, np.float32)
    compiled = lt.compile(lambda x: x * sum(table) + options["inner"]["bias"] + array)
    assert compiled(vector(1)).tolist() == [1]
    table.append(1)
    assert compiled(vector(1)).tolist() == [2]
    options["inner"]["bias"] = 10
    assert compiled(vector(1)).tolist() == [12]
    array[0] = 100
    assert compiled(vector(1)).tolist() == [112]


class Layer:
    __slots__ = ("gain",)

    def __call__(self, x):
        return x * self.gain


class Model:
    offset = 0

    def __init__(self):
        self.layers = [Layer()]
        self.layers[0].gain = 2
        self.calls = 0

    @property
    def shift(self):
        return self.offset

    @lt.compile
    def forward(self, x):
        return functools.reduce(lambda y, layer: layer(y), self.layers, x) + self.shift


def test_the_attributes_that_a_method_names_are_watched(counters):
    model = Model()
    assert model.forward(vector(1)).tolist() == [2]
    model.layers[0].gain = 3
    assert model.forward(vector(1)).tolist() == [3]
    model.offset = 10
    assert model.forward(vector(1)).tolist() == [13]
    model.calls += 1
    counters.reset()
    assert (model.forward(vector(2)).tolist(), counters("lt::add")) == ([16], 0)
    assert Model().forward(vector(1)).tolist() == [2]


def test_attributes_with_computed_names_are_watched():
    model = Model()
    compiled = lt.compile(lambda x, suffix: x + getattr(model, "call" + suffix))
    for model.calls in (1, 2):
        assert compiled(vector(0), "s").tolist() == [model.calls]


def test_a_function_that_changes_python_state_runs_every_time():
    state = {"steps": 0, "total": vector(0)}

    @lt.compile
    def counting(x):
        state["steps"] += 1
        state["total"] = state["total"] + x
        return x * state["steps"]

    with pytest.warns(RuntimeWarning, match="counting"):
        assert [counting(vector(1)).item() for _ in range(3)] == [1, 2, 3]
    assert state["total"].tolist() == [3]


def test_changing_a_container_that_was_passed_is_refused():
    @lt.compile
    def update(parameters, in_place):
        if in_place:
            parameters["w"] += 1
        else:
            parameters["w"] = parameters["w"] + 1

    parameters = {"w": vector(0)}
    update(parameters, in_place=True)
    with pytest.raises(RuntimeError, match="changed a list or dict"):
        update(parameters, in_place=False)
    assert parameters["w"].tolist() == [1]


def test_a_numpy_argument_is_an_input(counters):
    double = lt.compile(lambda x: x * 2)
    assert [double(np.array([n])).item() for n in (1, 2, 3)] == [2, 4, 6]
    assert counters("lt::multiply") == 1


WRITES = {
    "in place": lambda state, x: state.__iadd__(x),
    "through a view": lambda state, x: state[1:].__imul__(x[1:]),
    "of another input": lambda state, x: state.__setitem__(..., x),
    "of a constant": lambda state, x: state.__setitem__(..., 1),
}


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_to_an_array_argument_reaches_the_array(library, write):
    xp, compiled = importlib.import_module(library), lt.compile(write)
    got, want = xp.ones(4)[::2], xp.ones(4)[::2]
    for n in (0, 1, 2, 3):
        got += n
        want += n
        compiled(got, xp.ones(2) * n)
        write(want, xp.ones(2) * n)
        assert got.tolist() == want.tolist()


def test_a_write_that_cannot_reach_an_array_is_refused_before_anything_runs():
    array, total = np.zeros(3, np.float32), vector(0)

    @lt.compile
    def bump(a, b):
        lt.add(total, 1, out=total)
        a += b

    with pytest.raises(RuntimeError, match="share memory"):
        bump(array[1:], array[:2])
    with pytest.raises(RuntimeError, match="share memory"):
        lt.compile(lambda a: a.__iadd__(1) + array)(array)
    with pytest.raises(ValueError, match="read-only"):
        bump(np.broadcast_to(array[0], 2), array[:2])
    bump(array[:2], np.broadcast_to(np.float32(1), 2))
    assert (array.tolist(), total.item()) == ([1, 1, 0], 1)


def test_pytorch_tensors_are_inputs_and_are_watched():
    import torch

    given, enclosed = torch.zeros(1), torch.zeros(1)
    compiled = lt.compile(lambda x: lt.asarray(x) + enclosed)
    for n in (1, 2):
        given += 1
        assert compiled(given).item() == 11 * n - 10
        enclosed += 10


def test_a_bound_method_as_an_argument_is_captured_once(counters):
    layer, apply = Model().layers[0], lt.compile(lambda function, x: function(x))
    assert [apply(layer.__call__, vector(n)).item() for n in (1, 2)] == [2, 4]
    assert counters("lt::multiply") == 1


def test_replays_draw_the_random_numbers_that_plain_calls_would():
    def draw():
        return lt.random.uniform(4)

    def three_draws(function):
        lt.random.seed(7)
        return [function().tolist() for _ in range(3)]

    expected = three_draws(draw)
    assert three_draws(lt.compile(draw)) == expected
    assert expected[1] != expected[2]


def seed_first():
    lt.random.seed(7)
    return lt.random.uniform(2), lt.nn.dropout(lt.ones(8)), lt.random.normal(2, key=1)


def seed_between_draws():
    first = lt.random.normal(2)
    lt.random.set_state((2**64 - 1, 5))
    second, state = lt.random.integers(2, high=1000), lt.random.get_state()
    third = lt.random.permutation(9)
    lt.random.set_state(state)
    return first, second, third, lt.random.bernoulli(lt.full(9, 0.5))


def restore_the_state():
    first, state = lt.random.uniform(2), lt.random.get_state()
    second = lt.random.uniform(2)
    lt.random.set_state(state)
    return first, second, lt.random.uniform(2)


@pytest.mark.filterwarnings("ignore:.*restore_the_state reads the random state")
@pytest.mark.parametrize("draw", [seed_first, seed_between_draws, restore_the_state])
def test_seeding_inside_gives_the_numbers_and_the_state_of_plain_calls(draw):
    def three_calls(function):
        lt.random.seed(1)
        return [([x.tolist() for x in function()], lt.random.uniform().item()) for _ in range(3)]

    assert three_calls(lt.compile(draw)) == three_calls(draw)


def test_a_function_that_seeds_is_replayed(counters):
    compiled = lt.compile(seed_first)
    compiled(), compiled()
    assert counters("lt::dropout") == 1


def test_reading_a_value_during_capture_is_an_error_that_leaves_nothing_behind():
    @lt.compile
    def branching(x):
        x += 1
        return x if lt.sum(x) > 0 else -x

    x = vector(1)
    with pytest.raises(RuntimeError, match="captur"):
        branching(x)
    assert (x * 2).tolist() == [2]


def test_a_result_that_could_hide_tensors_is_refused():
    with pytest.raises(TypeError, match="Model"):
        lt.compile(Model)()


def test_compiled_functions_nest():
    inner = lt.compile(scaled)
    outer = lt.compile(lambda x: inner(x) + 1)
    assert [f(vector(n)).item() for n in (1, 2) for f in (inner, outer)] == [2, 3, 4, 5]


def test_only_the_most_recent_captures_are_kept(counters):
    compiled = lt.compile(lambda x, n: x + n)
    for n in range(100):
        compiled(vector(0), n)
    counters.reset()
    assert (compiled(vector(0), 90).item(), counters("lt::add")) == (90, 0)
    assert (compiled(vector(0), 0).item(), counters("lt::add")) == (0, 1)


def test_threads_share_a_compiled_function():
    compiled, results = lt.compile(lambda x: lt.sum(x * 2)), {}

    def work(n):
        results[n] = {compiled(lt.ones(20 + n % 2) * n).item() for _ in range(50)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: {2 * n * (20 + n % 2)} for n in range(4)}


def recaptures(function, *args, **kwargs):
    """The reasons that are given for a call. Each must name the line of the call."""
    with lt.debug.explain() as lines:
        _, line = function(*args, **kwargs), sys._getframe().f_lineno
    lines = [text for text in lines if text.startswith("recapture of ")]
    assert all(text.endswith(f"; at {__file__}:{line}") for text in lines)
    return [text.partition(" by lt.compile: ")[2].rpartition("; at ")[0] for text in lines]


def test_a_recapture_is_explained():
    model, square = Model(), lt.ones((2, 2))

    @lt.compile
    def step(batch, rate=1):
        batch["x"] *= rate
        return model.forward(batch["x"])

    assert recaptures(step, {"x": vector(1)}, 1) == recaptures(step, {"x": vector(2)}, 1) == []
    assert recaptures(step, {"x": vector(1)}, 2) == ["argument rate was 1, is now 2"]
    assert recaptures(step, {"x": square}, 2) == [
        "argument batch['x'] was float32 [1], is now float32 [2,2]"
    ]
    assert recaptures(step, {"x": square.T}, 2) == ["argument 0 is no longer contiguous"]
    model.layers[0].gain = 3
    assert recaptures(step, {"x": square}, 2) == ["model.layers[0].gain was 2, is now 3"]
    model.forward(square)
    assert recaptures(Model().forward, square) == ["argument self is now another object"]


def test_a_capture_that_was_not_kept_is_explained():
    timed = lt.compile(lambda x: x * time.time())
    with pytest.warns(RuntimeWarning, match="calls time.time"):
        timed(vector(1))
        reasons = recaptures(timed, vector(1))
    assert reasons == ["on the last call it calls time.time, whose result cannot be watched"]
