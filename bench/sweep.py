"""Times every op at a small, a large and an awkward shape, beside NumPy and PyTorch.

Each result is checked against theirs. It lists the rows that are slow, or with --all every row.
"""

import argparse
import importlib
import os
import re
import statistics
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from report import Result, Table
from run import cpu_name, noting_failure
from sweep_inputs import SIZES, make_input
from sweep_rows import ROWS, Row, ops_without_a_row
from worker import Worker

MODULES = {"numpy": "numpy", "torch": "torch", "lt": "lazytensor"}
# A row is slow if it takes the peers this long, and us that many times longer.
LONG_MICROSECONDS, SLOW_RATIO = 100, 1.5
TURN_SECONDS, MOST_TURNS = 0.02, 3
CHECKED_ELEMENTS = 997


@dataclass
class SweepResult(Result):
    """Its figures are microseconds."""

    peers = ("numpy", "torch")

    def shape(self) -> str:
        return self.group

    def is_long(self) -> bool:
        peer = self.best_peer()
        return peer is not None and self.figures[peer] > LONG_MICROSECONDS

    def is_slow(self) -> bool:
        return self.is_long() and (self.speedup("lt") or 1) < 1 / SLOW_RATIO


def put(x: Any, key: Any, values: Any) -> Any:
    x[key] = values
    return x


class Sweeper:
    """What a worker can be asked to do."""

    def __init__(self, engine: str) -> None:
        self.engine, self.xp = engine, importlib.import_module(MODULES[engine])
        nn = self.xp.nn.functional if engine == "torch" else getattr(self.xp, "nn", None)
        self.names = {"xp": self.xp, "nn": nn, "put": put, "rng": np.random.default_rng(0)}

    def call(self) -> Any:
        results = self.function(*self.inputs)
        if self.engine == "lt":
            self.xp.eval(results)
            self.xp.wait()
        return results

    def load(self, row: Row, size: str) -> list[Any]:
        """Returns some elements of each result."""
        arrays = [make_input(letter, SIZES[size], i) for i, letter in enumerate(row.inputs)]
        self.inputs = [self.xp.asarray(array, copy=True) for array in arrays]
        source = f"lambda {', '.join('abcd'[: len(arrays)])}: {getattr(row, self.engine)}"
        self.function = eval(source, self.names)
        results = self.call()
        flat = [
            np.ravel(np.asarray(x)) for x in (results if isinstance(results, tuple) else [results])
        ]
        return [x[:: x.size // CHECKED_ELEMENTS + 1].astype(np.complex128) for x in flat]

    def take_turn(self) -> float:
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            began = time.perf_counter()
            self.call()
            times.append(time.perf_counter() - began)
        return min(times) * 1e6


class SweepWorker(Worker):
    runner = Sweeper


def agree(row: Row, ours: list[Any], theirs: list[Any]) -> bool:
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        return False
    return row.name.startswith(("random", "dropout")) or all(
        np.allclose(a, b, rtol=1e-3, atol=1e-3 * np.median(np.abs(b)))
        for a, b in zip(ours, theirs, strict=True)
    )


def measure(row: Row, size: str, workers: dict[str, SweepWorker]) -> SweepResult:
    result, samples = SweepResult(row.name, size, []), {}
    for engine in (engine for engine in workers if getattr(row, engine)):
        with noting_failure(result, engine):
            samples[engine] = workers[engine].ask("load", row, size)
    peers = [samples[engine] for engine in samples if engine != "lt"]
    if "lt" in samples and not any(agree(row, samples["lt"], theirs) for theirs in peers):
        result.errors["lt"] = "its result is not that of a peer"
    for _ in range(MOST_TURNS):
        for engine in samples:
            microseconds = workers[engine].ask("take_turn")
            result.figures[engine] = min(result.figures.get(engine, np.inf), microseconds)
        if not result.is_slow():  # Noise only adds time.
            break
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for rows")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if missing := ops_without_a_row():
        parser.exit(1, f"bench/sweep_rows.py lacks: {', '.join(sorted(missing))}\n")
    if not (rows := [row for row in ROWS if re.search(options.pattern, row.name)]):
        parser.error(f"no row matches '{options.pattern}'")

    print(f"Microseconds a call. {cpu_name()}, {options.threads} threads.\n")
    table, results = Table(list(MODULES), ["lt"], limits=False), []
    with ExitStack() as stack:
        workers = {
            e: stack.enter_context(closing(SweepWorker(e, options.threads))) for e in MODULES
        }
        for row in rows:
            for size in SIZES:
                results.append(result := measure(row, size, workers))
                if options.all or result.is_slow() or result.errors:
                    table.add(result)
    long = [result for result in results if result.is_long()]
    table.summarize(results)
    mean = statistics.geometric_mean([result.speedup("lt") or 1 for result in long] or [1])
    slow = sum(result.is_slow() for result in long)
    print(f"- {len(long)} take the peers over {LONG_MICROSECONDS} us: {mean:.2f}x, and {slow} slow")
    return 1 if any(result.errors for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
