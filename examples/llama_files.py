"""Reads a Llama-family model's settings and weights, from a GGUF file or a transformers folder."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import lazytensor as lt
from lazytensor import Quantized, Tensor

Weight = Tensor | Quantized

# From the parts of transformers' names of weights to those of GGUF's.
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "lm_head": "output",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


class Config(NamedTuple):
    layers: int
    head_width: int
    context: int  # the most tokens that it can take
    epsilon: float
    frequencies: tuple[float, ...]  # of the rotary embedding, in radians a position
    interleaved: bool  # whether that turns neighbours, and not the two halves of a head


class Checkpoint(NamedTuple):
    config: Config
    weights: dict[str, Weight]  # by GGUF's names


def require(what: str, value: object, *supported: object) -> None:
    if value not in supported:
        raise ValueError(f"{what} is {value}, and must be {' or '.join(map(str, supported))}")


def rotary_frequencies(head_width: int, base: float) -> list[float]:
    return [base ** (-i / head_width) for i in range(0, head_width, 2)]


def llama3_frequency(frequency: float, rope: dict[str, Any]) -> float:
    """Slows the long waves by the factor, keeps the short ones, and blends those between."""
    turns = rope["original_max_position_embeddings"] * frequency / math.tau
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = min(max((turns - low) / (high - low), 0), 1)
    return float(frequency * (kept + (1 - kept) / rope["factor"]))


def read_gguf(path: Path) -> Checkpoint:
    metadata: dict[str, Any] = lt.load_metadata(path)
    architecture = metadata.get("general.architecture")
    if architecture is None:
        raise ValueError(f"{path} names no architecture: give a GGUF file, or a model's folder")
    require("the architecture", architecture, "llama", "qwen2")
    own = {key.removeprefix(f"{architecture}."): value for key, value in metadata.items()}
    require("the number of experts", own.get("expert_count", 0), 0)
    require("the number of files", own.get("split.count", 1), 0, 1)
    scaling = own.get("rope.scaling.type", "linear")
    require("the rotary scaling", scaling, "none", "linear")
    head_width = own.get("attention.key_length")
    head_width = head_width or own["embedding_length"] // own["attention.head_count"]
    require("the rotary width", own.get("rope.dimension_count", head_width), head_width)

    weights = lt.load(path)
    frequencies = rotary_frequencies(head_width, own.get("rope.freq_base", 10000))
    if scaling == "linear" and (factor := own.get("rope.scaling.factor")):
        frequencies = [frequency / factor for frequency in frequencies]
    if isinstance(factors := weights.pop("rope_freqs.weight", None), Tensor):
        frequencies = [a / b for a, b in zip(frequencies, factors.tolist(), strict=True)]
    config = Config(
        layers=own["block_count"],
        head_width=head_width,
        context=min(filter(None, [own["context_length"], own.get("attention.sliding_window")])),
        epsilon=own["attention.layer_norm_rms_epsilon"],
        frequencies=tuple(frequencies),
        interleaved=architecture == "llama",  # The converter reorders its queries and keys.
    )
    return Checkpoint(config, weights)


def gguf_name(name: str) -> str:
    for part, replacement in GGUF_NAMES.items():
        name = name.replace(f"{part}.", f"{replacement}.")
    return name


def read_folder(folder: Path) -> Checkpoint:
    own = json.loads((folder / "config.json").read_text())
    require("the architecture", own.get("model_type"), "llama", "mistral", "qwen2")
    require("the activation", own.get("hidden_act", "silu"), "silu")
    require("the quantisation", own.get("quantization_config", {}).get("quant_method"), None)
    rope = own | (own.get("rope_parameters") or own.get("rope_scaling") or {})
    scaling = rope.get("rope_type", rope.get("type", "default"))
    require("the rotary scaling", scaling, "default", "linear", "llama3")
    require("the rotary share of a head", rope.get("partial_rotary_factor", 1), 1)

    head_width = own.get("head_dim") or own["hidden_size"] // own["num_attention_heads"]
    frequencies = rotary_frequencies(head_width, rope.get("rope_theta", 10000))
    if scaling == "linear":
        frequencies = [frequency / rope["factor"] for frequency in frequencies]
    elif scaling == "llama3":
        frequencies = [llama3_frequency(frequency, rope) for frequency in frequencies]
    # Within its window, sliding attention is ordinary attention.
    window = own.get("use_sliding_window", True) and own.get("sliding_window")
    config = Config(
        layers=own["num_hidden_layers"],
        head_width=head_width,
        context=min(filter(None, [own["max_position_embeddings"], window])),
        epsilon=own["rms_norm_eps"],
        frequencies=tuple(frequencies),
        interleaved=False,
    )
    stored = lt.load(folder).items()
    weights = {gguf_name(name): x for name, x in stored if not name.endswith(".inv_freq")}
    return Checkpoint(config, weights)


def quantized(name: str, weight: Weight, bits: int) -> Weight:
    """A float matrix at that many bits. Those of the vocabulary lose too much at 4, and get 8."""
    if isinstance(weight, Quantized) or weight.ndim != 2 or weight.shape[1] % 32:
        return weight
    return lt.quantize(weight, bits=bits if name.startswith("blk.") else 8)


def read_model(path: Path, bits: int | None = None) -> Checkpoint:
    try:
        config, weights = read_folder(path) if path.is_dir() else read_gguf(path)
    except KeyError as missing:
        raise ValueError(f"the model's settings have no {missing}") from None
    if bits:
        weights = {name: quantized(name, weights.pop(name), bits) for name in list(weights)}
    return Checkpoint(config, weights)


def find_model(name: str, patterns: tuple[str, ...] = ("model*.safetensors",)) -> Path:
    """A file or a folder, or else a download from the Hugging Face hub, with its small files."""
    if Path(name).exists():
        return Path(name)
    if name.endswith(".gguf") or name.startswith(("/", ".")):
        raise FileNotFoundError(f"there is no {name}")
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "*.jinja", *patterns]))
