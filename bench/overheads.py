"""What the library costs around its kernels, from Python. Each figure gets a new process."""

import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import workloads
from engines import ENGINES
from rows import find_row
from worker import in_new_process
from workloads import Array

NEW_SHAPES = 100


def microseconds(function: Callable[[], object], calls: int) -> str:
    function()
    return f"{statistics.median(timeit.repeat(function, number=calls)) / calls * 1e6:.3g} us"


def lazy_pair(library: str) -> tuple[Array, Array, Callable[[], None]]:
    """Two small tensors, and a function that ends a step and waits."""
    if library == "lazytensor":
        import lazytensor as lt

        x, y, start, wait = lt.ones(16), lt.ones(16), lt.sync, lt.wait
    else:
        import torch
        from torch._lazy import mark_step, ts_backend, wait_device_ops

        ts_backend.init()
        x, y = torch.ones(16).to("lazy"), torch.ones(16).to("lazy")
        start, wait = mark_step, wait_device_ops

    def finish() -> None:
        start()
        wait()

    finish()
    return x, y, finish


def record_one_op(library: str) -> str:
    x, y, _ = lazy_pair(library)
    return microseconds(lambda: x + y, 20_000)


def record_and_run_small_step(library: str) -> str:
    x, y, finish = lazy_pair(library)
    return microseconds(lambda: (workloads.small_step(None, x, y), finish()), 200)


def softmax_on_new_shapes(name: str) -> str:
    engine = ENGINES[name]()
    shapes = [(8 + i, 100 + 7 * i) for i in range(NEW_SHAPES)]
    inputs = [engine.to_device(np.ones(shape, np.float32)) for shape in shapes]
    softmax = engine.prepare(workloads.softmax)
    began = time.perf_counter()
    for x in inputs:
        softmax(x)
    return f"{(time.perf_counter() - began) * 1e3:.0f} ms"


def import_and_run_mlp_step(name: str) -> str:
    row = find_row("mlp_step", scale=1, seed=None)
    inputs = row.inputs()
    began = time.perf_counter()
    engine = ENGINES[name]()
    engine.prepare(row.function)(*map(engine.to_device, inputs))
    return f"{(time.perf_counter() - began) * 1e3:.0f} ms"


def processor_time_while_idle(name: str) -> str:
    import_and_run_mlp_step(name)
    before = time.process_time()
    time.sleep(1)
    return f"{(time.process_time() - before) * 1e3:.1f} ms"


LAZY_CORES = {"lazytensor": "lazytensor", "PyTorch's lazy core": "torch"}
COMPILERS = {"lazytensor": "lt", "XLA": "xla"}

# They share a disk cache, which is empty at first. So the order matters.
FIGURES = [
    ("Record and free one op", record_one_op, LAZY_CORES),
    ("small_step, recorded again each time", record_and_run_small_step, LAZY_CORES),
    (f"Softmax on {NEW_SHAPES} new shapes", softmax_on_new_shapes, COMPILERS),
    ("From import to the first mlp_step", import_and_run_mlp_step, COMPILERS),
    ("The same in a second process", import_and_run_mlp_step, COMPILERS),
    ("Processor time in the idle second after it", processor_time_while_idle, COMPILERS),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        run = partial(in_new_process, threads=len(os.sched_getaffinity(0)), LT_CACHE_DIR=cache)
        print("| figure | lazytensor | peer |\n|---|---|---|")
        for title, measure, libraries in FIGURES:
            ours, theirs = (run(partial(measure, name)) for name in libraries.values())
            print(f"| {title} | {ours} | {list(libraries)[1]}: {theirs} |", flush=True)


if __name__ == "__main__":
    main()
