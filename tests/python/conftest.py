"""Fixtures for all of the Python tests."""

import gc
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process with an empty kernel cache, which later calls share."""

    def run(source, *arguments, status=0, **variables):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        environment = {
            **os.environ,
            "PYTHONPATH": str(ROOT / "bindings" / "python"),
            "LT_CACHE_DIR": str(tmp_path / "cache"),
            **variables,
        }
        command = [sys.executable, script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def counters():
    """Gives how far a counter has risen since the test began, or since `counters.reset()`."""
    from lazytensor import metrics

    def rise(name):
        return metrics.counter_value(name) or 0

    rise.reset = metrics.clear_counters
    rise.reset()
    return rise


@pytest.fixture
def peak_of():
    """Gives how many bytes more than now are live at once while a function runs."""
    from lazytensor import metrics, sync

    def total(kind):
        return sum(device[kind] for device in json.loads(metrics.metrics_json())["memory"].values())

    def measure(function):
        gc.collect()
        sync()
        metrics.clear_all()
        before = total("live")
        function()
        assert metrics.counter_value("KernelLaunches")
        return total("peak") - before

    return measure
