"""The programs that are timed, each written once over an array namespace `xp`."""

import math
from typing import Any

Array = Any
Namespace = Any


def small_step(xp: Namespace, x: Array, y: Array) -> Array:
    for _ in range(50):
        x = x * 0.99 + y
    return x


def gelu(xp: Namespace, x: Array) -> Array:
    return 0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def adam(xp: Namespace, p: Array, g: Array, m: Array, v: Array) -> Array:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.01 * m / (xp.sqrt(v) + 1e-8), m, v


def softmax(xp: Namespace, x: Array) -> Array:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layernorm(xp: Namespace, x: Array, weight: Array, bias: Array) -> Array:
    centered = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(centered * centered, axis=-1, keepdims=True)
    return centered / xp.sqrt(variance + 1e-5) * weight + bias


def sum_over(xp: Namespace, x: Array, *, axis: int | tuple[int, ...]) -> Array:
    return xp.sum(x, axis=axis)


def transpose_add(xp: Namespace, a: Array, b: Array) -> Array:
    return a + b.T


def scale_and_shift(xp: Namespace, x: Array, scale: Array, shift: Array) -> Array:
    return x * scale + shift


def nbody(xp: Namespace, x: Array, y: Array, z: Array, mass: Array, on: Any = slice(None)) -> Array:
    dx, dy, dz = x - x[on, None], y - y[on, None], z - z[on, None]
    squared = dx * dx + dy * dy + dz * dz + 0.01
    pull = mass / (squared * xp.sqrt(squared))
    return xp.sum(dx * pull, axis=1), xp.sum(dy * pull, axis=1), xp.sum(dz * pull, axis=1)


def stencil(xp: Namespace, u: Array) -> Array:
    return 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return softmax(xp, q @ k.mT / 8) @ v


def masked_attention(xp: Namespace, q: Array, k: Array, v: Array, bias: Array) -> Array:
    return softmax(xp, q @ k.mT / 8 + bias) @ v


def mlp_step(
    xp: Namespace, x: Array, target: Array, w1: Array, b1: Array, w2: Array, b2: Array
) -> Array:
    hidden = xp.tanh(x @ w1 + b1)
    d_output = (hidden @ w2 + b2 - target) / x.shape[0]
    d_hidden = (d_output @ w2.T) * (1 - hidden * hidden)
    return (
        w1 - 0.1 * (x.T @ d_hidden),
        b1 - 0.1 * xp.sum(d_hidden, axis=0),
        w2 - 0.1 * (hidden.T @ d_output),
        b2 - 0.1 * xp.sum(d_output, axis=0),
    )


def sort(xp: Namespace, x: Array) -> Array:
    return xp.sort(x, axis=-1)


def cumsum(xp: Namespace, x: Array, *, axis: int) -> Array:
    return xp.cumulative_sum(x, axis=axis)


def gather(xp: Namespace, table: Array, indices: Array) -> Array:
    return xp.take(table, indices, axis=0)


def matmul(xp: Namespace, a: Array, b: Array, *, transposed: str) -> Array:
    return (a.mT if "a" in transposed else a) @ (b.mT if "b" in transposed else b)


def convolution(xp: Namespace, x: Array, weight: Array, *, stride: int) -> Array:
    return xp.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
