"""Sets large fused workloads against the device's copy bandwidth, and matmul against PyTorch's.

Calls are queued back to back, so that the figures are the device's and not those of waiting for it.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from engines import DEVICE
from rows import ROWS, Row, normals, product
from worker import Runner, Worker, WorkerError, save_problem
from workloads import Array, Namespace

# PyTorch follows LT_DEVICE only to cuda, and is no peer on another GPU.
HAS_PEER = DEVICE in ("", "cpu") or DEVICE.startswith("cuda")
ENGINES = ["replay", "eager"] if HAS_PEER else ["replay"]
MOST_CALLS, BATCH_SECONDS, BATCHES = 20, 0.05, 5


class QueueingRunner(Runner):
    def measure(self, workload: Callable[..., Array], folder: Path) -> float:
        """The median seconds of a call. The result that is checked comes after the timed ones."""
        self.load_inputs(folder)
        self.call = self.engine.prepare_queued(workload)
        once = [self.time_batch(1) for _ in range(3)][-1]
        calls = max(1, min(MOST_CALLS, round(BATCH_SECONDS / once)))
        median = statistics.median(self.time_batch(calls) for _ in range(BATCHES))
        self.check()
        return median

    def time_batch(self, calls: int) -> float:
        began = time.perf_counter()
        self.engine.repeat(self.call, self.inputs, calls)
        self.engine.wait()
        return (time.perf_counter() - began) / calls


class QueueingWorker(Worker):
    runner = QueueingRunner


def copy(xp: Namespace, x: Array) -> Array:
    return x.clone() if hasattr(x, "clone") else x.copy()


def negate(xp: Namespace, x: Array) -> Array:
    """lazytensor would elide a copy, and this moves the same bytes."""
    return -x


class Session:
    def __init__(self, folder: Path, patience: float | None) -> None:
        self.folder, self.patience = folder, patience
        self.workers: dict[str, Worker] = {}
        self.has_failed = False

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    def rates(self, row: Row, engines: list[str], work: int | None = None) -> dict[str, float]:
        """Billions a second, by engine, of `work` or else of the bytes read and written."""
        for engine in set(engines) - set(self.workers):
            self.workers[engine] = QueueingWorker(engine, len(os.sched_getaffinity(0)))
            self.workers[engine].patience = self.patience
        traffic, rates = sum(save_problem(row, self.folder)), {}
        for engine in engines:
            try:
                seconds = self.workers[engine].ask("measure", row.function, self.folder)
                rates[engine] = (work or traffic) / seconds / 1e9
            except WorkerError as error:
                print(f"FAILED: {row.name} on {engine}: {error}", flush=True)
                self.workers.pop(engine).close()  # It may have lost its device.
                self.has_failed = True
        return rates


def print_cells(name: str, extents: str, *figures: str) -> None:
    print(f"{name:<16}{extents:<18}", *(f"{figure:>12}" for figure in figures), flush=True)


def print_row(row: Row, rates: dict[str, float], whole: float | None = None) -> None:
    figures = [f"{rates[e]:.5g}" if e in rates else "" for e in ("replay", "eager")]
    share = f"{rates['replay'] / whole:.0%}" if whole and "replay" in rates else ""
    print_cells(row.name.partition("*")[0], "x".join(map(str, row.extents)), *figures, share)


def compare_matmul(session: Session, side: int) -> None:
    print_cells("GFLOP/s", "float32, no TF32", "lazytensor", "PyTorch", "of PyTorch")
    row = product("matmul", side, side, side)
    rates = session.rates(row, ENGINES, 2 * side**3)
    print_row(row, rates, rates.get("eager"))


def compare_fused(session: Session, input_bytes: int) -> None:
    print_cells("GB/s", "read and written", "lazytensor", "PyTorch", "of best copy")
    copies: list[float] = []
    for function, engines in (copy, ENGINES[1:]), (negate, ENGINES):
        if engines:
            row = Row(function.__name__, "copy", function, (input_bytes // 4,), normals(1))
            rates = session.rates(row, engines)
            copies += rates.values()
            print_row(row, rates)
    for row in ROWS:
        if row.group == "fused" and row.streams:
            large = row.scaled(input_bytes / sum(x.nbytes for x in row.inputs()))
            print_row(large, session.rates(large, ENGINES), max(copies, default=None))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--megabytes", type=int, default=256, help="the size of each workload's inputs, in MiB")
    add("--side", type=int, default=4096, help="of the matrices")
    add("--patience", type=float, metavar="SECONDS", help="after which an engine counts as hung")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Session(Path(folder), options.patience)) as session,
    ):
        compare_matmul(session, options.side)
        print()
        compare_fused(session, options.megabytes << 20)
    return session.has_failed


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
