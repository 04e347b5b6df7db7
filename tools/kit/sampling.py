"""Runs as many tests as time allows, in processes that are replaced when a test ends them."""

import json
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from child import Child

OUTCOMES = ("passed", "failed", "crashed", "hung", "skipped", "cut off")
FAULTS = ("failed", "crashed", "hung")
MOST_DETAILS, DETAIL_LINES, LINE_LENGTH = 30, 40, 1000


@dataclass
class Test:
    name: str
    outcome: str
    detail: str
    pid: int
    time: float


def folder_of(name: str) -> str:
    return Path(name.partition("::")[0]).parent.name


def shortened(text: str) -> str:
    lines = [line[:LINE_LENGTH] for line in text.splitlines()]
    if len(lines) > DETAIL_LINES:
        lines[DETAIL_LINES // 2 : -DETAIL_LINES // 2] = ["..."]
    return "\n".join(lines)


class Sample:
    def __init__(self, arguments: list[str], workers: int, patience: float) -> None:
        self.arguments, self.workers, self.patience = arguments, workers, patience
        self.collected: list[str] = []
        self.tests: dict[str, Test] = {}
        self.failed_starts: list[str] = []

    def start(self, journal: Path) -> Child:
        options = ["-p", "sampling_plugin", "-p", "no:cacheprovider", "--capture=sys", "--tb=short"]
        return Child(
            [sys.executable, "-m", "pytest", "-qq", *options, *self.arguments],
            KIT_JOURNAL=str(journal),
            KIT_PATIENCE=str(self.patience),
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
            OMP_NUM_THREADS="1",
        )

    def read(self, journal: Path) -> None:
        for file in journal.glob("*.test"):
            if file.stem not in self.tests or self.tests[file.stem].outcome == "running":
                self.tests[file.stem] = Test(**json.loads(file.read_text()))
        if not self.collected and (journal / "collected").exists():
            self.collected = json.loads((journal / "collected").read_text())

    def needs_successor(self, ended: Child) -> bool:
        """Blames the test that it was running, if any."""
        own = [test for test in self.tests.values() if test.pid == ended.process.pid]
        for test in own:
            if test.outcome == "running":
                is_late = time.time() - test.time >= self.patience
                test.outcome = "hung" if is_late else "crashed"
                test.detail = f"{ended.ending()}\n{ended.output()}"
        has_run_any = any("::" in test.name for test in own)
        if not has_run_any and not self.collected:
            self.failed_starts.append(f"{ended.ending()}\n{ended.output()}")
        return has_run_any and not {test.name for test in self.tests.values()} >= {*self.collected}

    def run(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            journal = Path(folder)
            children = [self.start(journal) for _ in range(self.workers)]
            try:
                while children and time.monotonic() < deadline:
                    time.sleep(0.2)
                    for child in [child for child in children if child.ends_within(0)]:
                        child.kill()
                        children.remove(child)
                        self.read(journal)
                        if self.needs_successor(child):
                            children.append(self.start(journal))
            finally:
                for child in children:
                    child.kill()
            self.read(journal)
        for test in self.tests.values():
            if test.outcome == "running":
                # A process that is stuck in a driver outlives its own watchdog.
                elapsed = time.time() - test.time
                test.outcome = "hung" if elapsed > self.patience else "cut off"
                test.detail = f"still running after {elapsed:.0f} s"

    def with_outcome(self, *outcomes: str) -> list[Test]:
        return sorted(
            (t for t in self.tests.values() if t.outcome in outcomes), key=lambda t: t.time
        )

    def verdict(self) -> str:
        passed, faults = len(self.with_outcome("passed")), len(self.with_outcome(*FAULTS))
        if faults or self.failed_starts or not passed:
            return f"FAILED: {passed} passed and {faults} did not, of {len(self.collected)}"
        return f"passed: {passed} of {len(self.collected)} ran"

    def text(self) -> str:
        totals = Counter(map(folder_of, self.collected))
        counts = Counter((folder_of(test.name), test.outcome) for test in self.tests.values())
        rows: list[list[object]] = [["", *OUTCOMES, "out of"]]
        rows += [[f, *(counts[f, o] for o in OUTCOMES), totals[f]] for f in sorted(totals)]
        lines = ["".join(f"{cell:>10}" for cell in row) for row in rows]
        lines += [f"\npytest did not start: {shortened(text)}" for text in self.failed_starts[:1]]
        for number, test in enumerate(self.with_outcome(*FAULTS)):
            lines.append(f"\n{test.outcome.upper()}: {test.name}")
            errors = [line for line in test.detail.splitlines() if line.startswith("E ")]
            brief = (errors or test.detail.splitlines() or [""])[0]
            lines.append(shortened(test.detail if number < MOST_DETAILS else brief))
        lines += [f"\ncut off: {t.name}, {t.detail}" for t in self.with_outcome("cut off")]
        return "\n".join(lines)
