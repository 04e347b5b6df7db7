"""The kit's report survives tests and programs that fail, crash and hang."""

import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tools/kit"))
import run_kit  # noqa: E402
from sampling import Sample  # noqa: E402

TESTS = """
import ctypes, pytest
import lazytensor as lt

def test_crash():
    ctypes.string_at(0)

def test_hang():
    ctypes.PyDLL(None).pause()

def test_failure():
    assert 1 + 1 == 3

def test_lost_device():
    lt.sum = None
    assert False

@pytest.mark.parametrize("n", range(20))
def test_sum(n):
    assert lt.sum(lt.ones(3)).item() == 3
"""


@pytest.fixture
def sample_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}/bindings/python:{ROOT}/tools/kit")

    def run(seconds=120, patience=5, **files):
        for name, source in files.items():
            (tmp_path / f"test_{name}.py").write_text(source)
        sample = Sample(["."], workers=1, patience=patience)
        sample.run(seconds)
        return sample

    return run


def test_every_test_runs_whatever_the_others_do(sample_of):
    sample = sample_of(faults=TESTS, broken="import absent_module")
    assert sample.verdict() == "FAILED: 20 passed and 5 did not, of 24"
    for expected in [
        "CRASHED: test_faults.py::test_crash\nSegmentation fault",
        "HUNG: test_faults.py::test_hang",
        "line 9 in test_hang",
        "FAILED: test_faults.py::test_failure",
        "assert (1 + 1) == 3",
        "No module named 'absent_module'",
    ]:
        assert expected in sample.text()


@pytest.mark.parametrize("source", ["import os; os.abort()", "import time; time.sleep(99)", ""])
def test_a_sample_of_no_tests_fails_in_time(sample_of, source):
    began = time.monotonic()
    assert sample_of(seconds=2, none=source).verdict().startswith("FAILED: 0 passed")
    assert time.monotonic() - began < 30


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("kill -SEGV $$", "FAILED: Segmentation fault"),
        ("trap '' INT; sleep 99", "FAILED: stopped after 1 s"),
        ("echo '| gelu | 0.25 | FAILED |'; exec sleep 99", "FAILED: stopped after 1 s"),
        ("echo '| gelu | 0.25 |'; exec sleep 99", "passed, as far as time allowed"),
    ],
)
def test_a_benchmark_passes_only_with_figures_and_no_failure(script, verdict):
    assert run_kit.run_program(["sh", "-c", script], 1, may_be_cut=True).verdict == verdict


def test_a_device_that_is_absent_is_reported(tmp_path):
    command = [sys.executable, run_kit.__file__, "tpu", "--seconds=6", "-o", tmp_path / "r.md"]
    assert run_kit.run_program(command, 60).verdict == "FAILED: ended with status 1"
    report = (tmp_path / "r.md").read_text()
    assert 'there is no device "tpu"' in report
    assert "| passed" not in report and "not run" not in report
