"""A program that may crash or hang, and that leaves nothing running."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# How long a program has to end after a signal. One that is stuck in a driver is left behind.
GRACE_SECONDS = 2


class Child:
    def __init__(self, command: Sequence[str | Path], **variables: str) -> None:
        self.log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
            env=os.environ | variables,
            start_new_session=True,
        )

    def ends_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def interrupt(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.ends_within(GRACE_SECONDS)

    def kill(self) -> None:
        """Its own children too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def output(self) -> str:
        self.log.seek(0)
        return self.log.read().rstrip()

    def ending(self) -> str:
        status = self.process.returncode
        return f"ended with status {status}" if status >= 0 else f"{signal.strsignal(-status)}"
