"""Ops with many arguments agree with NumPy or PyTorch on combinations drawn from a seed.

Where the reference refuses the arguments, the draw is skipped. LT_TEST_EXHAUSTIVE=1 draws more.
"""

import os

import c_ops
import network_cases
import numpy as np
import pytest
import torch
from torch.nn import functional

DRAWS = 400 if os.environ.get("LT_TEST_EXHAUSTIVE") == "1" else 12


def integers(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def floats(rng, *shape):
    return rng.standard_normal(shape)


def flag(rng):
    return bool(rng.integers(2))


def on_arrays(function):
    def run(*arguments):
        tensors = [torch.tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
        return function(*tensors).numpy()

    return run


def draw_conv(rng, transposed=False):
    rank, groups, inputs, outputs = integers(rng, 1, 2, 4)
    x = floats(
        rng, *integers(rng, 1, 2, int(flag(rng))), groups * inputs, *integers(rng, 1, 8, rank)
    )
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight = floats(rng, *channels, *integers(rng, 1, 4, rank))
    stride, padding, dilation = (integers(rng, low, 3, rank) for low in (1, 0, 1))
    extra = [integers(rng, 0, 1, rank)] if transposed else []
    return [x, weight, floats(rng, groups * outputs), stride, padding, *extra, dilation, groups]


def draw_pool(rng):
    rank = int(rng.integers(1, 3))
    x = floats(rng, 2, 2, *integers(rng, 1, 9, rank))
    return [x, *(integers(rng, low, high, rank) for low, high in [(1, 4), (1, 4), (0, 2)])]


def draw_max_pool(rng):
    x, window, *rest = draw_pool(rng)
    # With dilation a window can step over every element, and PyTorch's index is then past the end.
    dilation = [min(int(rng.integers(1, 3)), extent) for extent in x.shape[2:]]
    return [x, window, *rest, dilation, flag(rng)]


def draw_resize(rng):
    rank = int(rng.integers(1, 3))
    return [floats(rng, 1, 2, *integers(rng, 1, 12, rank)), integers(rng, 1, 14, rank)]


def draw_interpolate(rng):
    mode = str(rng.choice(["nearest", "nearest_exact", "linear"]))
    x, size = draw_resize(rng)
    return [x.astype(np.float32), size, None, mode, mode == "linear" and flag(rng)]


def draw_pad(rng):
    mode = str(rng.choice(["constant", "reflect", "replicate", "circular"]))
    widths = integers(rng, -2 if mode == "constant" else 0, 6, 4)
    return [floats(rng, 2, *integers(rng, 1, 4, 2)), widths, mode]


def pad(x, widths, mode):
    if mode == "constant":
        return functional.pad(torch.tensor(x), widths[2:] + widths[:2]).numpy()
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return np.pad(x, [(0, 0), widths[:2], widths[2:]], mode)


def draw_subscript(rng):
    bounds = [None, *range(-4, 5)]
    return [
        lambda: int(rng.integers(-3, 3)),
        lambda: slice(*rng.choice(bounds, 2), rng.choice([None, -2, -1, 2])),
        lambda: None,
        lambda: ...,
        lambda: rng.integers(-3, 3, rng.choice([1, 2], rng.integers(1, 3))),
        lambda: np.array(rng.random((3,) * rng.integers(3)) < 0.6),
    ][rng.integers(6)]()


def draw_index(rng):
    return [floats(rng, 3, 3, 3, 3), tuple(draw_subscript(rng) for _ in range(rng.integers(5)))]


def draw_index_put(rng):
    x, subscripts = draw_index(rng)
    shape = np.shape(x[subscripts])
    return [x, subscripts, floats(rng, *shape[rng.integers(len(shape) + 1) :]), flag(rng)]


def index_put(x, subscripts, values, accumulate):
    result = x.copy()
    if accumulate:
        np.add.at(result, subscripts, np.broadcast_to(values, np.shape(x[subscripts])))
    else:
        result[subscripts] = values
    return result


def draw_einsum(rng):
    extents = dict(zip("abcD", integers(rng, 1, 4, 4), strict=True))
    terms, operands = [], []
    for _ in range(rng.integers(1, 4)):
        parts = [(letter, [extents[letter]]) for letter in rng.choice([*extents], rng.integers(4))]
        if flag(rng):
            parts.insert(rng.integers(len(parts) + 1), ("...", [2, 3][rng.integers(3) :]))
        terms.append("".join(text for text, _ in parts))
        operands.append(floats(rng, *(extent for _, shape in parts for extent in shape)))
    equation = ",".join(terms)
    kept = [letter for letter in extents if letter in equation and flag(rng)]
    return [equation + ("->" + "".join(rng.permutation([*kept, "..."]))) * flag(rng), operands]


DRAWN = {
    "conv": (draw_conv, on_arrays(network_cases.conv)),
    "conv_transpose": (lambda rng: draw_conv(rng, True), on_arrays(network_cases.conv_transpose)),
    "max_pool": (draw_max_pool, on_arrays(network_cases.max_pool)),
    "argmax_pool": (draw_max_pool, network_cases.argmax_pool),
    "avg_pool": (
        lambda rng: [*draw_pool(rng), flag(rng), flag(rng)],
        on_arrays(network_cases.avg_pool),
    ),
    "adaptive_avg_pool": (
        draw_resize,
        on_arrays(lambda x, size: getattr(functional, f"adaptive_avg_pool{len(size)}d")(x, size)),
    ),
    "interpolate": (draw_interpolate, on_arrays(network_cases.interpolate)),
    "pad": (draw_pad, pad),
    "index": (draw_index, lambda x, subscripts: x[subscripts]),
    "index_put": (draw_index_put, index_put),
    "einsum": (draw_einsum, lambda equation, operands: np.einsum(equation, *operands)),
}


@pytest.mark.parametrize("name", DRAWN)
def test_op_agrees_with_its_reference_on_drawn_arguments(name):
    draw, reference = DRAWN[name]
    rng = np.random.default_rng(0)
    checked = 0
    for _ in range(20 * DRAWS):
        try:
            arguments = draw(rng)
            expected = np.asarray(reference(*arguments))
        except (RuntimeError, IndexError):
            continue
        with c_ops.scope():
            layout = c_ops.transposed if flag(rng) else c_ops.contiguous
            actual = c_ops.download(c_ops.call(name, arguments, layout))
        described = str([getattr(argument, "shape", argument) for argument in arguments])
        np.testing.assert_allclose(actual, expected, atol=1e-5, err_msg=described, strict=True)
        checked += 1
        if checked == DRAWS:
            return
    pytest.fail("the reference refused too many draws")
