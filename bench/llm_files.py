"""Writes the GGUF files of the language-model benchmark, with no help from lazytensor."""

import ctypes
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from workloads import Array

FOLDER = Path(__file__).parents[1] / "build/llm"
# llama.cpp's names. Each K type is a mixture, in which narrow rows fall back to other types.
QUANTISED_TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K_M", "Q5_K_M", "Q6_K"]

Weights = Iterable[tuple[str, Array]]  # by their names in transformers


class Shape(NamedTuple):
    """Of a model with random weights."""

    layers: int
    width: int
    hidden: int
    heads: int
    key_heads: int

    def __str__(self) -> str:
        return "random-" + "x".join(map(str, self))

    def config(self) -> dict[str, Any]:
        return {
            "model_type": "llama",
            "num_hidden_layers": self.layers,
            "hidden_size": self.width,
            "intermediate_size": self.hidden,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.key_heads,
            "vocab_size": 32000,
            "max_position_embeddings": 4096,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000.0,
        }

    def weights(self) -> Iterator[tuple[str, Array]]:
        generator = np.random.default_rng(0)
        width, hidden, vocabulary = self.width, self.hidden, self.config()["vocab_size"]
        keys = width // self.heads * self.key_heads
        shapes = {"model.embed_tokens": (vocabulary, width), "lm_head": (vocabulary, width)}
        yield "model.norm.weight", np.ones(width)
        for layer in (f"model.layers.{index}" for index in range(self.layers)):
            yield f"{layer}.input_layernorm.weight", np.ones(width)
            yield f"{layer}.post_attention_layernorm.weight", np.ones(width)
            for part, rows in ("q", width), ("k", keys), ("v", keys), ("o", width):
                shapes[f"{layer}.self_attn.{part}_proj"] = rows, width
            shapes[f"{layer}.mlp.gate_proj"] = shapes[f"{layer}.mlp.up_proj"] = hidden, width
            shapes[f"{layer}.mlp.down_proj"] = width, hidden
        for name, shape in shapes.items():
            yield f"{name}.weight", generator.standard_normal(shape, np.float32) / shape[1] ** 0.5


def weights_in(folder: Path) -> Iterator[tuple[str, Array]]:
    import ml_dtypes  # noqa: F401  It gives NumPy its bfloat16.
    from safetensors import safe_open

    for path in sorted(folder.glob("model*.safetensors")):
        with safe_open(path, framework="numpy") as file:
            yield from ((name, file.get_tensor(name)) for name in file.offset_keys())


def add_tokenizer(writer: Any, folder: Path | None, size: int) -> None:
    """Adds a byte-level BPE tokenizer of SmolLM's kind, with its chat template. Of any other kind
    it adds none, which is enough for the benchmark."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text()) if folder else {}
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if [step["type"] for step in steps] != ["Digits", "ByteLevel"]:
        writer.add_tokenizer_model("none")
        return
    tokens, kinds = [f"[PAD{index}]" for index in range(size)], [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def write_gguf(path: Path, config: dict[str, Any], weights: Weights, folder: Path | None) -> None:
    """Converts a Llama or a Qwen2 to float32, as llama.cpp's converter lays it out."""
    is_llama = config["model_type"] != "qwen2"
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    head_width = config.get("head_dim") or config["hidden_size"] // heads
    writer = gguf.GGUFWriter(path, "llama" if is_llama else "qwen2")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_key_length(head_width)
    writer.add_value_length(head_width)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    add_tokenizer(writer, folder, config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, array in weights:
        if is_llama and (".q_proj." in name or ".k_proj." in name):  # Halves become neighbours.
            halves = array.reshape(-1, 2, head_width // 2, *array.shape[1:])
            array = halves.swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), array.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantise(source: Path, target: Path, kind: str) -> None:
    from llm_engines import import_llama_cpp

    llama_cpp = import_llama_cpp()
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    paths = os.fsencode(source), os.fsencode(target)
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(options)):
        raise RuntimeError(f"llama.cpp could not quantise {source} to {kind}")


def gguf_file(name: str, model: Path | Shape, kind: str) -> Path:
    """A file of this model at "F32" or a quantised type. It is written once, and kept."""
    path = FOLDER / f"{name}-{kind}.gguf"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".unfinished")
        if kind != "F32":
            quantise(gguf_file(name, model, "F32"), unfinished, kind)
        elif isinstance(model, Shape):
            write_gguf(unfinished, model.config(), model.weights(), None)
        else:
            config = json.loads((model / "config.json").read_text())
            write_gguf(unfinished, config, weights_in(model), model)
        unfinished.rename(path)
    return path
