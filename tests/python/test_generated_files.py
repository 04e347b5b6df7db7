"""The files that are generated from the op table are committed, and must agree with it."""

import subprocess
import sys
from pathlib import Path

GENERATOR = Path(__file__).parents[2] / "tools/generate_ops.py"


def test_generated_files_are_up_to_date():
    run = subprocess.run([sys.executable, GENERATOR, "--check"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
