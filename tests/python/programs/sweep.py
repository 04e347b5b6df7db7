"""Checks many random programs, and prints each failure shrunk. A crash or a hang is a failure."""

import argparse
import multiprocessing
import signal
import sys
import time

from generator import generate
from program import NumpyMachine, disagreement, reproduction, shrink

SECONDS_PER_PROGRAM = 60
FORK = multiprocessing.get_context("fork")


def in_child(function, *arguments):
    """The function's result from a process of its own, or how that process died."""
    receiver, sender = FORK.Pipe(duplex=False)
    child = FORK.Process(target=lambda: sender.send(function(*arguments)))
    child.start()
    child.join()
    return receiver.recv() if child.exitcode == 0 else f"the process ended with {child.exitcode}"


def timed_disagreement(program, expected_reads):
    signal.alarm(SECONDS_PER_PROGRAM)
    return disagreement(program, expected_reads)


def isolated_disagreement(program, expected_reads):
    return in_child(timed_disagreement, program, expected_reads)


def run_until_failure(position, end, variants):
    while position.value < end:
        if message := timed_disagreement(*generate(*divmod(position.value, variants))):
            return message
        position.value += 1
    return None


def report(form, variant, message):
    print(f"# form {form}, variant {variant}: {message}")
    program, expected_reads = generate(form, variant)
    if isolated_disagreement(program, expected_reads):
        program = shrink(program, isolated_disagreement)
        print(f"# shrunk: {isolated_disagreement(program, NumpyMachine().run(program))}")
    else:
        print("# it passes alone, so the fault depends on timing or on earlier programs")
    print(reproduction(program), end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first form")
    parser.add_argument("--forms", type=int, default=1000)
    parser.add_argument("--variants", type=int, default=1, help="sizes to draw for each form")
    parser.add_argument("--max-failures", type=int, default=5)
    options = parser.parse_args()

    began, failures = time.monotonic(), 0
    start = options.first * options.variants
    end = start + options.forms * options.variants
    position = FORK.Value("q", start, lock=False)
    while position.value < end and failures < options.max_failures:
        if message := in_child(run_until_failure, position, end, options.variants):
            report(*divmod(position.value, options.variants), message)
            failures += 1
            position.value += 1
    seconds = time.monotonic() - began
    print(f"{position.value - start} programs, {failures} failed, {seconds:.0f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
