"""A Llama-family model: its layers, its cache of keys and values, and the drawing of tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llama_files import Checkpoint, Weight

import lazytensor as lt
from lazytensor import Quantized, Tensor, nn

CHUNK = 256  # the most tokens of a prompt that go through the layers together


class Linear(NamedTuple):
    weight: Weight
    bias: Tensor | None

    def __call__(self, x: Tensor) -> Tensor:
        if isinstance(self.weight, Quantized):
            y = lt.quantized_matmul(x, self.weight, round_activations=True)
        else:
            y = nn.linear(x, self.weight)
        return y if self.bias is None else y + self.bias

    def rows(self, indices: Tensor) -> Tensor:
        if isinstance(self.weight, Quantized):
            return lt.quantized_embedding(self.weight, indices)
        return lt.astype(nn.embedding(self.weight, indices), lt.float32)


class Layer(NamedTuple):
    attention_norm: Tensor
    query: Linear
    key: Linear
    value: Linear
    attention_output: Linear
    feed_forward_norm: Tensor
    gate: Linear
    up: Linear
    down: Linear
    keys: Tensor  # [key heads, capacity, head width], as are the values
    values: Tensor


class Place(NamedTuple):
    """Where some tokens are in the context."""

    start: Tensor
    positions: Tensor
    end: Tensor


class Sampling(NamedTuple):
    temperature: float = 0.0  # 0 is greedy
    top_k: int = 40
    top_p: float = 1.0

    def draw(self, logits: Tensor) -> Tensor:
        """A token for each row of logits."""
        if self.temperature == 0:
            return lt.argmax(logits, axis=-1)
        best, tokens = lt.topk(logits, min(self.top_k, logits.shape[-1]))
        scores = (best - best[:, :1]) / self.temperature
        chances = nn.softmax(scores)
        is_kept = lt.cumulative_sum(chances, axis=-1) - chances <= self.top_p
        # The largest score after Gumbel noise is a draw from the softmax.
        noisy = scores - lt.log(-lt.log(lt.random.uniform(scores.shape)))
        place = lt.argmax(lt.where(is_kept, noisy, -lt.inf), axis=-1, keepdims=True)
        return lt.take_along_axis(tokens, place, axis=-1)[:, 0]


GREEDY = Sampling()


class Llama:
    def __init__(self, checkpoint: Checkpoint, context: int) -> None:
        """`context` is the most tokens that the cache is to hold."""
        self.config, unused = checkpoint.config, dict(checkpoint.weights)
        self.context = min(context, self.config.context)
        is_quantized = any(isinstance(weight, Quantized) for weight in unused.values())
        cache_dtype = lt.float16 if is_quantized else lt.float32

        def take(name: str) -> Weight:
            if name not in unused:
                raise ValueError(f"the model has no weight {name}")
            return unused.pop(name)

        def vector(name: str) -> Tensor:
            weight = take(name)
            return lt.dequantize(weight) if isinstance(weight, Quantized) else weight

        def linear(name: str) -> Linear:
            bias = vector(f"{name}.bias") if f"{name}.bias" in unused else None
            return Linear(take(f"{name}.weight"), bias)

        def layer(name: str) -> Layer:
            key, head_width = linear(f"{name}.attn_k"), self.config.head_width
            shape = key.weight.shape[0] // head_width, self.context, head_width
            return Layer(
                attention_norm=vector(f"{name}.attn_norm.weight"),
                query=linear(f"{name}.attn_q"),
                key=key,
                value=linear(f"{name}.attn_v"),
                attention_output=linear(f"{name}.attn_output"),
                feed_forward_norm=vector(f"{name}.ffn_norm.weight"),
                gate=linear(f"{name}.ffn_gate"),
                up=linear(f"{name}.ffn_up"),
                down=linear(f"{name}.ffn_down"),
                keys=lt.empty(shape, dtype=cache_dtype),
                values=lt.empty(shape, dtype=cache_dtype),
            )

        self.embedding = linear("token_embd")
        # Tuples cannot change, so lt.compile need not look through them before each replay.
        self.layers = tuple(layer(f"blk.{index}") for index in range(self.config.layers))
        self.output_norm = vector("output_norm.weight")
        self.output = linear("output") if "output.weight" in unused else self.embedding
        self.frequencies = lt.asarray(self.config.frequencies, dtype=lt.float32)
        if unused:
            raise ValueError(f"the model has a weight that a Llama does not: {min(unused)}")
        # Capturing now leaves the planner's memory to the cache, and no pause after a first token.
        self.decode(lt.asarray([0]), lt.asarray(0))

    def norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return nn.rms_norm(x, weight, eps=self.config.epsilon)

    def attend(self, x: Tensor, layer: Layer, place: Place) -> Tensor:
        """Writes the keys and values of x into the cache, and looks at all of those up to them."""

        def heads(y: Tensor) -> Tensor:
            split = lt.reshape(y, (x.shape[0], -1, self.config.head_width))
            return lt.permute_dims(split, (1, 0, 2))

        def turned(y: Tensor) -> Tensor:
            interleaved = self.config.interleaved
            return nn.rotary_embedding(
                y, place.positions, self.frequencies, interleaved=interleaved
            )

        query, key = turned(heads(layer.query(x))), turned(heads(layer.key(x)))
        lt.dynamic_update(layer.keys, key, place.start, axis=1, out=layer.keys)
        lt.dynamic_update(
            layer.values, heads(layer.value(x)), place.start, axis=1, out=layer.values
        )
        mixed = nn.cached_attention(query, layer.keys, layer.values, place.end)
        return lt.reshape(lt.permute_dims(mixed, (1, 0, 2)), (x.shape[0], -1))

    def feed_forward(self, x: Tensor, layer: Layer) -> Tensor:
        return layer.down(nn.silu(layer.gate(x)) * layer.up(x))

    def transform(self, x: Tensor, layer: Layer, place: Place, only_last: bool) -> Tensor:
        mixed = self.attend(self.norm(x, layer.attention_norm), layer, place)
        if only_last:
            x, mixed = x[-1:], mixed[-1:]
        x = x + layer.attention_output(mixed)
        return x + self.feed_forward(self.norm(x, layer.feed_forward_norm), layer)

    def logits(self, tokens: Tensor, start: Tensor, *, only_last: bool = False) -> Tensor:
        """Puts the tokens in the cache from `start` on, and scores what could follow each."""
        place = Place(start, start + lt.arange(tokens.shape[0]), start + tokens.shape[0])
        x = self.embedding.rows(tokens)
        for layer in self.layers:
            x = self.transform(x, layer, place, only_last and layer is self.layers[-1])
            lt.sync()  # Outside a capture, each layer is then a small graph, and all share a plan.
        return self.output(self.norm(x, self.output_norm))

    # The position is a tensor and not a Python number, so one captured program serves them all.
    @lt.compile
    def decode(self, token: Tensor, position: Tensor) -> Tensor:
        return self.logits(token, position)

    def generate(
        self, prompt: Sequence[int], sampling: Sampling = GREEDY, cached: int = 0
    ) -> Iterator[int]:
        """Yields the tokens that continue the prompt, until the cache is full. The first `cached`
        tokens of the prompt are those that the cache already begins with."""
        if not cached < len(prompt) <= self.context:
            raise ValueError(f"{len(prompt)} tokens do not fit a context of {self.context}")
        for start in range(cached, len(prompt), CHUNK):
            chunk = lt.asarray(prompt[start : start + CHUNK])
            token = sampling.draw(self.logits(chunk, lt.asarray(start), only_last=True))
        yield int(token.item())
        for position in range(len(prompt), self.context):
            token = sampling.draw(self.decode(token, lt.asarray(position)))
            yield int(token.item())
