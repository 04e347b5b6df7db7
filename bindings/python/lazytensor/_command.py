"""The `lazytensor` command that pip installs, which hands over to the program in the package."""

import os
import signal
import sys
from pathlib import Path

from ._library import c, read_text
from .linalg import _use_installed_lapack


def main() -> None:
    _use_installed_lapack()
    if lapack := read_text(c.lt_setting_get, b"LT_LAPACK"):
        os.environ["LT_LAPACK"] = lapack
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    os.execv(Path(__file__).with_name("bin") / "lazytensor", sys.argv)
