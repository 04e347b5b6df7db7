"""The rows of the benchmark: a workload, its extents, and how to make its inputs."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import workloads
from workloads import Array, Namespace


class Draw:
    """Seeded inputs."""

    def __init__(self) -> None:
        self.generator = np.random.default_rng(0)

    def normal(self, *shape: int, scale: float = 1) -> Array:
        return self.generator.standard_normal(shape, np.float32) * np.float32(scale)

    def uniform(self, *shape: int) -> Array:
        return self.generator.random(shape, np.float32)

    def indices(self, count: int, extent: int) -> Array:
        return self.generator.integers(0, extent, count)


@dataclass(frozen=True)
class Row:
    name: str
    group: str
    function: Callable[..., Array]
    extents: tuple[int, ...]
    make_inputs: Callable[..., list[Array]]  # from a Draw and the extents
    growth: tuple[float, ...] = (1,)  # for k times the work, extent i grows by k ** growth[i]
    flops: Callable[..., int] | None = None  # from the extents, where arithmetic sets the limit
    streams: bool = False  # whether one pass over the inputs and outputs sets the limit
    reference: Callable[..., Array] | None = None  # where `function` is too large for NumPy

    def inputs(self) -> list[Array]:
        return self.make_inputs(Draw(), *self.extents)

    def scaled(self, factor: float) -> "Row":
        if factor == 1:
            return self
        powers = self.growth + (0,) * (len(self.extents) - len(self.growth))
        extents = [max(1, round(n * factor**p)) for n, p in zip(self.extents, powers, strict=True)]
        return replace(self, name=f"{self.name}*{factor:g}", extents=tuple(extents))

    def redrawn(self, seed: int) -> "Row":
        """The same kind of work on extents that nobody tuned for. Equal extents stay equal."""

        def redraw(extent: int) -> int:
            factor = 2 ** random.Random(f"{seed}/{self.name}/{extent}").uniform(-0.7, 0.5)
            return max(1, round(extent * factor))

        return replace(self, extents=tuple(map(redraw, self.extents)))


def normals(count: int) -> Callable[..., list[Array]]:
    return lambda draw, *shape: [draw.normal(*shape) for _ in range(count)]


def adam_inputs(draw: Draw, n: int) -> list[Array]:
    return [draw.normal(n), draw.normal(n), draw.normal(n), draw.uniform(n) + 0.1]


def affine_inputs(draw: Draw, rows: int, columns: int) -> list[Array]:
    return [draw.normal(rows, columns), draw.normal(columns), draw.normal(columns)]


def transpose_inputs(draw: Draw, rows: int, columns: int) -> list[Array]:
    return [draw.normal(rows, columns), draw.normal(columns, rows)]


def mlp_inputs(draw: Draw, batch: int, inputs: int, hidden: int, outputs: int) -> list[Array]:
    shapes = [(inputs, hidden), (hidden,), (hidden, outputs), (outputs,)]
    parameters = [draw.normal(*shape, scale=0.03) for shape in shapes]
    return [draw.normal(batch, inputs), draw.normal(batch, outputs), *parameters]


def gather_inputs(draw: Draw, count: int, *shape: int) -> list[Array]:
    return [draw.normal(*shape), draw.indices(count, shape[0])]


def nbody_in_blocks(xp: Namespace, *inputs: Array) -> Array:
    starts = range(0, len(inputs[0]), 256)
    x, y, z, mass = inputs
    blocks = [workloads.nbody(xp, x, y, z, mass, slice(start, start + 256)) for start in starts]
    return tuple(np.concatenate(blocks, axis=1))


def streaming(name: str, group: str, *fields: Any) -> Row:
    return replace(Row(name, group, *fields), streams=True)


def summation(name: str, group: str, axis: int | tuple[int, ...], *shape: int) -> Row:
    function = partial(workloads.sum_over, axis=axis)
    return streaming(name, group, function, shape, lambda draw, *shape: [draw.uniform(*shape)])


def cumsum(name: str, axis: int, *shape: int) -> Row:
    return streaming(name, "indexing", partial(workloads.cumsum, axis=axis), shape, normals(1))


def nbody(name: str, group: str, bodies: int) -> Row:
    row = Row(name, group, workloads.nbody, (bodies,), normals(4), (0.5,))
    return replace(row, reference=nbody_in_blocks)


def attention(name: str, group: str, *shape: int) -> Row:
    def flops(heads: int, tokens: int, width: int) -> int:
        return 4 * heads * tokens * tokens * width

    return Row(name, group, workloads.attention, shape, normals(3), (0, 0.5), flops)


def causal_attention(name: str, group: str, *shape: int) -> Row:
    def make_inputs(draw: Draw, heads: int, tokens: int, width: int) -> list[Array]:
        bias = np.triu(np.full((tokens, tokens), -np.inf, np.float32), 1)
        return [*normals(3)(draw, heads, tokens, width), bias]

    def flops(heads: int, tokens: int, width: int) -> int:
        return 2 * heads * tokens * (tokens + 1) * width

    return Row(name, group, workloads.masked_attention, shape, make_inputs, (0, 0.5), flops)


def mlp_flops(batch: int, inputs: int, hidden: int, outputs: int) -> int:
    return batch * hidden * (4 * inputs + 6 * outputs)


def product(name: str, *extents: int, transposed: str = "") -> Row:
    """The extents are those of the batch, if any, and then m, k and n."""

    def make_inputs(draw: Draw, *extents: int) -> list[Array]:
        *batch, m, k, n = extents
        a = draw.normal(*batch, *((k, m) if "a" in transposed else (m, k)))
        return [a, draw.normal(*batch, *((n, k) if "b" in transposed else (k, n)))]

    def flops(*extents: int) -> int:
        return 2 * math.prod(extents)

    growing = [extent > 1 for extent in extents]
    growth = tuple(grows / sum(growing) for grows in growing)
    function = partial(workloads.matmul, transposed=transposed)
    return Row(name, "matmul", function, extents, make_inputs, growth, flops, streams=True)


def convolution(inputs: int, outputs: int, size: int, window: int, stride: int, batch: int) -> Row:
    def make_inputs(draw: Draw, batch: int, inputs: int, outputs: int, size: int) -> list[Array]:
        x = draw.normal(batch, inputs, size, size)
        return [x, draw.normal(outputs, inputs, window, window)]

    def flops(batch: int, inputs: int, outputs: int, size: int) -> int:
        return 2 * batch * inputs * outputs * (window * math.ceil(size / stride)) ** 2

    name = f"conv{window}x{window}_{inputs}_{outputs}" + (f"_batch{batch}" if batch > 1 else "")
    function = partial(workloads.convolution, stride=stride)
    extents = (batch, inputs, outputs, size)
    return Row(name, "conv", function, extents, make_inputs, (0, 0, 0, 0.5), flops)


# Input channels, output channels, image size, window and stride.
RESNET18_LAYERS = [
    (3, 64, 224, 7, 2),
    (64, 64, 56, 3, 1),
    (64, 128, 56, 3, 2),
    (64, 128, 56, 1, 2),
    (128, 128, 28, 3, 1),
    (128, 256, 28, 3, 2),
    (128, 256, 28, 1, 2),
    (256, 256, 14, 3, 1),
    (256, 512, 14, 3, 2),
    (256, 512, 14, 1, 2),
    (512, 512, 7, 3, 1),
]

ROWS = [
    Row("small_step", "fused", workloads.small_step, (16,), normals(2)),
    streaming("gelu", "fused", workloads.gelu, (2**22,), normals(1)),
    streaming("adam", "fused", workloads.adam, (2**22,), adam_inputs),
    streaming("softmax", "fused", workloads.softmax, (4096, 1024), normals(1)),
    streaming("layernorm", "fused", workloads.layernorm, (4096, 1024), affine_inputs),
    summation("sum_all", "fused", 0, 2**24),
    summation("sum_columns", "fused", 0, 4096, 4096),
    streaming("transpose_add", "fused", workloads.transpose_add, (2048, 2048), transpose_inputs),
    nbody("nbody", "fused", 2048),
    streaming("stencil", "fused", workloads.stencil, (2050, 2050), normals(1)),
    attention("attention", "fused", 12, 512, 64),
    Row("mlp_step", "fused", workloads.mlp_step, (256, 784, 512, 10), mlp_inputs, (1,), mlp_flops),
    summation("sum_short_rows", "awkward", 1, 2**20, 3),
    summation("sum_short_columns", "awkward", 0, 2**20, 3),
    summation("sum_middle", "awkward", 1, 64, 1000, 67),
    summation("sum_channels", "awkward", (0, 2, 3), 32, 64, 45, 45),
    streaming("softmax_short", "awkward", workloads.softmax, (200_000, 10), normals(1)),
    streaming("softmax_long", "awkward", workloads.softmax, (64, 50_257), normals(1)),
    streaming("affine_short", "awkward", workloads.scale_and_shift, (2**20, 3), affine_inputs),
    Row("sort", "indexing", workloads.sort, (2**20,), normals(1)),
    Row("sort_rows", "indexing", workloads.sort, (1024, 1024), normals(1)),
    cumsum("cumsum", 0, 2**22),
    cumsum("cumsum_rows", 1, 4096, 1024),
    cumsum("cumsum_columns", 0, 4096, 1024),
    Row("gather", "indexing", workloads.gather, (2**20, 2**20), gather_inputs),
    Row("gather_rows", "indexing", workloads.gather, (8192, 32768, 512), gather_inputs),
    *(product(f"matmul_{n}", n, n, n) for n in (64, 128, 256, 512, 1024, 2048)),
    product("matmul_odd_small", 97, 131, 75),
    product("matmul_odd", 1001, 773, 917),
    product("matvec", 1, 4096, 4096),
    product("matvec_bt", 1, 4096, 4096, transposed="b"),
    product("matmul_8_rows", 8, 2048, 2048),
    product("matmul_32_rows_bt", 32, 768, 3072, transposed="b"),
    product("matmul_10_columns", 4096, 1024, 10),
    product("matmul_shallow", 2048, 16, 2048),
    product("matmul_deep", 64, 16384, 64),
    product("matmul_batched", 32, 128, 128, 128),
    product("matmul_batched_small", 2048, 16, 16, 16),
    product("matmul_batched_bt", 12, 512, 64, 512, transposed="b"),
    *(product(f"matmul_{t}t", 768, 768, 768, transposed=t) for t in ("a", "b", "ab")),
    *(convolution(*layer, batch=1) for layer in RESNET18_LAYERS),
    *(convolution(*RESNET18_LAYERS[layer], batch=8) for layer in (1, 7)),
    attention("attention_4096", "large", 4, 4096, 64),
    causal_attention("causal_4096", "large", 4, 4096, 64),
    attention("attention_8192", "large", 1, 8192, 64),
    nbody("nbody_20000", "large", 20_000),
]


def find_row(name: str, scale: float, seed: int | None) -> Row:
    row = next(row for row in ROWS if row.name == name)
    return (row if seed is None else row.redrawn(seed)).scaled(scale)
