"""Checks many random PyTorch programs, and prints each failure. A crash or a hang is a failure."""

import argparse
import gc
import logging
import multiprocessing.connection
import os
import signal
import time

import torch._dynamo.guards

from .generator import generate
from .verdict import judge, shrink, target_of

SECONDS_PER_PROGRAM = 300
FORK = multiprocessing.get_context("fork")


class Sweep:
    """Workers take seeds in turn. One that dies is reported with its seed, and replaced."""

    def __init__(self, options):
        self.options = options
        self.taken, self.failed, self.excused = (FORK.Value("q") for _ in range(3))

    def run(self):
        workers = dict(self._start_worker() for _ in range(self.options.jobs))
        while workers:
            for sentinel in multiprocessing.connection.wait(workers):
                process, seed = workers.pop(sentinel)
                process.join()
                if process.exitcode:
                    _count(self.failed)
                    fault = f"the process ended with {process.exitcode}"
                    self._report(seed.value, generate(seed.value), fault)
                    workers.update([self._start_worker()])

    def _start_worker(self):
        seed = FORK.Value("q")
        process = FORK.Process(target=self._work, args=(seed,))
        process.start()
        return process.sentinel, (process, seed)

    def _work(self, seed):
        gc.freeze()
        while self.failed.value < self.options.max_failures:
            with self.taken.get_lock():
                if self.taken.value == self.options.count:
                    return
                seed.value = self.options.first + _count(self.taken)
            signal.alarm(SECONDS_PER_PROGRAM)
            self._check(seed.value)

    def _check(self, seed):
        program, target = generate(seed), self._target(seed)
        verdict = judge(*program.functions(), target)
        if verdict.pytorch_differs:
            _count(self.excused)
        if verdict.fault:
            if _count(self.failed) < self.options.shrink:
                program, verdict = shrink(program, target, verdict)
            self._report(seed, program, verdict.fault)

    def _target(self, seed):
        return target_of(seed, self.options.mode, self.options.device, self.options.backend)

    def _report(self, seed, program, fault):
        print(f"# seed {seed}: {fault}\n{program.script(self._target(seed))}\n", flush=True)


def _count(counter):
    with counter.get_lock():
        counter.value += 1
        return counter.value - 1


def _parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=["device", "compiled"], default="device")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--max-failures", type=int, default=20)
    parser.add_argument("--shrink", type=int, default=5, help="how many failures to shrink")
    parser.add_argument("--device", default="lt", help="cpu checks the checker")
    parser.add_argument("--backend", default="lazytensor", help="aot_eager checks the checker")
    return parser.parse_args()


def main():
    options = _parse_options()
    # The tensors are tiny, so more threads would only spin.
    os.environ.setdefault("LT_NUM_THREADS", "1")
    torch.set_num_threads(1)
    logging.disable(logging.ERROR)
    import lazytensor.torch  # noqa: F401

    # After each compile Dynamo flushes the processor's caches, only to log how long guards take.
    torch._dynamo.guards.profile_guard_manager = lambda *_: 0.0
    torch._dynamo.config.run_gc_after_compile = False
    gc.set_threshold(50_000)

    began, sweep = time.monotonic(), Sweep(options)
    sweep.run()
    print(
        f"{sweep.taken.value} programs, {sweep.failed.value} failed, "
        f"{sweep.excused.value} where aot_eager differs from eager, "
        f"{time.monotonic() - began:.0f} s"
    )
    return 1 if sweep.failed.value else 0
