"""Times a float32 training step with AdamW on lazytensor, eager PyTorch and Inductor.

Each engine's losses are checked against eager's.
"""

import argparse
import ctypes
import gc
import os
import re
import statistics
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from engines import require_vectorising_inductor
from report import Result, Table
from run import cpu_name, noting_failure
from worker import Worker, reset_peak_memory, status_megabytes

DEFAULT_ROWS = [
    "llama:1x1024",
    "bert:8x128",
    "resnet18:8x224",
    "mobilenetv3_large_100:8x224",
    "lstm:32x64",
]
PEERS, OURS = ["eager", "inductor"], ["lt-compile", "lt-device"]
BATCHES = 4  # few, so that the loss falls
WARM_UP_STEPS = 3
STEPS_A_TURN = 3
LEARNING_RATE = 1e-4
# Of the first loss. Adam amplifies rounding, so two right runs drift apart.
LOSS_TOLERANCE = 0.02


@dataclass
class TrainingResult(Result):
    """Its figures are milliseconds a step."""

    peers = PEERS

    peak_megabytes: dict[str, float] = field(default_factory=dict)
    drifts: dict[str, float] = field(default_factory=dict)


class Trainer:
    """What a worker can be asked to do."""

    def __init__(self, engine: str) -> None:
        self.engine, self.device = engine, "lt" if engine == "lt-device" else "cpu"
        self.losses: list[float] = []

    def load(self, name: str, batch: int, size: int) -> None:
        import torch
        from training_rows import make_job

        if self.engine in OURS:
            import lazytensor.torch  # noqa: F401
        model, draw = make_job(name, batch, size)
        self.batches = [draw() for _ in range(BATCHES)]
        if self.engine in PEERS:
            model.to(memory_format=torch.channels_last)
        self.model = model.to(self.device)
        self.optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
        if self.engine == "inductor":
            require_vectorising_inductor()
            self.model = torch.compile(model, dynamic=False)
        elif self.engine == "lt-compile":
            self.model = torch.compile(model, backend="lazytensor", dynamic=False)
        self.end_step = torch.lt.synchronize if self.device == "lt" else lambda: None
        self.release_free_memory()
        self.loaded_megabytes = status_megabytes("RssAnon")

    def release_free_memory(self) -> None:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)

    def step(self) -> float:
        began = time.perf_counter()
        loss = self.model(*(x.to(self.device) for x in self.batches[len(self.losses) % BATCHES]))
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.end_step()
        self.losses.append(loss.item())
        return (time.perf_counter() - began) * 1e3

    def warm_up(self) -> None:
        """The peak counts from here, without the compilers' garbage."""
        for _ in range(WARM_UP_STEPS):
            self.step()
        self.release_free_memory()
        reset_peak_memory()

    def take_turn(self, steps: int) -> float:
        return min(self.step() for _ in range(steps))

    def finish(self) -> tuple[list[float], float]:
        mapped = status_megabytes("RssFile") + status_megabytes("RssShmem")
        return self.losses, status_megabytes("VmHWM") - mapped - self.loaded_megabytes


class TrainingWorker(Worker):
    runner = Trainer


def parse_row(text: str) -> tuple[str, int, int]:
    if not (match := re.fullmatch(r"([^:]+):([1-9]\d*)x([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not MODEL:BATCHxSIZE")
    return match[1], int(match[2]), int(match[3])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"The default rows: {' '.join(DEFAULT_ROWS)}"
    )
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        type=parse_row,
        default=[parse_row(row) for row in DEFAULT_ROWS],
        metavar="MODEL:BATCHxSIZE",
        help="llama, bert, lstm or a timm model; SIZE is in tokens, or pixels on a side",
    )
    add("-e", "--engines", default=",".join(PEERS + OURS), help="eager always runs")
    add("--steps", type=int, default=50)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    chosen = {"eager", *options.engines.split(",")}
    if unknown := chosen - {*PEERS, *OURS}:
        parser.error(f"no such engine: {', '.join(sorted(unknown))}")
    options.engines = [engine for engine in PEERS + OURS if engine in chosen]
    return options


def start(engine: str, threads: int) -> Worker:
    variables = {"TORCHINDUCTOR_CACHE_DIR": str(Path(__file__).parents[1] / "build/inductor")}
    if engine in OURS:  # OpenMP would pin the main thread, and our pool inherit its one processor.
        variables["OMP_PROC_BIND"] = "false"
    return TrainingWorker(engine, threads, **variables)


def run(row: tuple[str, int, int], options: argparse.Namespace) -> TrainingResult:
    result = TrainingResult(row[0], "training", list(row[1:]))
    with ExitStack() as stack:
        workers = {
            e: stack.enter_context(closing(start(e, options.threads))) for e in options.engines
        }

        def ask(*request: Any) -> dict[str, Any]:
            replies = {}
            for engine in [engine for engine in workers if engine not in result.errors]:
                with noting_failure(result, engine):
                    replies[engine] = workers[engine].ask(*request)
            return replies

        ask("load", *row)
        ask("warm_up")
        starts = range(WARM_UP_STEPS, max(options.steps, WARM_UP_STEPS + 1), STEPS_A_TURN)
        turns = [ask("take_turn", STEPS_A_TURN) for _ in starts]
        endings = ask("finish")
    for engine, (losses, megabytes) in endings.items() if "eager" in endings else ():
        expected = endings["eager"][0]
        drift = max(abs(a - b) for a, b in zip(losses, expected, strict=True)) / expected[0]
        if drift <= LOSS_TOLERANCE:
            result.figures[engine] = statistics.median(turn[engine] for turn in turns)
            result.peak_megabytes[engine], result.drifts[engine] = megabytes, drift
        else:
            result.errors[engine] = f"its losses are up to {drift:.2g} from eager's"
    return result


def print_means(results: list[TrainingResult]) -> None:
    for ours in OURS:
        for peer in PEERS:
            both = [r.figures for r in results if ours in r.figures and peer in r.figures]
            if ratios := [figures[peer] / figures[ours] for figures in both]:
                mean = statistics.geometric_mean(ratios)
                print(f"- {ours}: {mean:.2f}x {peer} by geometric mean; lowest {min(ratios):.2f}x")
    for engine in PEERS[1:] + OURS:
        if drifts := [r.drifts[engine] for r in results if engine in r.drifts]:
            print(f"- {engine}: losses differ from eager's by {max(drifts):.1e} of the first")


def main() -> int:
    options, results = parse_options(), []
    print(f"Milliseconds a step. {cpu_name()}, {options.threads} threads.\n")
    ours = [engine for engine in options.engines if engine in OURS]
    speeds = Table(options.engines, ours, limits=False)
    for row in options.rows:
        results.append(run(row, options))
        speeds.add(results[-1])
    print("\nPeak megabytes of resident data, beyond those of the loaded model.\n")
    peaks = Table(options.engines, ours, limits=False)
    for result in results:
        peaks.add(replace(result, figures=result.peak_megabytes))
    speeds.summarize(results)
    print_means(results)
    return 1 if any(result.errors for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
