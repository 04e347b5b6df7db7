"""Times whole float32 models on lazytensor and its peers, and checks them against eager PyTorch."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from model_engines import ENGINES, ONNX_PEERS, OURS, PEERS, TORCH_PEERS, ModelWorker
from model_rows import DEFAULT_ROWS, ModelRow, parse_row
from report import Result, Table
from run import cpu_name, measure_machine, noting_failure
from worker import WorkerError

# Turns are short, so that a change in the machine's load falls on all the engines.
TURN_SECONDS = 0.2
FEWEST_ROUNDS = 3
STREAMED_BYTES = 1 << 29  # far more than the caches of most processors


@dataclass
class ModelResult(Result):
    """Its figures are milliseconds a call. Each dictionary is by engine."""

    peers = PEERS

    random_weights: bool = False
    turns: dict[str, list[float]] = field(default_factory=dict)
    first_call_seconds: dict[str, float] = field(default_factory=dict)
    peak_megabytes: dict[str, float] = field(default_factory=dict)
    relative_errors: dict[str, float] = field(default_factory=dict)
    fallbacks: dict[str, list[str]] = field(default_factory=dict)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"The default rows: {' '.join(DEFAULT_ROWS)}"
    )
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        default=DEFAULT_ROWS,
        metavar="MODEL[:BATCH[xSIZE]]",
        help="a timm model, or OWNER/NAME on the Hugging Face hub; "
        "SIZE is in tokens, pixels on a side, or seconds of speech",
    )
    add("-k", metavar="TEXT,...", default="", help="only the rows that contain one of these")
    usual = [engine for engine in ENGINES if engine != "lt-unfrozen"]
    add("-e", "--engines", default=",".join(usual), help=", ".join(ENGINES))
    add("--first-call", action="store_true", help="time it too, in new processes, one at a time")
    add("--seconds", type=float, default=15, help="how long to time each row, on all engines")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    cache = Path(__file__).parents[1] / "build/models"
    add("--cache", type=Path, default=cache, metavar="FOLDER", help="default: build/models")
    add("--save", type=Path, metavar="JSON")
    options = parser.parse_args()
    options.cache, chosen = options.cache.resolve(), options.engines.split(",")
    if unknown := [name for name in chosen if name not in ENGINES]:
        parser.error(f"no such engine: {', '.join(unknown)}")
    options.engines = [engine for engine in ENGINES if engine in chosen]
    if not 1 <= options.threads <= len(os.sched_getaffinity(0)):
        parser.error("--threads must be between 1 and the number of processors")
    kept = [row for row in options.rows if any(text in row for text in options.k.split(","))]
    try:
        options.rows = [parse_row(row, options.cache) for row in kept]
    except ValueError as error:
        parser.error(str(error))
    if not options.rows:
        parser.error(f"no row contains {options.k}")
    return options


def export_missing(options: argparse.Namespace) -> dict[ModelRow, str]:
    """Writes the files that the cache lacks. Returns what went wrong, by row."""
    with_onnx, errors = any(engine in ONNX_PEERS for engine in options.engines), {}
    with closing(ModelWorker("eager", options.threads, OMP_PROC_BIND="false")) as worker:
        for row in options.rows:
            if not row.facts() or (with_onnx and not row.onnx_file.exists()):
                try:
                    worker.ask("export", row, with_onnx)
                except WorkerError as error:
                    errors[row] = str(error)
    return errors


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.export_errors = options, export_missing(options)
        self.workers: dict[str, ModelWorker] = {}
        self.versions: dict[str, str] = {}
        self.machine: dict[str, Any] = {
            "cpu": cpu_name(),
            "threads": options.threads,
            "gflops": measure_machine("fma", options.threads),
            "gigabytes_a_second": measure_machine("stream", options.threads, STREAMED_BYTES, 0),
        }

    def close(self) -> None:
        for worker in self.workers.values():
            worker.send(None)  # so that they all end at once
        while self.workers:
            self.workers.popitem()[1].close()

    def start(self, engine: str, **variables: str) -> None:
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(self.options.cache / "inductor")
        if engine not in TORCH_PEERS:
            # OpenMP would pin the main thread, and other pools inherit its one processor.
            variables["OMP_PROC_BIND"] = "false"
        self.workers[engine] = ModelWorker(engine, self.options.threads, **variables)

    def ask(self, result: Result, *request: Any, among: list[str] | None = None) -> dict[str, Any]:
        """The replies of the engines that have not failed. They work at once."""
        engines = self.options.engines if among is None else among
        engines, replies = [engine for engine in engines if engine not in result.errors], {}
        for engine in engines:
            self.workers[engine].send(request)
        for engine in engines:
            with noting_failure(result, engine):
                replies[engine] = self.workers[engine].receive()
        return replies

    def ask_in_turn(self, result: Result, *request: Any) -> dict[str, Any]:
        replies: dict[str, Any] = {}
        for engine in self.options.engines:
            replies |= self.ask(result, *request, among=[engine])
        return replies

    @contextmanager
    def new_processes(self) -> Iterator[None]:
        """Each has an empty cache of lazytensor's kernels."""
        with tempfile.TemporaryDirectory() as cache, closing(self):
            for engine in self.options.engines:
                self.start(engine, LT_CACHE_DIR=f"{cache}/{engine}")
            yield

    @contextmanager
    def forked_processes(self, result: Result) -> Iterator[None]:
        """Copies of processes that have made their imports, and have run no model."""
        new = [engine for engine in self.options.engines if engine not in self.workers]
        for engine in new:
            self.start(engine)
        self.ask(result, "preload", among=new)
        for worker in self.workers.values():
            worker.send(("fork",))
        yield
        for engine, worker in list(self.workers.items()):
            worker.send(None)
            try:
                worker.receive()
            except WorkerError:  # the copy had crashed, so the None ended the original
                self.workers.pop(engine).close()

    def take_turns(self, result: ModelResult) -> None:
        deadline, rounds = time.monotonic() + self.options.seconds, 0
        while rounds < FEWEST_ROUNDS or time.monotonic() < deadline:
            if not (replies := self.ask_in_turn(result, "take_turn", TURN_SECONDS)):
                return
            for engine, milliseconds in replies.items():
                result.turns.setdefault(engine, []).append(milliseconds)
            rounds += 1

    def run(self, row: ModelRow) -> ModelResult:
        result = ModelResult(row.model.split("/")[-1], "models", [row.batch])
        facts = row.facts()
        if error := self.export_errors.get(row):
            result.errors = {e: error for e in self.options.engines if e in ONNX_PEERS or not facts}
        if not facts:
            return result
        result.extents.append(facts["size"])
        result.random_weights = facts["random_weights"]
        result.limit, result.limit_cause = facts["flops"] / self.machine["gflops"] / 1e6, "FMA"
        with self.new_processes() if self.options.first_call else self.forked_processes(result):
            self.versions |= self.ask(result, "load", row)
            if self.options.first_call:
                result.first_call_seconds = self.ask_in_turn(result, "first_call")
            else:
                self.ask(result, "first_call")
            self.take_turns(result)
            for engine, reply in self.ask(result, "finish").items():
                result.figures[engine] = statistics.median(result.turns[engine])
                result.peak_megabytes[engine] = reply["megabytes"]
                result.relative_errors[engine] = reply["error"]
                result.fallbacks[engine] = reply["fallbacks"]
        return result


def print_table(title: str, measure: str, results: list[ModelResult], engines: list[str]) -> None:
    print(f"\n{title}.\n")
    table = Table(engines, [engine for engine in engines if engine in OURS], limits=False)
    for result in results:
        figures = {e: x for e, x in getattr(result, measure).items() if e not in result.errors}
        table.add(replace(result, figures=figures))


def print_notes(results: list[ModelResult], versions: dict[str, str]) -> None:
    for result in results:
        if result.random_weights:
            print(f"- {result.name} has random weights: the published ones could not be downloaded")
        for engine, fallbacks in result.fallbacks.items():
            if fallbacks:
                print(f"- {result.name} on {engine} falls back for {', '.join(fallbacks)}")
    if errors := [x for result in results for x in result.relative_errors.values()]:
        print(f"- results that passed are within {max(errors):.1e} of eager's largest value")
    print(f"- versions: {', '.join(f'{name} {version}' for name, version in versions.items())}")


def main() -> int:
    options, results = parse_options(), []
    with closing(Session(options)) as session:
        print(
            "Median milliseconds a call. {cpu}, {threads} threads, {gflops:.0f} GFLOP/s at most, "
            "{gigabytes_a_second:.0f} GB/s from memory.\n".format(**session.machine)
        )
        table = Table(options.engines, [e for e in options.engines if e in OURS], limits=True)
        for row in options.rows:
            results.append(session.run(row))
            table.add(results[-1])
            if options.save:
                run = {"machine": session.machine, "versions": session.versions}
                rows = [asdict(result) for result in results]
                options.save.write_text(json.dumps(run | {"rows": rows}, indent=1))
    if options.first_call:
        title = "Seconds for the first call. lazytensor's cache starts empty; Inductor's is kept"
        print_table(title, "first_call_seconds", results, options.engines)
    title = "Peak resident megabytes of each process"
    title += "" if options.first_call else ", less the code that only its imports run"
    print_table(title, "peak_megabytes", results, options.engines)
    print("\nSpeed:")
    table.summarize(results)
    print_notes(results, session.versions)
    return 1 if any(result.errors for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
