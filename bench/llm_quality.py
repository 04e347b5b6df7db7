"""Checks what a language model writes: beside llama.cpp's perplexity, and transformers' tokens."""

from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from llm_engines import OURS, PEERS, open_engine
from worker import in_new_process
from workloads import Array

WINDOW = 512  # tokens that are scored together, from an empty cache
PERPLEXITY_TOLERANCE = 0.01
GREEDY_TOKENS = 40
GREEDY_PROMPT = "A compiler translates a program from one language into another. To make it fast,"


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def encode(folder: Path, text: str) -> list[int]:
    from llama_text import read_language

    language = read_language(folder)
    return language.encode(language.first * language.adds_first + text)


def perplexity(engine_name: str, path: Path, windows: list[list[int]]) -> float:
    engine, losses = open_engine(engine_name, path, WINDOW), []
    for tokens in windows:
        chances = log_softmax(engine.logits(tokens)[:-1])
        losses.append(-chances[np.arange(len(tokens) - 1), tokens[1:]])
    return float(np.exp(np.concatenate(losses).mean(dtype=np.float64)))


def compare_perplexities(
    files: dict[str, Path], tokens: list[int], window_count: int, threads: int
) -> list[str]:
    """Prints a table, and returns the failures."""
    windows = [tokens[start : start + WINDOW] for start in range(0, len(tokens) - 1, WINDOW)]
    windows, failures = windows[:window_count], []
    print(f"\n| perplexity of {sum(map(len, windows))} tokens | {OURS} | {PEERS[0]} | ratio |")
    print("|---|---|---|---|")
    for kind, path in files.items():
        ours, theirs = (
            in_new_process(partial(perplexity, engine, path, windows), threads)
            for engine in (OURS, PEERS[0])
        )
        print(f"| {kind} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.4f} |", flush=True)
        if not abs(ours / theirs - 1) <= PERPLEXITY_TOLERANCE:
            failures.append(f"the perplexity at {kind} is {ours / theirs:.4f} of llama.cpp's")
    return failures


def our_tokens(path: Path, prompt: list[int]) -> list[int]:
    engine = open_engine(OURS, path, len(prompt) + GREEDY_TOKENS)
    return list(islice(engine.generate(prompt, 0), GREEDY_TOKENS))


def transformers_tokens(folder: Path, prompt: list[int]) -> list[int]:
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    greedy = {"do_sample": False, "repetition_penalty": 1.0, "eos_token_id": None}
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=GREEDY_TOKENS, **greedy)
    return [int(token) for token in tokens[0, len(prompt) :]]


def compare_greedy_tokens(folder: Path, float32_file: Path, threads: int) -> list[str]:
    """Prints a line for the folder and one for the file, and returns the failures."""
    prompt, failures = encode(folder, GREEDY_PROMPT), []
    expected = in_new_process(partial(transformers_tokens, folder, prompt), threads)
    print()
    for name, path in ("the folder", folder), ("the F32 file", float32_file):
        actual = in_new_process(partial(our_tokens, path, prompt), threads)
        same = sum(a == b for a, b in zip(actual, expected, strict=True))
        print(f"From {name}, {same} of {GREEDY_TOKENS} greedy tokens equal transformers'.")
        if actual != expected:
            failures.append(f"the greedy tokens from {name} are not transformers'")
    return failures
