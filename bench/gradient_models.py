"""A small GPT and ResNet as functions of their parameters, on lazytensor, PyTorch or JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
Parameters = dict[str, Array]


@dataclass(frozen=True)
class Layers:
    """What differs between the libraries. Attention is causal, on [batch, length, heads, width]."""

    embedding: Callable[[Array, Array], Array]
    layer_norm: Callable[[Array, Array, Array], Array]
    batch_norm: Callable[[Array, Array, Array], Array]
    attention: Callable[[Array, Array, Array], Array]
    conv: Callable[[Array, Array, int], Array]
    gelu: Callable[[Array], Array]
    relu: Callable[[Array], Array]
    cross_entropy: Callable[[Array, Array], Array]


def lazytensor_layers() -> Layers:
    from lazytensor import nn

    def attention(*inputs: Array) -> Array:
        by_head = (x.swapaxes(1, 2) for x in inputs)
        return nn.scaled_dot_product_attention(*by_head, causal=True).swapaxes(1, 2)

    return Layers(
        nn.embedding,
        nn.layer_norm,
        lambda x, weight, bias: nn.batch_norm(x, None, None, weight, bias),
        attention,
        lambda x, weight, stride: nn.conv(x, weight, stride=stride, padding=weight.shape[2] // 2),
        lambda x: nn.gelu(x, "tanh"),
        nn.relu,
        nn.cross_entropy,
    )


def torch_layers() -> Layers:
    from torch.nn import functional

    def attention(*inputs: Array) -> Array:
        query, key, value = (x.swapaxes(1, 2) for x in inputs)
        result = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return result.swapaxes(1, 2)

    return Layers(
        lambda weight, indices: functional.embedding(indices, weight),
        lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
        lambda x, weight, bias: functional.batch_norm(x, None, None, weight, bias, True),
        attention,
        lambda x, weight, stride: functional.conv2d(x, weight, None, stride, weight.shape[2] // 2),
        lambda x: functional.gelu(x, approximate="tanh"),
        functional.relu,
        functional.cross_entropy,
    )


def jax_layers() -> Layers:
    import jax

    def normalized(x: Array, axes: tuple[int, ...]) -> Array:
        return jax.nn.standardize(x, axes, epsilon=1e-5)

    def cross_entropy(logits: Array, target: Array) -> Array:
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(logits), target[:, None], 1).mean()

    return Layers(
        lambda weight, indices: weight[indices],
        lambda x, weight, bias: normalized(x, (-1,)) * weight + bias,
        lambda x, weight, bias: (
            normalized(x, (0, 2, 3)) * weight[:, None, None] + bias[:, None, None]
        ),
        lambda *inputs: jax.nn.dot_product_attention(*inputs, is_causal=True),
        lambda x, weight, stride: jax.lax.conv_general_dilated(
            x, weight, (stride, stride), [(weight.shape[2] // 2,) * 2] * 2
        ),
        jax.nn.gelu,
        jax.nn.relu,
        cross_entropy,
    )


class _Start:
    """Draws initial parameters."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.parameters: Parameters = {}

    def weight(self, name: str, deviation: float, *shape: int) -> None:
        self.parameters[name] = self.random.normal(0, deviation, shape).astype(np.float32)

    def norm(self, name: str, width: int) -> None:
        self.parameters[f"{name}.weight"] = np.ones(width, np.float32)
        self.parameters[f"{name}.bias"] = np.zeros(width, np.float32)


@dataclass(frozen=True)
class GPT:
    blocks: int = 4
    width: int = 256
    heads: int = 4
    vocabulary: int = 4096
    batch: int = 4
    length: int = 256

    def start(self) -> tuple[Parameters, Array, Array]:
        """The parameters, and a batch of inputs and targets."""
        start, width = _Start(), self.width
        start.weight("tokens", 0.02, self.vocabulary, width)
        start.weight("positions", 0.02, self.length, width)
        for i in range(self.blocks):
            sizes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
            for name, (rows, columns) in sizes.items():
                start.weight(f"{i}.{name}", 0.02, rows * width, columns * width)
                start.weight(f"{i}.{name}.bias", 0.02, columns * width)
            start.norm(f"{i}.first", width)
            start.norm(f"{i}.second", width)
        start.norm("last", width)
        text = start.random.integers(0, self.vocabulary, (self.batch, self.length + 1))
        return start.parameters, text[:, :-1].copy(), text[:, 1:].flatten()

    def loss(self, layers: Layers, p: Parameters, tokens: Array, targets: Array) -> Array:
        def linear(x: Array, name: str) -> Array:
            return x @ p[name] + p[f"{name}.bias"]

        def norm(x: Array, name: str) -> Array:
            return layers.layer_norm(x, p[f"{name}.weight"], p[f"{name}.bias"])

        x = layers.embedding(p["tokens"], tokens) + p["positions"]
        for i in range(self.blocks):
            qkv = linear(norm(x, f"{i}.first"), f"{i}.qkv").reshape(
                *tokens.shape, 3, self.heads, -1
            )
            attended = layers.attention(qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2])
            x = x + linear(attended.reshape(x.shape), f"{i}.out")
            x = x + linear(layers.gelu(linear(norm(x, f"{i}.second"), f"{i}.up")), f"{i}.down")
        logits = norm(x, "last") @ p["tokens"].T
        return layers.cross_entropy(logits.reshape(-1, self.vocabulary), targets)


@dataclass(frozen=True)
class ResNet:
    widths: tuple[int, ...] = (32, 32, 64, 64, 128, 128)  # Of each block. A wider one has stride 2.
    classes: int = 10
    batch: int = 32
    side: int = 32

    def start(self) -> tuple[Parameters, Array, Array]:
        start = _Start()

        def layer(name: str, inputs: int, outputs: int, size: int) -> None:
            start.weight(name, (2 / inputs) ** 0.5 / size, outputs, inputs, size, size)
            start.norm(name, outputs)

        layer("stem", 3, self.widths[0], 3)
        for i, width in enumerate(self.widths):
            before = self.widths[max(i - 1, 0)]
            layer(f"{i}.first", before, width, 3)
            layer(f"{i}.second", width, width, 3)
            if width != before:
                layer(f"{i}.skip", before, width, 1)
        start.weight("head", 0.05, self.widths[-1], self.classes)
        images = start.random.normal(size=(self.batch, 3, self.side, self.side))
        labels = start.random.integers(0, self.classes, self.batch)
        return start.parameters, images.astype(np.float32), labels

    def loss(self, layers: Layers, p: Parameters, images: Array, labels: Array) -> Array:
        def layer(x: Array, name: str, stride: int = 1) -> Array:
            x = layers.conv(x, p[name], stride)
            return layers.batch_norm(x, p[f"{name}.weight"], p[f"{name}.bias"])

        x = layers.relu(layer(images, "stem"))
        for i in range(len(self.widths)):
            stride = 2 if f"{i}.skip" in p else 1
            inner = layer(layers.relu(layer(x, f"{i}.first", stride)), f"{i}.second")
            x = layers.relu(inner + (layer(x, f"{i}.skip", stride) if stride > 1 else x))
        return layers.cross_entropy(x.mean((2, 3)) @ p["head"], labels)


Model = GPT | ResNet
Step = Callable[[], float]
RATE, MOMENTUM = 0.01, 0.9


def lazytensor_step(model: Model, compiled: bool = True) -> Step:
    """Each call takes a step of gradient descent with momentum, and returns the loss."""
    import lazytensor as lt

    start, *arrays = model.start()
    parameters = {name: lt.asarray(value, copy=True) for name, value in start.items()}
    velocities = {name: lt.zeros_like(value) for name, value in parameters.items()}
    batch, layers = [lt.asarray(x) for x in arrays], lazytensor_layers()

    def step(parameters: Parameters, velocities: Parameters, *batch: Array) -> Array:
        loss, gradients = lt.value_and_grad(model.loss, 1)(layers, parameters, *batch)
        for name, gradient in gradients.items():
            velocities[name][...] = MOMENTUM * velocities[name] + gradient
            parameters[name] -= RATE * velocities[name]
        return loss

    run = lt.compile(step) if compiled else step

    def finished() -> float:
        loss = run(parameters, velocities, *batch)
        lt.sync()
        lt.wait()
        return float(loss)

    return finished


def torch_step(model: Model, compiled: bool = False) -> Step:
    import torch

    start, *arrays = model.start()
    parameters = {name: torch.tensor(value, requires_grad=True) for name, value in start.items()}
    batch, layers = [torch.tensor(x) for x in arrays], torch_layers()
    optimizer = torch.optim.SGD(parameters.values(), RATE, MOMENTUM, fused=True)
    loss_of = torch.compile(model.loss) if compiled else model.loss

    def step() -> float:
        loss = loss_of(layers, parameters, *batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    return step


def jax_step(model: Model) -> Step:
    import jax

    start, *arrays = model.start()
    batch, layers = [jax.numpy.asarray(x) for x in arrays], jax_layers()
    state = [jax.tree.map(make, start) for make in (jax.numpy.array, jax.numpy.zeros_like)]

    def update(parameters: Parameters, velocities: Parameters, *batch: Array) -> tuple[Any, ...]:
        loss, gradients = jax.value_and_grad(model.loss, 1)(layers, parameters, *batch)
        velocities = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocities, gradients)
        return loss, jax.tree.map(lambda p, v: p - RATE * v, parameters, velocities), velocities

    run = jax.jit(update, donate_argnums=(0, 1))

    def step() -> float:
        loss, *state[:] = jax.block_until_ready(run(*state, *batch))
        return float(loss)

    return step
