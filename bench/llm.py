"""Times examples/llama.py beside llama.cpp, on the same GGUF files and threads.

The parts: `speed` is a prompt and the decoding after it, `deep` is decoding far into the context,
`start` is the first token and peak memory, `perplexity` is on a fixed text at each type, and
`greedy` compares float32 with transformers.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from llm_engines import OURS, PEERS, describe_llama_cpp, import_engine, open_engine
from llm_files import QUANTISED_TYPES, Shape, gguf_file
from llm_quality import compare_greedy_tokens, compare_perplexities, encode, log_softmax
from run import cpu_name, measure_machine
from worker import Worker, reset_peak_memory, status_megabytes
from workloads import Array

DEFAULT_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "random-12x1024x2816x8x2"]
PARTS = ["speed", "deep", "start", "perplexity", "greedy"]
WARM_UP_TURNS = 2
FIRST_PROMPT = 32  # tokens, about a first message in its template
CHECKED_TOKENS = 32
# The mean Kullback-Leibler divergence allowed between two engines' predictions, in nats. Both round
# their activations, which alone gives up to a seventh of this.
DIVERGENCE_TOLERANCE = 0.05


def random_tokens(count: int) -> list[int]:
    return [int(token) for token in np.random.default_rng(0).integers(100, 30_000, count)]


class Runner:
    """What a worker can be asked to do."""

    def __init__(self, engine: str) -> None:
        self.name = engine

    def open(self, path: Path, context: int) -> None:
        self.engine = open_engine(self.name, path, context)

    def predictions(self) -> Array:
        return log_softmax(self.engine.logits(random_tokens(CHECKED_TOKENS)))

    def take_turn(self, length: int, cached: int, count: int) -> tuple[float, float]:
        """Tokens a second for the rest of a prompt, and for decoding `count` after it."""
        tokens = self.engine.generate(random_tokens(length), cached)
        began = time.perf_counter()
        next(tokens)
        read = time.perf_counter()
        list(islice(tokens, count))
        return (length - cached) / (read - began), count / (time.perf_counter() - read)


class LlmWorker(Worker):
    runner = Runner


def print_rates(row: str, rates: dict[str, list[float]]) -> None:
    medians = {engine: statistics.median(turns) for engine, turns in rates.items()}
    cells = [f"{medians[e]:.0f} ({min(rates[e]):.0f}-{max(rates[e]):.0f})" for e in rates]
    peers = [rate for engine, rate in medians.items() if engine != OURS]
    ratio = f"{medians[OURS] / max(peers):.2f}" if peers and OURS in medians else ""
    print(f"| {row} | {' | '.join(cells)} | {ratio} |", flush=True)


def time_file(path: Path, options: argparse.Namespace) -> list[str]:
    """Prints the rows of one file, and returns the failures."""
    length, depth, count = options.prompt, options.depth, options.decode
    longest = max(length, CHECKED_TOKENS, depth if "deep" in options.parts else 0)
    with ExitStack() as stack:
        workers = {
            engine: stack.enter_context(closing(LlmWorker(engine, options.threads)))
            for engine in options.engines
        }

        def ask(*request: Any) -> dict[str, Any]:
            return {engine: worker.ask(*request) for engine, worker in workers.items()}

        def take_turns(length: int, cached: int) -> list[dict[str, list[float]]]:
            turns = [ask("take_turn", length, cached, count) for _ in range(options.turns)]
            return [{e: [turn[e][part] for turn in turns] for e in workers} for part in (0, 1)]

        ask("open", path, longest + count)
        if "speed" in options.parts:
            for _ in range(WARM_UP_TURNS):
                ask("take_turn", length, 0, 2)
            reading, decoding = take_turns(length, 0)
            print_rates(f"{path.stem} | prompt of {length}", reading)
            print_rates(f"{path.stem} | decoding {count}", decoding)
        if "deep" in options.parts:
            ask("take_turn", depth, 0, 2)
            print_rates(f"{path.stem} | decoding at {depth}", take_turns(depth, depth - 1)[1])
        predictions = ask("predictions")
    first, *others = predictions
    divergences = {
        other: (np.exp(predictions[other]) * (predictions[other] - predictions[first])).sum(-1)
        for other in others
    }
    return [
        f"on {path.name}, {first} diverges from {other} by {divergence.mean():.2g} nats a token"
        for other, divergence in divergences.items()
        if not divergence.mean() <= DIVERGENCE_TOLERANCE
    ]


class Start(NamedTuple):
    seconds: float
    peak_megabytes: float
    interpreter_megabytes: float
    cache_megabytes: float


def start(engine_name: str, path: Path, length: int, count: int) -> Start:
    """Times the first token, and then runs a long prompt and decodes, for the peak of memory."""
    import_engine(engine_name)
    prompt = random_tokens(FIRST_PROMPT)
    reset_peak_memory()
    interpreter, began = status_megabytes("VmRSS"), time.perf_counter()
    engine = open_engine(engine_name, path, max(length, FIRST_PROMPT) + count)
    next(engine.generate(prompt, 0))
    seconds = time.perf_counter() - began
    for _ in range(WARM_UP_TURNS):
        list(islice(engine.generate(random_tokens(length), 0), count))
    return Start(seconds, status_megabytes("VmHWM"), interpreter, engine.cache_bytes / 1e6)


def print_starts(path: Path, options: argparse.Namespace) -> None:
    """Each start is a new process with malloc's own settings. The first fills the caches."""
    threads = dict.fromkeys(("LT_NUM_THREADS", "OMP_NUM_THREADS"), str(options.threads))
    context, megabytes = multiprocessing.get_context("spawn"), path.stat().st_size / 1e6
    for engine in options.engines:
        arguments = engine, path, options.prompt, options.decode
        with (
            mock.patch.dict(os.environ, threads),
            ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
        ):
            starts = [pool.submit(start, *arguments).result() for _ in range(1 + options.starts)]
        seconds, peak, interpreter, cache = np.median(starts[1:], axis=0)
        cells = f"{seconds:.2f} | {peak:.0f} | {interpreter:.0f} | {cache:.0f} | {megabytes:.0f}"
        ratio = (peak - interpreter - cache) / megabytes
        print(f"| {path.stem} | {engine} | {cells} | {ratio:.2f} |", flush=True)


def locate(name: str) -> Path | Shape:
    from llama_files import find_model

    if re.fullmatch(r"random-([1-9]\d*x){4}[1-9]\d*", name):
        return Shape(*map(int, re.findall(r"\d+", name)))
    return find_model(name)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def add_list(*flags: str, among: list[str], default: list[str] | None) -> None:
        def names(text: str) -> list[str]:
            if unknown := set(text.split(",")) - set(among):
                raise argparse.ArgumentTypeError(f"{min(unknown)} is none of {','.join(among)}")
            return [name for name in among if name in text.split(",")]

        parser.add_argument(*flags, type=names, default=default, help=f"of {','.join(among)}")

    add = parser.add_argument
    add(
        "models",
        nargs="*",
        default=DEFAULT_MODELS,
        help="a hub name, a folder, a GGUF file, or random-LAYERSxWIDTHxHIDDENxHEADSxKEY_HEADS",
    )
    add_list("-p", "--parts", among=PARTS, default=PARTS[:3])
    add_list("-t", "--types", among=["F32", *QUANTISED_TYPES], default=None)
    add_list("-e", "--engines", among=[OURS, *PEERS], default=[OURS, *PEERS])
    add("--prompt", type=int, default=256)
    add("--decode", type=int, default=48)
    add("--depth", type=int, default=2000)
    add("--turns", type=int, default=7)
    add("--starts", type=int, default=3)
    add("--text", type=Path, default=Path("/usr/share/common-licenses/GPL-3"))
    add("--windows", type=int, default=4, help="of 512 tokens of that text, for the perplexity")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> None:
    options, failures = parse_options(), []
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    print(f"{cpu_name()}, {options.threads} threads.")
    if options.engines != [OURS] or "perplexity" in options.parts:
        print(f"The peer is {describe_llama_cpp()}.")
    models = {Path(name).name: locate(name) for name in options.models}
    files = []
    for name, model in models.items():
        if isinstance(model, Path) and model.is_file():
            files.append(model)
        else:
            files += [gguf_file(name, model, kind) for kind in options.types or ["Q8_0", "Q4_0"]]

    if {"speed", "deep"} & {*options.parts}:
        gflops = measure_machine("fma", options.threads)
        gigabytes = measure_machine("stream", options.threads, 2**28, 0)
        print(f"Limits: {gflops:.0f} GFLOP/s of float32 multiply-adds, {gigabytes:.0f} GB/s read.")
        print("\nTokens a second: the median turn, and the range.\n")
        print(f"| file | part | {' | '.join(options.engines)} | ours / best peer |")
        print("|---" * (3 + len(options.engines)) + "|")
        for path in files:
            failures += time_file(path, options)
    if "start" in options.parts:
        print("\nSeconds from opening the file, and resident megabytes.\n")
        print("| file | engine | first token | peak | interpreter | cache | file | rest / file |")
        print("|---" * 8 + "|")
        for path in files:
            print_starts(path, options)
    for name, model in models.items():
        if isinstance(model, Shape) or model.is_file():  # The checks need a tokenizer and a folder.
            continue
        if "perplexity" in options.parts:
            kinds = {k: gguf_file(name, model, k) for k in options.types or QUANTISED_TYPES}
            tokens = encode(model, options.text.read_text())
            failures += compare_perplexities(kinds, tokens, options.windows, options.threads)
        if "greedy" in options.parts:
            failures += compare_greedy_tokens(model, gguf_file(name, model, "F32"), options.threads)
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
