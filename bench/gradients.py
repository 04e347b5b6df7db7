"""Training steps that are written on lazytensor alone, beside jax.jit, Inductor and eager PyTorch.

Each engine has a process of its own, and they take turns. Memory is the most that a step
allocates, beyond the parameters and their velocities.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import gradient_models as models

MODELS: dict[str, models.Model] = {"gpt": models.GPT(), "resnet": models.ResNet()}
ENGINES: dict[str, Callable[[models.Model], models.Step]] = {
    "lazytensor": models.lazytensor_step,
    "jax.jit": models.jax_step,
    "inductor": lambda model: models.torch_step(model, compiled=True),
    "eager": models.torch_step,
}
ROUNDS, STEPS_PER_ROUND = 10, 5


def serve(engine: str, name: str, connection: Connection) -> None:
    step = ENGINES[engine](MODELS[name])
    while connection.recv():
        losses, seconds = [], []
        for _ in range(STEPS_PER_ROUND):
            start = time.perf_counter()
            losses.append(step())
            seconds.append(time.perf_counter() - start)
        time.sleep(0.2)  # For its threads to stop spinning.
        connection.send((losses, seconds))
    connection.send(peak_bytes(engine, step))


def peak_bytes(engine: str, step: models.Step) -> int | None:
    if engine == "lazytensor":
        import lazytensor as lt

        lt.metrics.clear_all()
        before = lt.Device().memory()["live"]
        step()
        return lt.Device().memory()["peak"] - before
    if engine != "eager":
        return None
    import torch

    with torch.profiler.profile(profile_memory=True) as profile:
        step()
    events: Any = profile.profiler.kineto_results.events()
    live = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        live += event.nbytes() if event.name() == "[memory]" else 0
        peak = max(peak, live)
    return peak


def measure(name: str, engines: list[str]) -> None:
    context, pipes = multiprocessing.get_context("spawn"), {}
    for engine in engines:
        pipes[engine], theirs = context.Pipe()
        context.Process(target=serve, args=(engine, name, theirs), daemon=True).start()
        theirs.close()
    losses: dict[str, list[float]] = {engine: [] for engine in engines}
    seconds: dict[str, list[float]] = {engine: [] for engine in engines}
    for _ in range(ROUNDS):
        for engine, pipe in pipes.items():
            pipe.send(True)
            new_losses, new_seconds = pipe.recv()
            losses[engine] += new_losses
            seconds[engine] += new_seconds
    reference = losses[engines[-1]]
    print(f"{name}: the loss of {engines[-1]} goes from {reference[0]:.3f} to {reference[-1]:.3f}")
    for engine, pipe in pipes.items():
        pipe.send(False)
        peak, median = pipe.recv(), statistics.median(seconds[engine][STEPS_PER_ROUND:])
        drift = max(abs(a - b) for a, b in zip(losses[engine], reference, strict=True))
        memory = "" if peak is None else f", {peak / 1e6:.0f} MB"
        print(f"  {engine:10} {1e3 * median:7.1f} ms, losses within {drift:.1e}{memory}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    options = parser.parse_args()
    for name in options.models:
        measure(name, options.engines)


if __name__ == "__main__":
    main()
