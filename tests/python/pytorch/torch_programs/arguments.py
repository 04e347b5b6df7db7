"""Draws the arguments of a program: their shapes in each call, their dtypes and their layouts."""

import math

import torch

from .builder import MAX_ELEMENTS, require
from .program import CALLS

RANKS = {0: 1, 1: 5, 2: 10, 3: 4, 4: 4}
EXTENTS = {0: 0.4, 1: 3, 2: 8, 3: 8, 4: 8, 5: 4, 6: 4, 9: 1, 18: 1}
GROWTH = {1: 3, 2: 6, 3: 2, 4: 2}
OVERLAPPING = ["{}", "{}[1:]", "{}[:-1]", "{}[::2]", "{}[0]", "{}[..., 1:]", "{}.mT", "{}.view(-1)"]


def some_shapes(b, rank=None):
    """One or two axes change from call to call, and the last call may have any extent there."""
    rank = b.weighted(RANKS) if rank is None else rank
    axes = [[b.weighted(EXTENTS)] * CALLS for _ in range(rank)]
    for extents in b.random.sample(axes, min(rank, b.choice(1, 1, 1, 2))):
        extents[1] += b.weighted(GROWTH)
        extents[2] = b.weighted(EXTENTS) if b.chance(0.2) else extents[1] + b.weighted(GROWTH)
    return [tuple(extents[call] for extents in axes) for call in range(CALLS)]


def some_dtype(b):
    return b.main_dtype if b.chance(0.75) else b.weighted(b.dtypes)


def _some_layout(b, rank):
    """How the storage's shape follows from the argument's, and the view that leads back."""
    skipped = b.choice(1, 1, 2)
    order = b.random.sample(range(rank), rank)
    back = tuple(map(order.index, range(rank)))
    layouts = {(lambda s: s, ""): 8, (lambda s: (3, *s), f"[{skipped}]"): 2}
    if rank >= 1:
        layouts[lambda s: (s[0] + skipped, *s[1:]), f"[{skipped}:]"] = 4
        layouts[lambda s: (*s[:-1], s[-1] + 2), "[..., 1:-1]"] = 2
        layouts[lambda s: (*s[:-1], 2 * s[-1]), f"[..., {skipped - 1}::2]"] = 1
    if rank >= 2:
        layouts[lambda s: tuple(s[axis] for axis in order), f".permute{back}"] = 3
        layouts[lambda s: (*s[:-2], s[-1] + 1, s[-2]), ".mT[..., 1:]"] = 2
    if rank == 4:
        layouts[lambda s: s, ".contiguous(memory_format=torch.channels_last)"] = 8
        layouts[lambda s: (s[0], s[2], s[3], s[1]), ".permute(0, 3, 1, 2)"] = 4
    return b.weighted(layouts)


def new_argument(b, shapes, dtype):
    widen, view = _some_layout(b, len(shapes[0]))
    shapes = [widen(shape) for shape in shapes]
    require(max(map(math.prod, shapes)) <= MAX_ELEMENTS)
    grad = ""
    if b.has_gradients and dtype.is_floating_point and (not b.setup or b.chance(0.6)):
        grad = f", grad={b.choice('leaf', 'result')!r}"
    storage = b.storage(f"data({b.random.randrange(1000)}, {shapes}, {dtype}{grad})")
    if dtype == torch.complex64 and b.chance(0.5):
        view += ".conj()"
    elif b.chance(0.03):
        view += ".unsqueeze(0).expand(2, *[-1] * " + f"{storage}{view}.ndim)"
    return b.argument(storage + view)


def overlapping_argument(b):
    return b.argument(b.choice(*OVERLAPPING).format(b.choice("s0", "x0")))
