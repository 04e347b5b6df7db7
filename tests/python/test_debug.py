"""The metrics, the explain mode and the debugging switches, as Python shows them."""

import inspect
import json
import time

import numpy as np
import pytest

import lazytensor as lt
from lazytensor import debug, metrics


def test_counters_count_ops_and_can_be_cleared():
    metrics.clear_all()
    x = lt.ones(2)
    x += lt.add(x, x, out=x) + 1
    metrics.increment_counter('own "counter"', 5)
    assert (metrics.counter_value("lt::add"), metrics.counter_value('own "counter"')) == (3, 5)
    assert sorted(metrics.counter_names())[-1] == 'own "counter"'
    metrics.clear_counters()
    assert (metrics.counter_names(), metrics.counter_value("lt::add")) == ([], None)


def test_metric_data_has_the_layout_of_pytorch_xla():
    metrics.clear_all()
    start = time.time()
    for size in (10, 30):
        lt.asarray(np.zeros(size, np.float32))
    count, total, samples = metrics.metric_data("OutboundData")
    assert (count, total, [value for _, value in samples]) == (2, 160, [40, 120])
    assert start - 1 < samples[0][0] <= samples[1][0] < time.time() + 1
    assert "OutboundData" in metrics.metric_names()
    metrics.clear_metrics()
    assert metrics.metric_data("OutboundData") is None


def test_the_short_report_is_a_part_of_the_full_one():
    metrics.clear_all()
    (lt.ones(2) + 1).tolist()
    metrics.increment_counter("fallback::sort")
    assert metrics.executed_fallback_ops() == ["fallback::sort"]
    assert "Counter: lt::add\n  Value: 1\n" in metrics.metrics_report()
    short = metrics.short_metrics_report()
    assert "Metric: ExecuteTime\n  TotalSamples: 1\n" in short
    assert "lt::add" not in short
    assert metrics.short_metrics_report(["lt::add"], []) == "Counter: lt::add\n  Value: 1\n"


def test_a_long_report_arrives_whole():
    names = [f"counter {n:0150}" for n in range(100)]
    for name in names:
        metrics.increment_counter(name)
    assert set(names) <= set(metrics.counter_names())
    metrics.clear_counters()


def explained(action):
    """The lines that name the line of the lambda `action`."""
    place = f"{__file__}:{inspect.getsourcelines(action)[1]}"
    with debug.explain() as lines:
        action()
    assert lines
    assert all(place in line for line in lines)
    return "\n".join(lines)


def step(x, clipped=False):
    y = lt.sinh(x) * 3 + x
    return lt.abs(y) if clipped else y


@pytest.fixture
def batch():
    x = lt.asarray(np.ones((32, 128), np.float32))
    lt.eval(step(x))
    return x


def test_explain_is_silent_about_a_step_that_it_has_seen(batch):
    with debug.explain() as lines:
        lt.eval(step(batch))
    assert lines == []


def test_explain_names_a_new_shape(batch):
    other = lt.asarray(np.ones((33, 128), np.float32))
    assert "was float32 [32,128], is now float32 [33,128]" in explained(
        lambda: lt.eval(step(other))
    )


def test_explain_names_a_new_dtype(batch):
    half = lt.asarray(np.ones((32, 128), np.float16))
    assert "is now float16 [32,128]" in explained(lambda: lt.eval(step(half)))


def test_explain_names_a_branch(batch):
    assert "abs" in explained(lambda: lt.eval(step(batch, clipped=True)))


def test_explain_names_a_hidden_read(batch):
    assert "read" in explained(lambda: np.allclose(step(batch), 0))


def test_explain_names_a_sync_for_a_shape(batch):
    assert "nonzero" in explained(lambda: lt.nonzero(step(batch)))


def test_explain_names_a_fallback(run_python):
    script = """\
        import lazytensor as lt
        x = lt.asarray([1.0], dtype=lt.float64)
        y = lt.exp(x)
        assert lt.metrics.executed_fallback_ops() == ["fallback::exp"]
    """
    # The strict device has no float64.
    (line,) = run_python(script, LT_DEVICE="strict", LT_LOG="explain").stderr.splitlines()
    assert "fallback of lt_exp" in line
    assert line.endswith("script.py:3")


def test_the_environment_turns_explain_on(run_python):
    script = "import lazytensor as lt\nx = lt.ones(3) + 1\nprint(x)\n"
    assert "script.py:3" in run_python(script, LT_LOG="explain").stderr


def test_a_label_appears_in_the_explanation():
    with debug.explain() as lines, debug.label("validation"):
        (lt.ones(2) + 1).tolist()
    assert "validation" in lines[0]


def test_settings_last_for_their_block_and_bad_ones_are_named(counters):
    with debug.settings(LT_EAGER=True):
        x = lt.exp(lt.ones(3)) + 1
        launched = counters("KernelLaunches")
    x = lt.exp(x) + 1
    assert counters("KernelLaunches") == launched >= 2
    with pytest.raises(ValueError, match="LT_NUM_THREADS"):
        debug.set_setting("LT_NUM_THREADS", "many")


def test_the_first_nan_is_reported():
    with debug.settings(LT_CHECK_NAN=True), pytest.raises(FloatingPointError, match="log"):
        (lt.log(lt.asarray([1.0, -1.0])) + 1).tolist()


def test_the_log_callback_gets_one_line_for_each_op():
    x, lines = lt.ones(1), []
    debug.set_log_callback(lambda topic, message: lines.append((topic, message)))
    with debug.settings(LT_LOG="ops"):
        lt.exp(x)
    debug.set_log_callback(None)
    assert [(topic, "exp" in message) for topic, message in lines] == [("ops", True)]


def test_the_graph_the_profile_and_the_trace_show_the_ops(counters):
    x = lt.cosh(lt.ones(3))
    assert "cosh" in debug.graph(x)
    assert debug.graph(x, format="dot").startswith("digraph")
    assert counters("KernelLaunches") == 0
    with debug.settings(LT_PROFILE=True):
        x.tolist()
        assert "cosh" in debug.kernel_report()
        assert json.loads(debug.chrome_trace())["traceEvents"]
