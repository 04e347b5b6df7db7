"""A process that holds one engine, and times rows on it when asked."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import numpy as np
from engines import ENGINES, as_tuple
from rows import Row, find_row
from workloads import Array

# The largest error allowed, as a fraction of the largest value of the float64 result.
TOLERANCE = 2e-4
# Calls are timed in batches at least this long, so that reading the clock does not count.
SHORTEST_BATCH_SECONDS = 2e-4

Reply = TypeVar("Reply")


class WorkerError(Exception):
    pass


def environment(threads: int) -> dict[str, str]:
    """The same threads for all, no preset BLAS kernel, no page faults from malloc, no telemetry."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    for name in ("OMP", "MKL", "OPENBLAS", "LT"):
        variables[f"{name}_NUM_THREADS"] = str(threads)
    variables["MALLOC_MMAP_MAX_"] = "0"
    variables["MALLOC_TRIM_THRESHOLD_"] = str(2**32 - 1)  # an old glibc reads only 32 bits
    variables["MALLOC_ARENA_MAX"] = "1"  # the arenas of other threads ignore both settings
    variables["OMP_PROC_BIND"] = "true"  # or two spinning threads may be left on one core
    for name in ("HF_HUB_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY"):
        variables[name] = "1"
    return variables | {"JAX_PLATFORMS": "cpu", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def status_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def reset_peak_memory() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def wait_until_idle() -> None:
    """Thread pools spin for a while after their work, which would slow the next engine."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def check(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape or actual.dtype != np.float32:
        raise ValueError(f"wrong result: {actual.dtype}{actual.shape}, not {expected.shape}")
    error = np.max(np.abs(actual - expected)) / np.max(np.abs(expected))
    if not error <= TOLERANCE:
        raise ValueError(f"wrong result: relative error {error:.2g}")
    return float(error)


def save_problem(row: Row, folder: Path) -> tuple[int, int]:
    """Writes the inputs and the float64 results. Returns the bytes that a run reads and writes."""
    inputs = row.inputs()
    doubles = [x.astype(np.float64) if x.dtype == np.float32 else x for x in inputs]
    expected = as_tuple((row.reference or row.function)(ENGINES["numpy"]().xp, *doubles))
    np.savez(folder / "inputs.npz", *inputs)
    np.savez(folder / "expected.npz", *(np.asarray(x, np.float32) for x in expected))
    return sum(x.nbytes for x in inputs), sum(4 * x.size for x in expected)


class Runner:
    """What a worker can be asked to do."""

    def __init__(self, engine: str) -> None:
        self.engine = ENGINES[engine]()

    def version(self) -> str:
        return self.engine.version

    def load_inputs(self, folder: Path) -> None:
        self.folder = folder
        arrays = list(np.load(folder / "inputs.npz").values())
        self.inputs = [self.engine.to_device(array) for array in arrays]

    def load(self, name: str, scale: float, seed: int | None, folder: Path) -> None:
        self.load_inputs(folder)
        self.call = self.engine.prepare(find_row(name, scale, seed).function)

    def first_call(self, name: str, scale: float, seed: int | None, folder: Path) -> Any:
        """Runs a row once and checks it. Returns the time, and how far resident memory rose."""
        self.load(name, scale, seed, folder)
        reset_peak_memory()
        resident = status_megabytes("VmRSS")
        began = time.perf_counter()
        results = self.call(*self.inputs)
        seconds = time.perf_counter() - began
        megabytes = status_megabytes("VmHWM") - resident
        self.check(results)
        return {"ms": seconds * 1e3, "megabytes": megabytes}

    def check(self, results: Array = None) -> None:
        results = as_tuple(self.call(*self.inputs) if results is None else results)
        expected = np.load(self.folder / "expected.npz").values()
        for actual, reference in zip(results, expected, strict=True):
            check(self.engine.to_host(actual), reference)

    def sample(self, seconds: float) -> list[float]:
        """The milliseconds of calls made for about this long, after a warm-up."""
        once = min(self.time_batch(1) for _ in range(2))
        calls = max(1, round(SHORTEST_BATCH_SECONDS / once))
        samples: list[float] = []
        deadline = time.perf_counter() + seconds
        while not samples or time.perf_counter() < deadline:
            samples.append(self.time_batch(calls) * 1e3)
        return samples

    def time_batch(self, calls: int) -> float:
        began = time.perf_counter()
        self.engine.repeat(self.call, self.inputs, calls)
        return (time.perf_counter() - began) / calls


def answer(connection: Connection, runner: Callable[[], Any]) -> None:
    """Calls the runner's methods until a request is None.

    "fork" has no reply. A copy of this process answers the requests that follow it, and its end is
    the reply to the last of them.
    """
    with suppress(EOFError, ConnectionError):  # the other end has closed
        while request := connection.recv():
            reply = None
            try:
                if request == ("fork",):
                    answer_in_copy(connection, runner)
                else:
                    reply = getattr(runner(), request[0])(*request[1:])
            except WorkerError as error:
                reply = error
            except Exception as error:
                reply = WorkerError(f"{type(error).__name__}: {error}")
            wait_until_idle()
            connection.send(reply)


def answer_in_copy(connection: Connection, runner: Callable[[], Any]) -> None:
    copy = multiprocessing.get_context("fork").Process(target=answer, args=(connection, runner))
    copy.start()
    copy.join()
    if copy.exitcode:
        raise WorkerError(f"the process ended with {copy.exitcode}")


def serve(connection: Connection, runner: Callable[[], Any], threads: int) -> None:
    # XLA sizes its pool by the affinity alone.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    answer(connection, cache(runner))


def in_new_process(function: Callable[[], Reply], threads: int, **variables: str) -> Reply:
    with (
        mock.patch.dict(os.environ, environment(threads) | variables, clear=True),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
    ):
        return executor.submit(function).result()


class Worker:
    runner: type = Runner  # made in the process, from the engine's name
    patience: float | None = None  # the seconds after which a silent process is killed

    def __init__(self, engine: str, threads: int, **variables: str) -> None:
        threads = 1 if engine.endswith("-1") else threads
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        arguments = (theirs, partial(self.runner, engine), threads)
        self.process = context.Process(target=serve, args=arguments)
        with mock.patch.dict(os.environ, environment(threads) | variables, clear=True):
            self.process.start()
        theirs.close()

    def send(self, request: tuple[Any, ...] | None) -> None:
        with suppress(OSError):  # `receive` reports a process that has ended
            self.connection.send(request)

    def receive(self) -> Any:
        if not self.connection.poll(self.patience):
            self.process.kill()
            raise WorkerError(f"no reply in {self.patience:g} s")
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            raise WorkerError(f"the process ended with {self.process.exitcode}") from None
        if isinstance(reply, WorkerError):
            raise reply
        return reply

    def ask(self, *request: Any) -> Any:
        self.send(request)
        return self.receive()

    def close(self) -> None:
        self.connection.close()
        self.process.join()
