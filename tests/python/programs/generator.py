"""Draws random programs. Each rule adds one kind of statement, or finds that it cannot."""

import math

import numpy as np
from builder import DTYPES, MAX_ELEMENTS, Builder, Unsuitable, require

RULES = {}

OPERATORS = {"b": "&|^", "f": "++--**", "i": [*"++--**&|^%", "//"], "u": [*"+-*&^", "//", ">>"]}
BINARY_FUNCTIONS = ["add", "subtract", "multiply", "maximum", "minimum"]
SMOOTH_FUNCTIONS = [
    "xp.tanh({0})",
    "xp.sin({0})",
    "xp.exp(-xp.abs({0}))",
    "xp.sqrt(xp.abs({0}) + 1)",
    "xp.log1p(xp.abs({0}))",
    "{0} / (xp.abs({0}) + 2)",
]
ROW_FUNCTIONS = [
    "{0} - xp.mean({0}, axis={1}, keepdims=True)",
    "xp.exp({0} - xp.max({0}, axis={1}, keepdims=True))",
    "{0} / xp.sqrt(xp.mean({0} * {0}, axis={1}, keepdims=True) + 1)",
    "xp.abs({0}) / (xp.sum(xp.abs({0}), axis={1}, keepdims=True) + 1)",
    "xp.var({0}, axis={1})",
]


def rule(weight):
    def register(function):
        RULES[function] = weight
        return function

    return register


def has_axes(array):
    return array.ndim > 0


def some_axis(b, name):
    return b.form.randrange(b[name].ndim)


def some_axes(b, name):
    rank = b[name].ndim
    return tuple(sorted(b.form.sample(range(rank), b.form.choice([1, b.form.randint(1, rank)]))))


def some_slice(b, extent):
    if b.chance(0.4):
        return ":"
    if b.chance(0.2):
        return str(b.detail.randrange(-extent, extent))
    step = b.form.choice([1, 1, 1, 2, 3, -1, -2])
    start, stop = b.detail.randint(0, extent // 3), extent - b.detail.randint(0, extent // 3)
    if step < 0:
        return f"{stop - 1}:{start - 1 if start else ''}:{step}"
    return f"{start}:{stop}:{step}"


def some_basic_index(b, name):
    parts = [some_slice(b, extent) for extent in b[name].shape]
    if b.chance(0.15):
        parts.insert(b.form.randint(0, len(parts)), "None")
    # With the ellipsis, NumPy gives a view even when every index is an integer.
    return ", ".join([*parts, "..."])


def some_array_index(b, name):
    axis = some_axis(b, name)
    shape = [b.form.choice(b.extents) for _ in range(b.form.choice([1, 1, 2]))]
    require(math.prod(shape) * b[name].size <= MAX_ELEMENTS * b[name].shape[axis])
    arrays = [b.indices(shape, n) for n in b[name].shape[axis : axis + b.form.choice([1, 1, 2])]]
    return ", ".join([":"] * axis + arrays)


@rule(2)
def new_input(b):
    shape = [b.form.choice(b.extents) for _ in range(b.form.choice([0, 1, 2, 2, 2, 2, 3, 3, 3, 4]))]
    require(math.prod(shape) <= MAX_ELEMENTS)
    dtype = b.main_dtype if b.chance(0.8) else b.weighted(DTYPES)
    if b.chance(0.8) or dtype == "bool":
        b.input(shape, dtype)
    elif b.chance(0.5):
        b.compute(f"xp.full({tuple(shape)}, {b.scalar(np.dtype(dtype))}, dtype=xp.{dtype})")
    else:
        b.compute(f"xp.astype(xp.arange({b.form.choice(b.extents)}) % 7, xp.{dtype})")


@rule(14)
def binary(b):
    x = b.pick()
    y = b.partner(b[x].shape, b[x].dtype)
    limit_broadcast(b, x, y)
    left, right = (x, y) if b.chance(0.6) else (y, x)
    if b[x].dtype.kind != "b" and b.chance(0.2):
        b.compute(f"xp.{b.form.choice(BINARY_FUNCTIONS)}({left}, {right})")
    else:
        b.compute(f"{left} {b.form.choice(OPERATORS[b[x].dtype.kind])} {right}")


def limit_broadcast(b, *operands):
    shapes = [b[name].shape for name in operands if name in b.live]
    require(math.prod(np.broadcast_shapes(*shapes)) <= MAX_ELEMENTS)


@rule(2)
def outer(b):
    x = b.pick(lambda x: x.ndim in (1, 2), "iuf")
    y = b.pick(lambda y: y.ndim == 1 and y.dtype == b[x].dtype)
    require(b[x].size * b[y].size <= MAX_ELEMENTS)
    b.compute(f"{x}[..., None] {b.form.choice('+-*')} {y}")


@rule(3)
def unary(b):
    x = b.pick()
    choices = ["~{}"] if b[x].dtype.kind == "b" else ["-{}", "xp.abs({})", "xp.square({})"]
    b.compute(b.form.choice(choices).format(x))


@rule(2)
def smooth(b):
    x = b.pick(kinds="f")
    b.compute(b.form.choice(SMOOTH_FUNCTIONS).format(x), rounds=True)


@rule(2)
def normalize(b):
    x = b.pick(has_axes, "f")
    b.compute(b.form.choice(ROW_FUNCTIONS).format(x, some_axes(b, x)), rounds=True)


@rule(2)
def compare(b):
    x = b.pick(kinds="iuf", exact=True)
    y = b.partner(b[x].shape, b[x].dtype, may_grow=False, exact=True)
    b.compute(f"{x} {b.form.choice(['<', '<=', '==', '!=', '>', '>='])} {y}")


@rule(2)
def select(b):
    x = b.pick()
    condition = b.partner(b[x].shape, np.dtype(bool), may_grow=False)
    require(condition in b.live)
    b.compute(f"xp.where({condition}, {x}, {b.partner(b[x].shape, b[x].dtype, may_grow=False)})")


@rule(2)
def cast(b):
    x = b.pick(exact=True)
    dtype = b.weighted(DTYPES)
    require(not (b[x].dtype.kind == "f" and dtype == "uint8"))
    b.compute(f"xp.astype({x}, xp.{dtype})")


@rule(7)
def reduce(b):
    x = b.pick(has_axes)
    names = ["any", "all"] if b[x].dtype.kind == "b" else ["sum", "sum", "max", "min"]
    b.compute(f"xp.{b.form.choice(names)}({x}, axis={some_axes(b, x)}, keepdims={b.chance(0.5)})")


@rule(2)
def along_axis(b):
    x = b.pick(has_axes, "iuf", exact=True)
    call = b.form.choice(["argmax(", "argmin(", "cumulative_sum(", "sort(", "argsort("])
    stable = ", stable=True" if "sort" in call else ""
    b.compute(f"xp.{call}{x}, axis={some_axis(b, x)}{stable})")


def matmul_operands(b):
    x = b.pick(has_axes, "iuf")
    inner = b[x].shape[-1]
    if b[x].ndim > 1 and b.chance(0.2):
        y, columns = f"{x}.mT", b[x].shape[-2]
    else:
        batch = b.narrowed(b[x].shape[:-2]) if b.chance(0.5) else ()
        shape = (*batch, inner, b.form.choice(b.extents))
        form = b.form.choice(["plain", "plain", "transposed", "vector"])
        shape = {"transposed": (*batch, shape[-1], inner), "vector": (inner,)}.get(form, shape)
        y = b.pick_or_input(shape, b[x].dtype) + (".mT" if form == "transposed" else "")
        columns = max(shape[-2:])
    require(b[x].size * columns <= 20 * MAX_ELEMENTS)
    return x, y


@rule(5)
def matmul(b):
    b.compute("{} @ {}".format(*matmul_operands(b)))


@rule(6)
def slice_view(b):
    x = b.pick(has_axes)
    b.view(f"{x}[{some_basic_index(b, x)}]")


@rule(4)
def permute_view(b):
    x = b.pick(lambda x: x.ndim > 1)
    b.view(f"xp.permute_dims({x}, {tuple(b.form.sample(range(b[x].ndim), b[x].ndim))})")


@rule(4)
def reshape_view(b):
    x = b.pick(has_axes)
    shape, axis = list(b[x].shape), some_axis(b, x)
    way = b.form.choice(["merge", "split", "shuffle"])
    if way == "merge":
        shape[axis : axis + 2] = [-1]
    elif way == "split":
        factor = next((n for n in (4, 3, 2, 5) if shape[axis] % n == 0), 1)
        shape[axis : axis + 1] = b.form.sample([factor, -1], 2)
    else:
        b.form.shuffle(shape)
    b.view(f"xp.reshape({x}, {tuple(shape)})")


@rule(2)
def broadcast_view(b):
    x = b.pick()
    shape = [b.form.choice(b.extents) if extent == 1 else extent for extent in (1, *b[x].shape)]
    require(math.prod(shape) <= MAX_ELEMENTS)
    b.view(f"xp.broadcast_to({x}, {tuple(shape[b.chance(0.5) :])})")


@rule(3)
def rearrange(b):
    x = b.pick(has_axes)
    axis, way = some_axis(b, x), b.form.choice(["concat", "stack", "roll", "triu"])
    if way == "roll":
        b.compute(f"xp.roll({x}, {b.detail.randint(-5, 5)}, axis={axis})")
    elif way == "triu":
        require(b[x].ndim > 1)
        b.compute(f"xp.triu({x}, k={b.detail.randint(-2, 2)})")
    else:
        b.compute(f"xp.{way}([{x}, {b.pick_or_input(b[x].shape, b[x].dtype)}], axis={axis})")


@rule(3)
def gather(b):
    x = b.pick(has_axes)
    b.compute(f"{x}[{some_array_index(b, x)}]")


@rule(1)
def mask(b):
    x = b.pick_destination(has_axes, "iuf")
    chosen = b.pick_or_input(b[x].shape[: b.form.randint(1, b[x].ndim)], np.dtype(bool))
    if b.chance(0.7):
        b.write(x, f"{x}[{chosen}] = {b.scalar(b[x].dtype)}")
    else:
        b.used.append(x)
        b.compute(f"{x}[{chosen}]")


@rule(5)
def write_in_place(b):
    x = b.pick_destination()
    y = b.partner(b[x].shape, b[x].dtype, may_grow=False)
    if has_axes(b[x]) and b.chance(0.15):
        y = f"{x}[..., ::-1]"
    b.write(x, f"{x} {b.form.choice(OPERATORS[b[x].dtype.kind])}= {y}")


def assign(b, x, index):
    shape = eval(f"{x}[{index}]", b.machine.variables).shape
    b.write(x, f"{x}[{index}] = {b.partner(shape, b[x].dtype, may_grow=False)}")


@rule(5)
def write_slice(b):
    x = b.pick_destination()
    assign(b, x, some_basic_index(b, x))


@rule(2)
def scatter(b):
    x = b.pick_destination(has_axes)
    assign(b, x, some_array_index(b, x))


@rule(3)
def write_out(b):
    out = b.pick_destination(kinds="iuf")
    x = b.pick_or_input(b[out].shape, b[out].dtype)
    if b[x].ndim == 2 and b[x].size * b[x].shape[1] <= 20 * MAX_ELEMENTS and b.chance(0.3):
        function, y = "matmul", b.pick_or_input(b[x].shape[1:] * 2, b[x].dtype)
    else:
        function = b.form.choice(BINARY_FUNCTIONS)
        y = b.partner(b[x].shape, b[x].dtype, may_grow=False)
    b.write(out, f"xp.{function}({x}, {y}, out={out})")


def scaled_by_weights(b):
    x = b.pick(has_axes, "iuf")
    p, q = (b.pick_or_input(b[x].shape[-1:], b[x].dtype) for _ in range(2))
    return f"{x} * ({p} * {q} + {{}})", [p, q]


def product_with_weights(b):
    x, y = matmul_operands(b)
    return f"{x} @ {y} + {{}}", [x, y.removesuffix(".mT")]


@rule(3)
def reuse_weights(b):
    """The library keeps what it derives from inputs that several runs in a row find unchanged."""
    expression, weights = b.form.choice([scaled_by_weights, product_with_weights])(b)
    dtype = b[weights[0]].dtype
    scalar = b.scalar(dtype)
    b.emit(f"start({', '.join(weights)})")
    for run in range(5):
        weight = b.form.choice(weights)
        if run > 1 and b.chance(0.3):
            scalar = b.scalar(dtype)
        elif run > 1 and b.chance(0.6) and b[weight].flags.writeable:
            b.write(weight, f"{weight}[{some_basic_index(b, weight)}] = {b.scalar(dtype)}")
        result = b.compute(expression.format(scalar))
        b.read(result)
        b.release(result)


@rule(5)
def synchronize(b):
    x, y = b.pick(), b.pick()
    b.used.clear()
    if b.chance(0.2):
        b.read(x)
    else:
        b.emit(b.form.choice(["sync()", "sync()", "wait()", f"start({x})", f"start({x}, {y})"]))


@rule(1)
def release(b):
    require(len(b.live) > 1)
    b.release(b.form.choice(b.live))


def generate(form, variant=0):
    """A program, and what its reads give on NumPy. The variants of a form differ in sizes."""
    b = Builder(form, f"{form}/{variant}")
    steps = b.form.choice([3, 5, 8, 12, 20])
    attempt = 0
    while steps:
        # A seed for each step keeps the variants alike after one of them has drawn differently.
        attempt += 1
        b.form.seed(form * 1000 + attempt)
        b.used.clear()
        try:
            has_array = any(has_axes(b[name]) for name in b.live)
            (b.weighted(RULES) if has_array else new_input)(b)
        except Unsuitable:
            continue
        steps -= 1
        # Operands that are dropped at once are what the fuser may keep out of memory.
        for name in dict.fromkeys(b.used):
            if len(b.live) > 1 and b.chance(0.5):
                b.release(name)
    if b.chance(0.5):
        b.emit("sync()")
    for name in reversed(b.live):
        b.read(name)
    return b.program, b.machine.reads
