"""Times PyTorch models on lazytensor and on PyTorch's own back ends, one process for each pair.

Every result is checked against eager PyTorch. Each process starts with empty compiler caches.
"""

import argparse
import copy
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from torch_workloads import WORKLOADS, Workload

ENGINES = ("eager", "inductor", "lt-compile", "lazy-core", "lt-device")
WARM_UP_STEPS = 3
TOLERANCE = 1e-4  # of the largest magnitude in the result


def prepare(engine: str) -> tuple[str, str | None, Callable[[], None]]:
    """The engine's device, its back end for torch.compile, and how it ends a step."""
    if engine == "lazy-core":
        from torch._lazy import mark_step, ts_backend

        ts_backend.init()
        return "lazy", None, mark_step
    if engine.startswith("lt-"):
        from lazytensor.torch import sync

        return ("lt", None, sync) if engine == "lt-device" else ("cpu", "lazytensor", lambda: None)
    return "cpu", None if engine == "eager" else engine, lambda: None


def make_step(workload: Workload, engine: str) -> Callable[[], Any]:
    device, backend, end_step = prepare(engine)
    model = copy.deepcopy(workload.model).to(device)
    inputs = tree_map_only(torch.Tensor, lambda x: x.to(device), workload.inputs)
    forward = torch.compile(model, backend=backend) if backend else model
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4) if workload.trains else None

    def step() -> Any:
        with torch.set_grad_enabled(workload.trains):
            result = workload.result(forward(**inputs))
        if optimizer:
            result.backward()
            optimizer.step()
            optimizer.zero_grad()
        result = result.detach()
        end_step()
        return result.cpu()

    return step


def timed(step: Callable[[], Any]) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def measure(name: str, engine: str, seconds: float) -> dict[str, Any]:
    torch.manual_seed(0)
    workload = WORKLOADS[name]()
    reference, step = make_step(workload, "eager"), make_step(workload, engine)
    expected = [reference() for _ in range(WARM_UP_STEPS + 1)][-1]
    first, *_ = (timed(step) for _ in range(WARM_UP_STEPS))
    error = ((step() - expected).abs().max() / expected.abs().max()).item()
    if not error <= TOLERANCE:
        sys.exit(f"the result is off by {error:.1e}")
    times: list[float] = []
    while sum(times) < seconds or len(times) < 5:
        times.append(timed(step))
    fallbacks = sys.modules["lazytensor"].metrics.executed_fallback_ops() if "lt-" in engine else []
    return {
        "first": first,
        "step": statistics.median(times),
        "error": error,
        "fallbacks": fallbacks,
    }


def measure_apart(name: str, engine: str, seconds: float) -> dict[str, Any] | None:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"LT_CACHE_DIR": f"{cache}/lt", "TORCHINDUCTOR_CACHE_DIR": f"{cache}/inductor"}
        command = [sys.executable, __file__, name, "-e", engine, f"--seconds={seconds}", "--worker"]
        done = subprocess.run(command, env=os.environ | caches, capture_output=True, text=True)
    if done.returncode == 0:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    print(f"{name} on {engine}: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
    return None


def print_ratio(rows: list[dict[str, Any]], figure: str, peer: str, ours: str) -> None:
    pairs = [(row[peer], row[ours]) for row in rows if row.get(peer) and row.get(ours)]
    if pairs:
        mean = statistics.geometric_mean(theirs[figure] / mine[figure] for theirs, mine in pairs)
        print(f"{figure}: {ours} is {mean:.2f}x as fast as {peer}, over {len(pairs)} workloads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("-e", "--engines", default=",".join(ENGINES))
    parser.add_argument("--seconds", type=float, default=2, help="to time each for")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    engines = options.engines.split(",")
    if options.worker:
        print(json.dumps(measure(options.names[0], engines[0], options.seconds)))
        return
    print(f"| step, ms (first call, s) | {' | '.join(engines)} |\n|{'---|' * (len(engines) + 1)}")
    rows = []
    for name in options.names:
        rows.append({engine: measure_apart(name, engine, options.seconds) for engine in engines})
        cells = (
            f"{cell['step'] * 1e3:.1f} ({cell['first']:.1f}) {' '.join(cell['fallbacks'])}".strip()
            if cell
            else "fails"
            for cell in rows[-1].values()
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print_ratio(rows, "step", "inductor", "lt-compile")
    print_ratio(rows, "first", "inductor", "lt-compile")
    print_ratio(rows, "step", "lazy-core", "lt-device")


if __name__ == "__main__":
    main()
