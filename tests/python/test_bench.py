"""The benchmarks still run, and cover what they say. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

from engines import OURS
from report import Result, Table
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


def test_a_row_whose_peer_failed_counts_in_no_mean(capsys):
    whole = Result("whole", "group", [1], {"numpy": 2, "eager": 4, "lt": 1})
    partial = Result("partial", "group", [1], {"eager": 8, "lt": 1}, {"numpy": "no such op"})
    Table(["numpy", "eager", "lt"], ["lt"], limits=False).summarize([whole, partial])
    assert "geometric mean 2.00x the best peer over 1 rows" in capsys.readouterr().out
