"""lazytensor and llama.cpp behind one interface, each on a GGUF file."""

import ctypes
import logging
import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from workloads import Array

OURS = "lazytensor"
PEERS = ["llama.cpp", "llama.cpp-flash"]  # without and with flash attention
# What llama.cpp calls the features of /proc/cpuinfo that its kernels gain most from.
FEATURES = {"avx2": "AVX2", "avx512f": "AVX512", "avx512_vnni": "AVX512_VNNI", "asimddp": "DOTPROD"}
PEER_BATCH = 512  # its default


class Engine(Protocol):
    cache_bytes: int

    def generate(self, prompt: list[int], cached: int) -> Iterator[int]:
        """Continues greedily a prompt whose first `cached` tokens are in the cache."""

    def logits(self, tokens: list[int]) -> Array:
        """For each of these tokens, from an empty cache."""


class Lazytensor:
    def __init__(self, path: Path, context: int) -> None:
        from llama_files import read_model
        from llama_model import Llama

        self.model = Llama(read_model(path), context)
        caches = (x for layer in self.model.layers for x in (layer.keys, layer.values))
        self.cache_bytes = sum(x.size * x.dtype.itemsize for x in caches)

    def generate(self, prompt: list[int], cached: int) -> Iterator[int]:
        return self.model.generate(prompt, cached=cached)

    def logits(self, tokens: list[int]) -> Array:
        import lazytensor as lt

        return np.asarray(self.model.logits(lt.asarray(tokens), lt.asarray(0)))


def import_llama_cpp() -> Any:
    llama_cpp = import_module("llama_cpp")
    logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL + 1)
    llama_cpp.llama_backend_init()
    return llama_cpp


def describe_llama_cpp() -> str:
    """Its version and features. It fails for a build that leaves a feature of this CPU unused."""
    llama_cpp = import_llama_cpp()
    built = re.findall(r"(\w+) = 1", llama_cpp.llama_print_system_info().decode())
    present = Path("/proc/cpuinfo").read_text().split()
    if unused := [name for flag, name in FEATURES.items() if flag in present and name not in built]:
        raise SystemExit(
            f"llama.cpp was built without {', '.join(unused)}, so it is no fair peer. Build it "
            "here: pip install --force-reinstall --no-cache-dir --no-deps llama-cpp-python"
        )
    return f"llama-cpp-python {llama_cpp.__version__} with {' '.join(built)}"


class LlamaCpp:
    """Through its C API, with its defaults: repacked weights, and a float16 cache."""

    def __init__(self, path: Path, context: int, flash: bool) -> None:
        api = self.api = import_llama_cpp()
        model = api.llama_model_load_from_file(os.fsencode(path), api.llama_model_default_params())
        options = api.llama_context_default_params()
        options.n_ctx, options.n_batch, options.n_ubatch = context, PEER_BATCH, PEER_BATCH
        options.n_threads = options.n_threads_batch = int(os.environ["OMP_NUM_THREADS"])
        options.flash_attn_type, options.no_perf = int(flash), True
        self.context = model and api.llama_init_from_model(model, options)
        if not self.context:
            raise RuntimeError(f"llama.cpp could not load {path}")
        self.vocabulary = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))
        self.memory = api.llama_get_memory(self.context)
        head_width = api.llama_model_n_embd(model) // api.llama_model_n_head(model)
        heads = api.llama_model_n_layer(model) * api.llama_model_n_head_kv(model)
        self.cache_bytes: int = 2 * 2 * heads * head_width * api.llama_n_ctx(self.context)

    def decode(self, tokens: list[int], scores_all: bool = False) -> Array:
        """Appends the tokens to the cache, and gives the logits of the last or of all."""
        ids = (ctypes.c_int32 * len(tokens))(*tokens)
        batch = self.api.llama_batch_get_one(ids, len(tokens))
        if scores_all:
            batch.logits = (ctypes.c_int8 * len(tokens))(*[1] * len(tokens))
        if status := self.api.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode gave {status}")
        shape = len(tokens) if scores_all else 1, self.vocabulary
        return np.ctypeslib.as_array(self.api.llama_get_logits(self.context), shape)

    def generate(self, prompt: list[int], cached: int) -> Iterator[int]:
        self.api.llama_memory_seq_rm(self.memory, 0, cached, -1)
        for start in range(cached, len(prompt), PEER_BATCH):
            token = int(self.decode(prompt[start : start + PEER_BATCH]).argmax())
        while True:
            yield token
            token = int(self.decode([token]).argmax())

    def logits(self, tokens: list[int]) -> Array:
        self.api.llama_memory_seq_rm(self.memory, 0, 0, -1)
        return self.decode(tokens, scores_all=True).copy()


def import_engine(name: str) -> None:
    """Does the imports that `open_engine` needs, so that they can be left out of a measurement."""
    if name == OURS:
        import_module("llama_model")
    else:
        import_llama_cpp()


def open_engine(name: str, path: Path, context: int) -> Engine:
    if name == OURS:
        return Lazytensor(path, context)
    return LlamaCpp(path, context, flash=name.endswith("-flash"))
