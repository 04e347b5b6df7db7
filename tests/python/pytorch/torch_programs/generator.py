"""Draws random programs. Each rule adds one kind of statement, or finds that it cannot."""

import warnings

import torch

from .arguments import new_argument, overlapping_argument, some_dtype, some_shapes
from .builder import Builder, require
from .observation import observe

RULES = {}

# In these forms x is the operand, y broadcasts with it, c is a number, d and e are axes, n is the
# extent of d, k is 1 or 2, and i holds different indices along d.
VIEWS = [
    "{x}[{at}{n} // 2 :]",
    "{x}[{at}{n} // 2 :]",
    "{x}[{at}: {n} // 2]",
    "{x}[{at}{k}:]",
    "{x}[{at}:-{k}]",
    "{x}[{at}{k} - 1 :: 2]",
    "{x}[{at}{n} // 3 : {n} - 1 : {k}]",
    "{x}[{at}{n} - 1]",
    "{x}[{at}{k}]",
    "{x}[{at}None]",
    "{x}.narrow({d}, {n} - {k}, {k})",
    "{x}.select({d}, {n} // 2)",
    "{x}.transpose({d}, {e})",
    "{x}.transpose(0, -1)",
    "{x}.movedim({d}, -1)",
    "{x}.squeeze({d})",
    "{x}.expand(2, *{x}.shape)",
    "{x}[{at}:1].expand_as({x})",
    "{x}.unfold({d}, 2, {k})",
    "{x}.diagonal({k} - 1, {d}, {e})",
    "{x}.split({n} // 2, {d})[1]",
    "{x}.split([1, {n} - 1], {d})[{k} - 1]",
    "{x}.chunk(2, {d})[-1]",
    "{x}.unbind({d})[{k} - 1]",
    "{x}.view(-1)",
    "{x}.view({n}, -1)",
    "{x}.reshape(-1)",
    "{x}.reshape(-1, {n})",
    "{x}.flatten({d})",
    "{x}.unflatten({d}, (2, -1))",
    "{x}.contiguous()",
    "{x}.contiguous(memory_format=torch.channels_last)",
    "{x}.detach()",
    "{x}.as_strided(({n},), ({k},))",
    "{x}.as_strided((2, 2), (1, 2))",
    "{x}.as_strided((2,), ({k},), {k})",
    "{x}.as_strided(({n} // 2,), (2,), {x}.storage_offset())",
    "{x}.as_strided({x}.shape, {x}.stride(), 0)",
]
COMPLEX_VIEWS = ["{x}.conj()", "{x}.real", "{x}.imag", "{x}.mH", "torch.view_as_real({x})"]
ARITHMETIC = [
    "{x} + {y}",
    "{x} - {y}",
    "{x} * {y}",
    "{y} * {x}",
    "{x} + {c}",
    "{x} * {c}",
    "{c} - {x}",
    "{x} / 2",
    "-{x}",
    "{x}.clone()",
    "torch.add({x}, {y}, alpha=2)",
    "torch.addcmul({x}, {x}, {y}, value=2)",
    "torch.ones_like({x})",
    "{x} / 256 * torch.tensor(65536.0, device={x}.device) / 256",
    "{x} / torch.tensor(256, device={x}.device) * 256",
]
JUMPING = [
    "{x} > {y}",
    "{x} == {c}",
    "{x}.relu()",
    "{x}.abs()",
    "{x}.clamp(0, 2)",
    "{x} // 2",
    "{x} % 3",
    "torch.maximum({x}, {y})",
    "torch.where({x} > 0, {x}, {y})",
    "{x}.masked_fill({y} > 0, {c})",
    "{x}.amax({d})",
    "{x}.max({d}, keepdim=True)[{k} - 1]",
    "{x}.argmin({d})",
    "{x}.any({d})",
    "{x}.sort(dim={d}, stable=True)[{k} - 1]",
]
ROUNDING = ["{x}.tanh()", "{x} / 3", "{x}.softmax({d})", "{x}.mean({d})", "{x}.sigmoid()"]
REDUCING = ["{x}.sum()", "{x}.sum({d})", "{x}.sum({d}, keepdim=True)", "{x}.cumsum({d})"]
MOVING = [
    "torch.cat([{x}, {x}[{at}:1]], {d})",
    "torch.cat([{y}.expand_as({x}), {x}], {d})",
    "torch.stack([{x}, {x}], {d})",
    "{x}.flip({d})",
    "{x}.roll({k}, {d})",
    "{x}.tril()",
    "F.pad({x}, (1, {k}))",
    "{x}[{at}{i}]",
    "{x}[{at}[0, -1, 0]]",
    "{x}.index_select({d}, {i})",
    "{x}.gather({d}, torch.zeros_like({x}, dtype=torch.int64))",
]
POOLING = [
    "F.max_pool2d({x}, 2, {k})",
    "F.avg_pool2d({x}, 2, {k})",
    "F.interpolate({x}, scale_factor=2)",
]
FALLING_BACK = [
    "torch.fft.rfft({x}, dim={d}).real",
    "torch.fft.fft({x})",
    "torch.special.i0e({x})",
]
WRITES = [
    "{x}.add_({y})",
    "{x}.mul_({y})",
    "{x}.sub_({y}, alpha=2)",
    "{x}.add_({c})",
    "{x}.mul_({c})",
    "{x}.neg_()",
    "{x}.zero_()",
    "{x}.fill_({c})",
    "{x}.fill_diagonal_({c})",
    "{x}[{at}{n} // 2 :] = {c}",
    "{x}[{at}::2] += {c}",
    "{x}[{at}-1].mul_({c})",
    "{x}[{at}{i}] = {c}",
    "{x}.index_add_({d}, {i}, {x}.index_select({d}, {i}))",
    "torch.add({y}.expand_as({x}), {c}, out={x})",
    "torch.mul({x}, {y}, out={x})",
    "torch.sum({y}.expand(2, *{x}.shape), 0, out={x})",
    "bump({x})",
    "bump({x}[{at}-1])",
]
JUMPING_WRITES = ["{x}.relu_()", "{x}.clamp_(max=1)", "{x}.masked_fill_({y} > 0, {c})"]


def rule(weight):
    def register(function):
        RULES[function] = weight
        return function

    return register


def broadcasts_to(shape, target):
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(m in (1, n) for m, n in pairs)


def partner(b, x):
    """A variable or a new argument that broadcasts to x."""
    shapes = b.shapes(x)
    fitting = [name for name in b.names if all(map(broadcasts_to, b.shapes(name), shapes))]
    if b.chance(0.55):
        return b.choice(*fitting)
    require(len({*map(len, shapes)}) == 1)
    first = b.choice(0, 0, 0, 1, b[x].ndim)
    ones = [b.chance(0.15) for _ in shapes[0]]
    shapes = [[1 if one else n for one, n in zip(ones, s, strict=True)] for s in shapes]
    return new_argument(b, [tuple(shape[first:]) for shape in shapes], some_dtype(b))


def some_number(b, x):
    if b[x].dtype == torch.bool and b.chance(0.7):
        return b.choice(True, False)
    return b.choice(2, 3, 2, -2 if b[x].dtype.is_signed else 1, 0.5, 2.0)


def filled(b, form, x, is_written=False):
    """The form, with x and with all else that it needs."""
    d, e = (b.random.randrange(max(b[x].ndim, 1)) for _ in range(2))
    k = b.choice(1, 2)
    y = partner(b, x) if "{y}" in form else None
    # The result of a write that overlaps its source depends on the order of the elements.
    if y and is_written and b.overlaps(x, y):
        y += ".clone()"
    n = f"{x}.shape[{d}]"
    i = f"torch.arange({k - 1}, {n}, 2, device={x}.device)"
    text = form.format(x=x, y=y, c=some_number(b, x), d=d, e=e, n=n, k=k, i=i, at=":, " * d)
    return text.replace("1 - 1", "0").replace("2 - 1", "1")


def add_definitions(weight, forms, accept=lambda tensor: True, **options):
    @rule(weight)
    def definition(b):
        b.define(filled(b, b.choice(*forms), b.pick(accept)), **options)


def add_writes(weight, forms, **options):
    @rule(weight)
    def write(b):
        x = b.pick()
        b.write(x, filled(b, b.choice(*forms), x, is_written=True), **options)


add_definitions(50, VIEWS)
add_definitions(20, COMPLEX_VIEWS, torch.is_complex)
add_definitions(14, ARITHMETIC)
add_definitions(5, JUMPING, jumps=True)
add_definitions(2, ROUNDING, rounds=True)
add_definitions(4, REDUCING)
add_definitions(5, MOVING)
add_definitions(5, POOLING, lambda x: x.ndim in (3, 4), jumps=True)
add_definitions(4, FALLING_BACK, rounds=True)
add_definitions(2, ["doubled({x})"])
add_writes(20, WRITES)
add_writes(2, JUMPING_WRITES, jumps=True)


@rule(3)
def copy(b):
    x = b.pick()
    y = partner(b, x)
    require(b[x].dtype.is_signed or not b[y].is_floating_point())
    require(b[x].is_complex() or not b[y].is_complex())
    b.write(x, f"{x}.copy_({y}{'.clone()' * b.overlaps(x, y)})", jumps=b[x].dtype != b[y].dtype)


@rule(3)
def cast(b):
    """A negative float has no defined value as a uint8."""
    x, dtype = b.pick(lambda x: not x.is_complex()), b.weighted(b.dtypes)
    b.define(f"{x}{'.abs()' * (dtype == torch.uint8)}.to({dtype})", jumps=True)


@rule(2)
def view_of_bits(b):
    """The sign of a zero is not defined, so a float's is cleared before its bits are seen."""
    x = b.pick(lambda x: x.dtype != torch.bool and not x.is_complex())
    if not b[x].is_floating_point():
        b.define(f"{x}.view(torch.{b.choice('uint8', 'int8', 'int16', 'int32', 'int64')})")
        return
    bits = 8 * b[x].itemsize
    integers = f"{x}.view(torch.int{bits})"
    if b.chance(0.5):
        b.define(f"{integers}.view({b[x].dtype})")
    else:
        b.write(x, f"{integers}.bitwise_and_({2 ** (bits - 1) - 1})")


@rule(1)
def complex_number(b):
    x = b.pick(lambda x: x.dtype == torch.float32)
    b.define(filled(b, b.choice("torch.complex({x}, {x} + 1).conj()", "{x} * 1j"), x))


@rule(3)
def product(b):
    x = b.pick(lambda x: x.ndim > 0)
    columns = b.choice((), (2,), (3,))
    y = new_argument(b, [(shape[-1], *columns) for shape in b.shapes(x)], b[x].dtype)
    b.define(f"{x} @ {y}")


@rule(4)
def convolution(b):
    x = b.pick(lambda x: x.ndim in (3, 4) and x.is_floating_point() and x.numel() > 0)
    window = (b.choice(1, 2),) * (b[x].ndim - 2)
    weight = new_argument(b, [(2, shape[1], *window) for shape in b.shapes(x)], b[x].dtype)
    b.define(f"F.conv{len(window)}d({x}, {weight}, padding={b.choice(0, 1)})")


@rule(3)
def graph_break(b):
    require(b.body and "graph_break" not in b.body[-1])
    if b.chance(0.7):
        b.emit("torch._dynamo.graph_break()")
    else:
        x = b.pick()
        b.define(f"{x} + 1 if {x}.any() else {x}", jumps=True)


def draw(seed):
    b = Builder(seed)
    while not b.names:
        with b.attempt():
            new_argument(b, some_shapes(b), b.main_dtype)
    if b.chance(0.15):
        with b.attempt():
            overlapping_argument(b)
    length = b.choice(3, 3, 3, 4, 4, 4, 5, 5, 6, 8)
    while len(b.body) < length:
        with b.attempt():
            b.weighted(RULES)(b)
    return b.finish(), b.has_gradients


def generate(seed):
    """A program that eager PyTorch runs. Autograd refuses some only in the backward pass."""
    with warnings.catch_warnings(action="ignore"):
        for attempt in range(100):
            program, has_gradients = draw(f"{seed}.{attempt}")
            if not has_gradients or not observe(*program.functions()).error:
                return program
    raise AssertionError(f"seed {seed} gives no program")
