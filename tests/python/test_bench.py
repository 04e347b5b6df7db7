"""The kernel benchmark still runs on each of the library's engines. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

from engines import OURS

RUN = Path(__file__).parents[2] / "bench/run.py"


def test_a_row_gives_the_right_result_on_each_engine():
    options = ["--engines", ",".join(OURS), "--no-limits", "--seconds", "0.01", "--scale", "0.01"]
    done = subprocess.run([sys.executable, RUN, *options, "gelu"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
