"""GPT-2 writes text, with all of its tensor maths on lazytensor.

    python examples/gpt2.py "The meaning of life is" --tokens 60 --temperature 0.8

It needs numpy, safetensors, tokenizers and huggingface_hub, to fetch and read the model's files.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors import safe_open
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import lazytensor as lt
from lazytensor import Tensor, nn

MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
# Caches come in steps of this many tokens, so that similar requests replay the same program.
CACHE_STEP = 64

# The keys and the values of each layer, both [heads, capacity, head width].
Cache = list[tuple[Tensor, Tensor]]


def find_model(name: str) -> Path:
    """The folder of a model: `name` itself, or a download from the Hugging Face hub."""
    if Path(name).is_dir():
        return Path(name)
    return Path(snapshot_download(name, allow_patterns=MODEL_FILES))


def load_weights(path: Path) -> dict[str, Tensor]:
    with safe_open(path, framework="numpy") as file:
        names = [name for name in file.offset_keys() if not name.endswith(".attn.bias")]
        return {
            name.removeprefix("transformer."): lt.asarray(file.get_tensor(name), dtype=lt.float32)
            for name in names
        }


class GPT2:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text())
        self.layers: int = config["n_layer"]
        self.heads: int = config["n_head"]
        self.width: int = config["n_embd"]
        self.context: int = config["n_positions"]
        self.epsilon: float = config["layer_norm_epsilon"]
        self.end_of_text: int = config["eos_token_id"]
        self.weights = load_weights(folder / "model.safetensors")

    def new_cache(self, tokens: int) -> Cache:
        shape = (self.heads, -(-tokens // CACHE_STEP) * CACHE_STEP, self.width // self.heads)
        return [(lt.zeros(shape), lt.zeros(shape)) for _ in range(self.layers)]

    def linear(self, x: Tensor, name: str) -> Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return nn.layer_norm(x, weight, bias, eps=self.epsilon)

    def attention(
        self, x: Tensor, name: str, positions: Tensor, visible: Tensor, cache: tuple[Tensor, Tensor]
    ) -> Tensor:
        split = lt.reshape(self.linear(x, f"{name}.c_attn"), (x.shape[0], 3, self.heads, -1))
        query, key, value = lt.permute_dims(split, (1, 2, 0, 3))
        keys, values = cache
        keys[:, positions] = key
        values[:, positions] = value
        mixed = nn.scaled_dot_product_attention(query, keys, values, mask=visible)
        joined = lt.reshape(lt.permute_dims(mixed, (1, 0, 2)), x.shape)
        return self.linear(joined, f"{name}.c_proj")

    def feed_forward(self, x: Tensor, name: str) -> Tensor:
        hidden = nn.gelu(self.linear(x, f"{name}.c_fc"), approximate="tanh")
        return self.linear(hidden, f"{name}.c_proj")

    def logits(self, tokens: Tensor, positions: Tensor, cache: Cache) -> Tensor:
        """Adds the tokens to the cache, and scores each token that could follow the last one."""
        embeddings = self.weights["wte.weight"]
        x = embeddings[tokens] + self.weights["wpe.weight"][positions]
        visible = lt.arange(cache[0][0].shape[1]) <= positions[:, None]
        for layer in range(self.layers):
            normed = self.norm(x, f"h.{layer}.ln_1")
            x = x + self.attention(normed, f"h.{layer}.attn", positions, visible, cache[layer])
            x = x + self.feed_forward(self.norm(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp")
        return self.norm(x[-1:], "ln_f") @ embeddings.T

    # Positions are a tensor and not a Python number, so one captured program serves every step.
    @lt.compile
    def step(
        self, tokens: Tensor, positions: Tensor, cache: Cache, temperature: float
    ) -> tuple[Tensor, Tensor]:
        """The next token and its position."""
        scores = self.logits(tokens, positions, cache)
        if temperature > 0:  # The largest score after Gumbel noise is a draw from the softmax.
            scores = scores / temperature - lt.log(-lt.log(lt.random.uniform(scores.shape)))
        return lt.argmax(scores, axis=-1), positions[-1:] + 1

    def generate(self, prompt: Sequence[int], count: int, temperature: float = 0) -> Iterator[int]:
        """Yields `count` tokens that continue the prompt. A temperature of 0 is greedy."""
        if not 0 < len(prompt) <= self.context - count:
            raise ValueError(f"{len(prompt)} + {count} tokens do not fit in 1 to {self.context}")
        cache = self.new_cache(len(prompt) + count)
        tokens, positions = lt.asarray(prompt), lt.arange(len(prompt))
        for _ in range(count):
            tokens, positions = self.step(tokens, positions, cache, temperature)
            yield int(tokens.item())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="GPT-2 writes text on lazytensor.")
    parser.add_argument("prompt", nargs="?", default="In a quiet village by the sea, there was")
    parser.add_argument("--model", default="openai-community/gpt2", help="a hub name or a folder")
    parser.add_argument("--tokens", type=int, default=40, help="how many tokens to write")
    parser.add_argument("--temperature", type=float, default=0.0, help="0, the default, is greedy")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    folder = find_model(arguments.model)
    model, tokenizer = GPT2(folder), Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = tokenizer.encode(arguments.prompt).ids or [model.end_of_text]
    if len(prompt) + arguments.tokens > model.context:
        sys.exit(f"The prompt and --tokens together pass the model's {model.context} tokens.")
    lt.random.seed(arguments.seed)

    print(arguments.prompt, end="", flush=True)
    decoder, times = DecodeStream(skip_special_tokens=False), [time.perf_counter()]
    for token in model.generate(prompt, arguments.tokens, arguments.temperature):
        times.append(time.perf_counter())
        if token == model.end_of_text:
            break
        print(decoder.step(tokenizer, token) or "", end="", flush=True)
    print()

    if len(times) > 3:  # The first token reads the prompt, and the second captures the step.
        rate = (len(times) - 3) / (times[-1] - times[2])
        compiles = lt.metrics.counter_value("UncachedCompile") or 0
        print(
            f"first token in {times[1] - times[0]:.2f} s, then {rate:.1f} tokens a second; "
            f"{compiles} runs compiled a kernel",
            file=sys.stderr,
        )


if __name__ == "__main__":
    main()
