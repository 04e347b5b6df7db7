"""A pytest plug-in by which several processes share one sample of the tests, and survive them.

A process claims a test by making its file in the folder KIT_JOURNAL, and writes the outcome there.
So a new process goes on after the test that ended another. sampling.py reads the files.
"""

import faulthandler
import hashlib
import itertools
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

JOURNAL = Path(os.environ["KIT_JOURNAL"])
PATIENCE = float(os.environ["KIT_PATIENCE"])


def digest(name: str) -> str:
    return hashlib.sha1(name.encode()).hexdigest()


def write(file: Path, content: object) -> None:
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(content))
    draft.replace(file)


def note(name: str, outcome: str, detail: str = "") -> None:
    fields = {"name": name, "outcome": outcome, "detail": detail}
    write(JOURNAL / f"{digest(name)}.test", fields | {"pid": os.getpid(), "time": time.time()})


def claim(name: str) -> bool:
    try:
        (JOURNAL / f"{digest(name)}.claim").touch(exist_ok=False)
    except FileExistsError:
        return False
    note(name, "running")
    return True


def in_turns(items: list[pytest.Item]) -> Iterator[pytest.Item]:
    """The folders take turns, each in a fixed shuffle, so that any start of it is a fair sample."""
    folders = defaultdict(list)
    for item in sorted(items, key=lambda item: digest(item.nodeid)):
        folders[item.path.parent].append(item)
    return filter(None, itertools.chain(*itertools.zip_longest(*folders.values())))


def has_lost_device() -> bool:
    import lazytensor as lt

    try:
        lt.sum(lt.asarray([1.0, 2.0])).item()
    except Exception:
        return True
    return False


reports: list[Any] = []


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    reports.append(report)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        note(report.nodeid, "failed", report.longreprtext)


def pytest_runtestloop(session: pytest.Session) -> bool:
    write(JOURNAL / "collected", [item.nodeid for item in session.items])
    for item in in_turns(session.items):
        if not claim(item.nodeid):
            continue
        # Unlike a signal's handler, this also ends a process that is stuck in a library.
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        reports.clear()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if failures := [report.longreprtext for report in reports if report.failed]:
            note(item.nodeid, "failed", "\n".join(failures))
            if has_lost_device():
                os._exit(1)
        else:
            note(item.nodeid, "skipped" if any(r.skipped for r in reports) else "passed")
    return True
