"""Random reshapes and transposes of a feature map that has its channels last."""

import itertools
import math
import random

import numpy as np
import pytest
from test_contractions import reference_convolution

import lazytensor as lt


def factorise(draw, size, count):
    """Random extents whose product is `size`, which has no prime factor over 3."""
    extents = [1] * count
    for prime in 2, 3:
        while size % prime == 0:
            extents[draw.randrange(count)] *= prime
            size //= prime
    return extents


def rearrange(xp, draw, x):
    """Splits each axis, permutes the parts, and joins them into four axes."""
    parts = [part for extent in x.shape for part in factorise(draw, extent, draw.randint(1, 2))]
    order = list(range(len(parts)))
    for _ in range(draw.randint(0, 2)):
        order.insert(draw.randrange(len(order)), order.pop(draw.randrange(len(order))))
    x = xp.permute_dims(x.reshape(tuple(parts)), tuple(order))
    ends = [0, *sorted(draw.sample(range(1, x.ndim), 3)), x.ndim]
    return x.reshape(tuple(math.prod(x.shape[a:b]) for a, b in itertools.pairwise(ends)))


def network(xp, seed):
    """Its last result, and some on the way. All are small integers."""
    draw, generator = random.Random(seed), np.random.default_rng(seed)
    convolve = lt.nn.conv if xp is lt else reference_convolution

    def tensor(*shape):
        return xp.asarray(generator.integers(-1, 2, shape).astype(np.float32))

    def linear(x):
        return xp.moveaxis(xp.moveaxis(x, 1, -1) @ tensor(x.shape[1], x.shape[1]), -1, 1) % 5

    def mix_pixels(x):
        """Has the layouts of attention, whose heads go back to being channels."""
        heads = draw.choice([count for count in (1, 2, 3) if x.shape[1] % count == 0])
        values = x.reshape((x.shape[0], heads, x.shape[1] // heads, -1)).mT
        return (tensor(values.shape[2], values.shape[2]) @ values % 5).mT.reshape(x.shape)

    steps = [
        lambda x: rearrange(xp, draw, x),
        lambda x: x + rearrange(xp, draw, x).reshape(x.shape),
        lambda x: x - xp.max(x, axis=(draw.randrange(2), 3), keepdims=True),
        lambda x: xp.flip(x, axis=draw.randrange(4)),
        lambda x: x[:, x.shape[1] // 2 :] if x.shape[1] % 2 == 0 else x,
        lambda x: x + linear(x),
        linear,
        mix_pixels,
    ]
    x = convolve(tensor(draw.randint(1, 2), 16, 4, 6), tensor(24, 16, 1, 1))
    results = []
    for _ in range(draw.randint(2, 5)):
        x = draw.choices(steps, [4, 2, 1, 1, 1, 1, 1, 3])[0](x)
        results += [x] * (draw.random() < 0.2)
    side = draw.choice([1, 3])
    return [*results, convolve(x, tensor(4, x.shape[1], side, side), padding=side // 2)]


@pytest.mark.parametrize("seed", range(40))
def test_values(seed):
    with lt.debug.settings(LT_WINOGRAD=False):
        results = network(lt, seed)
        lt.eval(*results)
    for result, expected in zip(results, network(np, seed), strict=True):
        np.testing.assert_array_equal(np.asarray(result), expected)
