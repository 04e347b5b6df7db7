"""Times examples/gpt2.py beside transformers, whose tokens it must write."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from worker import in_new_process

PREFILL_TOKENS = 256
DECODE_TOKENS = 40
REPEATS = 3
PROMPT = np.random.default_rng(0).integers(0, 50_000, PREFILL_TOKENS).tolist()


class Timing(NamedTuple):
    prefill_ms: float
    tokens_per_second: float
    tokens: list[int]


def time_generator(generate: Callable[[list[int], int], Iterator[int]]) -> Timing:
    prefills, steps = [], []
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        tokens = list(generate(PROMPT, 1))
        prefills.append(time.perf_counter() - began)
        times = []
        for token in generate(PROMPT[:8], DECODE_TOKENS):
            tokens.append(token)
            times.append(time.perf_counter())
        steps.append(float(np.median(np.diff(times))))
    return Timing(statistics.median(prefills[1:]) * 1e3, 1 / statistics.median(steps[1:]), tokens)


def time_lazytensor(folder: Path) -> Timing:
    from gpt2 import GPT2

    return time_generator(GPT2(folder).generate)


def time_transformers(folder: Path) -> Timing:
    import torch
    from transformers import DynamicCache, GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()

    # This loop is faster than the library's own generate().
    def generate(prompt: list[int], count: int) -> Iterator[int]:
        tokens, cache = torch.tensor([prompt]), DynamicCache()
        for _ in range(count):
            tokens = model(tokens, cache, use_cache=True, logits_to_keep=1).logits.argmax(-1)
            yield int(tokens)

    with torch.inference_mode():
        return time_generator(generate)


def main() -> None:
    from gpt2 import find_model

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2", help="a hub name or a folder")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--alone", action="store_true", help="leave out the peers and the check")
    options = parser.parse_args()
    folder = find_model(options.model)

    engines: dict[str, Callable[[Path], Timing]] = {"lazytensor": time_lazytensor}
    if not options.alone:
        engines["transformers"] = time_transformers

    print(f"| float32, {options.threads} threads | prefill of {PREFILL_TOKENS} tokens | decode |")
    print("|---|---|---|")
    timings = {}
    for name, measure in engines.items():
        timing = timings[name] = in_new_process(partial(measure, folder), options.threads)
        print(f"| {name} | {timing.prefill_ms:.0f} ms | {timing.tokens_per_second:.1f} tokens/s |")
    if not options.alone and timings["lazytensor"].tokens != timings["transformers"].tokens:
        sys.exit("lazytensor and transformers wrote different tokens")


if __name__ == "__main__":
    main()
