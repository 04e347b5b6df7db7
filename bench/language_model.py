"""Times examples/gpt2.py beside transformers, and beside llama.cpp if llama-bench is on the PATH.

lazytensor must write the tokens that transformers does. llama-bench feeds itself random tokens, so
its results are not checked.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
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

# From Hugging Face's names of tensors to llama.cpp's.
GGUF_NAMES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "ln_1": "attn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "ln_2": "ffn_norm",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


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


def write_gguf(folder: Path, path: Path) -> None:
    from gguf import GGUFWriter
    from safetensors.numpy import load_file

    config = json.loads((folder / "config.json").read_text())
    writer = GGUFWriter(path, "gpt2")
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    for name, array in load_file(folder / "model.safetensors").items():
        *path_in_model, kind = name.removeprefix("transformer.").split(".")
        block = f"blk.{path_in_model[1]}." if path_in_model[0] == "h" else ""
        if part := GGUF_NAMES.get(".".join(path_in_model[2:] if block else path_in_model)):
            weights = np.ascontiguousarray(array.T if block else array, np.float32)
            writer.add_tensor(f"{block}{part}.{kind}", weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_llama_cpp(folder: Path, threads: int) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "gpt2.gguf")
        write_gguf(folder, model)
        options = f"-p {PREFILL_TOKENS} -n {DECODE_TOKENS} -r {REPEATS} -t {threads} -o json"
        command = ["llama-bench", "-m", str(model), *options.split()]
        prefill, decode = json.loads(subprocess.check_output(command))
    rate = statistics.median(decode["samples_ts"])
    return Timing(statistics.median(prefill["samples_ns"]) / 1e6, rate, [])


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
        if shutil.which("llama-bench"):
            engines["llama.cpp"] = partial(time_llama_cpp, threads=options.threads)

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
