"""The kernel benchmark still runs on each of the library's engines. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

from engines import OURS

ROOT = Path(__file__).parents[2]


def test_a_row_gives_the_right_result_on_each_engine(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
    options = ["--engines", ",".join(OURS), "--no-limits", "--seconds", "0.01", "--scale", "0.01"]
    command = [sys.executable, ROOT / "bench/run.py", *options, "gelu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
