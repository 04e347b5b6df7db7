"""Draws small convolutional networks, as statements that run on lazytensor and on PyTorch.

An exact network holds small integers, so without Winograd's method its results must match exactly.
A rounded one has no kinks, so that rounding cannot change its gradients much.
"""

import math
import random
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import torch
from builder import Unsuitable, require
from torch.nn import functional

MAX_ELEMENTS = 60_000
MAX_FAN_IN = 2**10
EXACT_LIMIT = 2**13  # a sum of MAX_FAN_IN such values is still exact in float32

# On both sides of a vector's width, and of what the layouts pass calls a wide group.
CHANNELS = [1, 2, 3, 4, 8, 12, 15, 16, 16, 17, 24, 32, 32, 33, 48, 64]
EXTENTS = {1: (5, 70), 2: (3, 20), 3: (2, 7)}

RULES = {}


def by_rank(name):
    """PyTorch's function for as many spatial axes as the input has."""
    return lambda x, *rest, **options: getattr(functional, f"{name}{x.ndim - 2}d")(
        x, *rest, **options
    )


def torch_pad(x, widths, **options):
    return functional.pad(x, [width for pair in reversed(widths) for width in pair], **options)


def torch_batch_norm(x, mean, variance, weight, bias):
    return functional.batch_norm(x, mean.detach(), variance.detach(), weight, bias)


# PyTorch under the names of lazytensor.
TORCH = SimpleNamespace(
    **{name: getattr(torch, name) for name in ["concat", "reshape", "sum", "mean", "tanh", "clip"]},
    max=torch.amax,
    cumulative_sum=torch.cumsum,
    where=torch.where,
    permute_dims=torch.permute,
    flip=lambda x, axis: torch.flip(x, (axis,)),
    nn=SimpleNamespace(
        **{name: by_rank(name) for name in ["conv", "conv_transpose", "max_pool", "avg_pool"]},
        **{name: getattr(functional, name) for name in ["relu", "silu", "softmax", "linear"]},
        batch_norm=torch_batch_norm,
        interpolate=functional.interpolate,
        pad=torch_pad,
    ),
)


@dataclass
class Network:
    is_exact: bool
    input_shape: tuple
    weights: dict = field(default_factory=dict)
    statements: list = field(default_factory=list)
    outputs: list = field(default_factory=list)

    def data(self, seed, shape):
        generator = np.random.default_rng(seed)
        values = generator.integers(-1, 2, shape) if self.is_exact else generator.normal(size=shape)
        return values.astype(np.float32)

    def __call__(self, xp, x, weights):
        """The outputs. The other values are dropped, so they need not reach memory."""
        variables = {"xp": xp, "nn": xp.nn, "x": x, **weights}
        exec("\n".join(self.statements), variables)
        outputs = [variables[name] for name in self.outputs]
        variables.clear()
        return outputs

    def __str__(self):
        shapes = {"x": self.input_shape, **{name: w.shape for name, w in self.weights.items()}}
        return "\n".join([f"# {shapes}", *self.statements, f"# outputs: {self.outputs}"])


class NetworkBuilder(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.rank = self.choice([1, 2, 2, 2, 2, 3])
        extents = [self.randint(*EXTENTS[self.rank]) for _ in range(self.rank)]
        shape = (self.choice([1, 1, 2, 3]), self.choice(CHANNELS), *extents)
        self.network = Network(seed % 3 != 0, shape)
        x = torch.from_numpy(self.network.data(seed, shape)).double()
        self.variables = {"xp": TORCH, "nn": TORCH.nn, "x": x}
        self.images = ["x"]

    def shape(self, name):
        return tuple(self.variables[name].shape)

    def chance(self, probability):
        return self.random() < probability

    def per_axis(self, *choices):
        if self.chance(0.7):
            return (self.choice(choices),) * self.rank
        return tuple(self.choice(choices) for _ in range(self.rank))

    def earlier(self, accept):
        names = [name for name in self.images if accept(self.shape(name))]
        return self.choice(names[:-1] or names)

    def weight(self, *shape):
        weights = self.network.weights
        twins = [name for name in weights if weights[name].shape == shape]
        if twins and self.chance(0.2):
            return self.choice(twins)
        fan_in = math.prod(shape[1:])
        require(fan_in <= MAX_FAN_IN)
        name, values = f"w{len(weights)}", self.network.data(self.randrange(10**6), shape)
        weights[name] = values if self.network.is_exact else values / np.float32(fan_in**0.5)
        self.variables[name] = torch.from_numpy(weights[name]).double()
        return name

    def along_channels(self, expression):
        return f"xp.reshape({expression}, {(-1,) + (1,) * self.rank})"

    def define(self, expression, is_image=True):
        try:
            value = eval(expression, self.variables)
        except RuntimeError:  # such as a window that is larger than the image
            raise Unsuitable from None
        require(0 < value.numel() <= MAX_ELEMENTS and value.abs().max() <= EXACT_LIMIT / 4)
        name = f"v{len(self.network.statements)}"
        self.variables[name] = value
        self.network.statements.append(f"{name} = {expression}")
        (self.images if is_image else self.network.outputs).append(name)
        return name


def rule(weight):
    def register(function):
        RULES[function] = weight
        return function

    return register


def groups_and_outputs(b, channels):
    way = b.choice(["dense"] * 4 + ["depthwise"] * 2 + ["grouped"])
    if way == "dense":
        return 1, channels if b.chance(0.4) else b.choice(CHANNELS)
    if way == "depthwise":
        return channels, channels * b.choice([1, 1, 1, 2])
    groups = b.choice([n for n in (1, 2, 3, 4, 8) if channels % n == 0])
    return groups, groups * b.choice([1, 2, 4, 8, 16, 17])


def convolve(b, x, groups, outputs, window, **geometry):
    weight = b.weight(outputs, b.shape(x)[1] // groups, *window)
    if b.chance(0.15):
        weight = b.choice(["-{0}", "xp.flip({0}, axis=-1)", "{0} * {0} * {0}"]).format(weight)
    bias = b.weight(outputs) if b.chance(0.4) else None
    options = "".join(f", {name}={value}" for name, value in geometry.items())
    b.define(f"nn.conv({x}, {weight}, {bias}, groups={groups}{options})")


@rule(6)
def convolution(b, x):
    convolve(
        b,
        x,
        *groups_and_outputs(b, b.shape(x)[1]),
        b.per_axis(1, 1, 2, 3, 3, 3, 5),
        stride=b.per_axis(1, 1, 1, 2, 2, 3),
        padding=b.per_axis(0, 0, 1, 1, 2),
        dilation=b.per_axis(1, 1, 1, 2),
    )


@rule(6)
def convolution_that_keeps_the_size(b, x):
    side = b.choice([1, 3, 3, 3, 3, 5])
    convolve(b, x, *groups_and_outputs(b, b.shape(x)[1]), (side,) * b.rank, padding=side // 2)


@rule(2)
def transposed_convolution(b, x):
    channels = b.shape(x)[1]
    groups, outputs = groups_and_outputs(b, channels)
    window, stride = b.per_axis(1, 2, 3, 3, 4), b.per_axis(1, 2, 2)
    require(channels // groups * math.prod(window) <= MAX_FAN_IN)
    b.define(
        f"nn.conv_transpose({x}, {b.weight(channels, outputs // groups, *window)}, "
        f"stride={stride}, padding={b.per_axis(0, 1)}, dilation={b.per_axis(1, 1, 2)}, "
        f"output_padding={tuple(b.randrange(step) for step in stride)}, groups={groups})"
    )


@rule(5)
def activation(b, x):
    exact, smooth = ["nn.relu({})", "xp.clip({}, -3, 6)"], ["xp.tanh({})", "nn.silu({})"]
    b.define(b.choice(exact if b.network.is_exact else smooth).format(x))


@rule(3)
def scale_and_shift(b, x):
    p, q, r = (b.weight(b.shape(x)[1]) for _ in range(3))
    if b.network.is_exact or b.chance(0.3):
        scale = f"({p} * {q} + {b.randint(1, 2)})"
        b.define(f"{x} * {b.along_channels(scale)} + {b.along_channels(f'{r} - {scale} * {p}')}")
    else:
        b.define(f"nn.batch_norm({x}, {p}, {q} * {q} + 1, {r}, {b.weight(b.shape(x)[1])})")


@rule(2)
def pool(b, x):
    window = b.per_axis(2, 3)
    padding = tuple(b.randint(0, side // 2) for side in window)
    b.define(
        f"nn.{'max' if b.network.is_exact else 'avg'}_pool({x}, {window}, "
        f"stride={b.per_axis(1, 2, 2)}, padding={padding}, ceil_mode={b.chance(0.3)})"
    )


@rule(2)
def pad(b, x):
    way = b.choice(["value=0", "value=2", "value=-1", "mode='reflect'", "mode='replicate'"])
    is_constant = way.startswith("value")
    count = b.rank + (is_constant and b.chance(0.3))
    widths = [(b.randint(-is_constant, 2), b.randint(0, 2)) for _ in range(count)]
    b.define(f"nn.pad({x}, {widths}, {way})")


@rule(4)
def residual(b, x):
    b.define(f"{x} {b.choice('++-')} {b.earlier(lambda shape: shape == b.shape(x))}")


@rule(3)
def concatenate(b, x):
    axis = b.choice([1, 1, 1, 0, b.rank + 1])

    def fits(shape):
        return all(n == b.shape(x)[i] for i, n in enumerate(shape) if i != axis)

    parts = [x, *(b.earlier(fits) for _ in range(b.choice([1, 1, 2])))]
    b.define(f"xp.concat([{', '.join(b.sample(parts, len(parts)))}], axis={axis})")


@rule(1)
def dense_block(b, x):
    features = [x]
    for _ in range(b.randint(2, 3)):
        weight = b.weight(b.choice([2, 16]), b.shape(x)[1], *(3,) * b.rank)
        features.append(b.define(f"nn.conv({x}, {weight}, padding=1)"))
        x = b.define(f"xp.concat([{', '.join(b.choice([features, [x, features[-1]]]))}], axis=1)")


@rule(2)
def cut(b, x):
    parts = [
        f"{b.randint(0, n // 2)}:{n - b.randint(0, n // 3)}:{b.choice([1, 1, 2])}"
        if b.chance(0.4)
        else ":"
        for n in b.shape(x)
    ]
    b.define(f"{x}[{', '.join(parts)}]")


@rule(2)
def rearrange(b, x):
    shape, pixels = b.shape(x), range(2, b.rank + 2)
    halves = f"xp.reshape({x}, {(shape[0], 2, -1, *shape[2:])})"
    choices = [
        f"xp.reshape(xp.permute_dims({halves}, {(0, 2, 1, *(i + 1 for i in pixels))}), {shape})",
        f"xp.permute_dims({x}, {(0, *b.sample([1, *pixels], b.rank + 1))})",
        f"xp.flip({x}, axis={b.randrange(b.rank + 2)})",
        f"nn.interpolate({x}, {tuple(2 * n for n in shape[2:])})",
    ]
    b.define(b.choice(choices))


@rule(1)
def overwrite(b, x):
    index = b.choice([":, :1", ":, 1::2", "..., 1:", ":1"])
    copy = b.define(f"{x} + 1")
    statement = f"{copy}[{index}] = {b.choice(['2', f'{x}[{index}] * 2'])}"
    exec(statement, b.variables)
    b.network.statements.append(statement)


@rule(2)
def scan_or_take(b, x):
    """A scan needs its operand back in row-major order, as does a take of channels."""
    axis = b.randrange(b.rank + 2)
    indices = b.choices(range(b.shape(x)[axis]), k=b.choice([2, 16]))
    b.define(b.choice([f"xp.cumulative_sum({x}, axis={axis})", f"{x}[{':, ' * axis}{indices}]"]))


@rule(1)
def select(b, x):
    require(b.network.is_exact)
    b.define(f"xp.where({x} > 0, {x}, {b.earlier(lambda shape: shape == b.shape(x))} * 2)")


def reduction(b, x, keepdims):
    axes = b.choice([tuple(range(2, b.rank + 2)), (1,), (0, *range(2, b.rank + 2)), (b.rank + 1,)])
    name = b.choice(["sum", "max"]) if b.network.is_exact else "mean"
    return f"xp.{name}({x}, axis={axes}, keepdims={keepdims})"


@rule(2)
def centre(b, x):
    if b.network.is_exact or b.chance(0.7):
        b.define(f"{x} - {reduction(b, x, True)}")
    else:
        b.define(f"nn.softmax({x}, 1)")


@rule(1)
def head(b, x):
    if b.chance(0.5):
        b.define(reduction(b, x, False), is_image=False)
    else:
        batch, *features = b.shape(x)
        weight = b.weight(b.choice(CHANNELS), math.prod(features))
        b.define(f"nn.linear(xp.reshape({x}, ({batch}, -1)), {weight})", is_image=False)


def generate_network(seed):
    b = NetworkBuilder(seed)
    network, length, unused = b.network, b.choice([3, 5, 7, 10]), set()
    while len(network.statements) < length:
        x = b.images[-1] if b.chance(0.85) else b.choice(b.images)
        count = len(b.images)
        try:
            b.choices(list(RULES), RULES.values())[0](b, x)
        except Unsuitable:
            continue
        unused = unused - {x} | set(b.images[count:])
    network.outputs += [name for name in b.images[1:] if name in unused or b.chance(0.1)]
    return network
