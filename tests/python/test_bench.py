"""The benchmarks still run, and cover what they say. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

from engines import OURS
from sweep_rows import ops_without_a_row

ROOT = Path(__file__).parents[2]


def test_a_row_gives_the_right_result_on_each_engine(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
    options = ["--engines", ",".join(OURS), "--no-limits", "--seconds", "0.01", "--scale", "0.01"]
    command = [sys.executable, ROOT / "bench/run.py", *options, "gelu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_sweep_has_a_row_for_every_op():
    assert not ops_without_a_row()
