"""Runs workloads on lazytensor and its peers, and checks each result against float64 NumPy."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from engines import BUILD_FOLDER, DEVICE, ENGINES, OURS, PEERS
from report import Result, Table, draw_chart
from rows import ROWS, Row, find_row
from worker import Worker, WorkerError, save_problem

MACHINE_PROGRAM = BUILD_FOLDER / "bin/bench_machine"
# The engines take turns, so that a change in the machine's load falls on all of them. Each is
# given its median turn: on a shared core, the best one is a matter of luck.
ROUNDS = 5
UNITS = {
    "time": "Median milliseconds a call",
    "first-call": "Milliseconds for the first call of a process, with empty and with filled caches",
    "memory": "Megabytes by which the first call of a process raises its peak resident memory",
}


def parse_options() -> argparse.Namespace:
    groups = ", ".join(dict.fromkeys(row.group for row in ROWS))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help=f"names, patterns or groups ({groups}); default: all but large")
    add("-e", "--engines", default="lt,replay,c," + ",".join(PEERS), help=", ".join(ENGINES))
    add("-m", "--measure", choices=UNITS, default="time")
    add("--scale", default="1", help="multiples of the work, such as 0.1,1,10")
    add("--seed", type=int, help="draw other extents from this seed")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--seconds", type=float, default=0.3, help="how long to time each row on each engine")
    add("--patience", type=float, metavar="SECONDS", help="after which an engine counts as hung")
    add("--no-limits", action="store_true", help="do not measure the CPU's limits")
    add("--save", type=Path, metavar="JSON", help="add the results to this file")
    add("--reuse", type=Path, metavar="JSON", help="take the peers not run from a saved file")
    add("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    options.engines = options.engines.split(",")
    if unknown := [name for name in options.engines if name not in ENGINES]:
        parser.error(f"no such engine: {', '.join(unknown)}")
    if unknown := [pattern for pattern in options.rows if not select([pattern])]:
        parser.error(f"no row matches {', '.join(unknown)}; try {', '.join(r.name for r in ROWS)}")
    return options


def select(patterns: list[str]) -> list[Row]:
    if not patterns:
        return [row for row in ROWS if row.group != "large"]
    return [row for row in ROWS if any(row.group == p or fnmatch(row.name, p) for p in patterns)]


def measure_machine(*arguments: object) -> float:
    return float(subprocess.check_output([MACHINE_PROGRAM, *map(str, arguments)]))


def cpu_name() -> str:
    return str(re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0])


@contextmanager
def noting_failure(result: Result, column: str) -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        result.errors[column] = str(error)


class Session:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.workers: dict[str, Worker] = {}
        self.peak_gflops = 0 if options.no_limits else measure_machine("fma", options.threads)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    def worker(self, engine: str) -> Worker:
        if engine not in self.workers:
            self.workers[engine] = Worker(engine, self.options.threads)
            self.workers[engine].patience = self.options.patience
        return self.workers[engine]

    def describe(self) -> str:
        versions = [f"{e} {self.worker(e).ask('version')}" for e in self.options.engines]
        return (
            f"{UNITS[self.options.measure]}. {cpu_name()}, {self.options.threads} threads"
            + (f", {self.peak_gflops:.0f} GFLOP/s at most" if self.peak_gflops else "")
            + f". {', '.join(versions)}."
            + (f" LT_DEVICE is {DEVICE}.\n" if DEVICE else "\n")
        )

    def run(self, name: str, scale: float) -> Result:
        row = find_row(name, scale, self.options.seed)
        result = Result(row.name, row.group + row.name.removeprefix(name), list(row.extents))
        traffic = save_problem(row, self.folder)
        problem = (name, scale, self.options.seed, self.folder)
        if self.options.measure == "time":
            self.measure_time(result, ("load", *problem))
            if DEVICE in ("", "cpu") and self.peak_gflops:
                self.measure_limit(result, row, traffic)
        else:
            for engine in self.options.engines:
                self.measure_first_calls(result, ("first_call", *problem), engine)
        return result

    def measure_time(self, result: Result, request: tuple[object, ...]) -> None:
        medians: dict[str, list[float]] = {engine: [] for engine in self.options.engines}
        turn = ("sample", self.options.seconds / ROUNDS)
        for step in [request, ("check",), *[turn] * ROUNDS, ("check",)]:
            for engine in [engine for engine in medians if engine not in result.errors]:
                with noting_failure(result, engine):
                    reply = self.worker(engine).ask(*step)
                    if step is turn:
                        medians[engine].append(statistics.median(reply))
        for engine in [engine for engine in medians if engine not in result.errors]:
            result.figures[engine] = statistics.median(medians[engine])
        for engine in result.errors:  # Its process may have ended, or lost its device.
            self.workers.pop(engine).close()

    def measure_limit(self, result: Result, row: Row, traffic: tuple[int, int]) -> None:
        limits = []
        if row.flops:
            limits.append((row.flops(*row.extents) / self.peak_gflops / 1e6, "FMA"))
        if row.streams:
            bandwidth = measure_machine("stream", self.options.threads, *traffic)
            limits.append((sum(traffic) / bandwidth / 1e6, f"{bandwidth:.0f} GB/s"))
        if limits:
            result.limit, result.limit_cause = max(limits)

    def measure_first_calls(self, result: Result, request: tuple[object, ...], engine: str) -> None:
        """Two new processes share new cache folders. Memory is that of the second."""
        with tempfile.TemporaryDirectory() as cache, noting_failure(result, engine):
            caches = {"LT_CACHE_DIR": f"{cache}/lt", "TORCHINDUCTOR_CACHE_DIR": f"{cache}/inductor"}
            replies = []
            for _ in range(2):
                with closing(Worker(engine, self.options.threads, **caches)) as worker:
                    replies.append(worker.ask(*request))
            cold, warm = replies
            if self.options.measure == "memory":
                result.figures[engine] = max(warm["megabytes"], 0.1)
            else:
                result.figures |= {engine: cold["ms"], f"{engine} warm": warm["ms"]}


def load_results(path: Path | None) -> dict[str, Result]:
    saved = json.loads(path.read_text()) if path and path.exists() else {}
    return {key: Result(**fields) for key, fields in saved.items()}


def result_key(result: Result, options: argparse.Namespace) -> str:
    return f"{options.measure} of {result.name} {result.extents} on {options.threads} threads"


def save_result(result: Result, options: argparse.Namespace) -> None:
    saved = load_results(options.save) | {result_key(result, options): result}
    options.save.write_text(json.dumps({key: asdict(r) for key, r in saved.items()}, indent=1))


def make_table(options: argparse.Namespace) -> Table:
    engines = [e for e in ENGINES if e in options.engines or (options.reuse and e in PEERS)]
    ours = [engine for engine in engines if engine in OURS and not engine.endswith("-1")]
    if options.measure == "first-call":
        warm = [f"{engine} warm" for engine in engines if engine in (*ours, "inductor")]
        return Table(engines + warm, compared=[], limits=False)
    return Table(engines, ours, limits=options.measure == "time" and not options.no_limits)


def main() -> int:
    options = parse_options()
    reused, results = load_results(options.reuse), []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Session(options, Path(folder))) as session,
    ):
        print(session.describe())
        table = make_table(options)
        try:
            for row in select(options.rows):
                for scale in map(float, options.scale.split(",")):
                    result = session.run(row.name, scale)
                    if earlier := reused.get(result_key(result, options)):
                        peers = {e: figure for e, figure in earlier.figures.items() if e in PEERS}
                        result.figures = peers | result.figures
                    if options.save:
                        save_result(result, options)
                    table.add(result)
                    results.append(result)
        finally:  # also after Ctrl-C
            table.summarize(results)
    if options.chart and table.compared:
        draw_chart(results, table.compared[-1], options.chart)
    return 1 if any(result.errors for result in results) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except WorkerError as error:
        sys.exit(f"an engine did not start: {error}")
