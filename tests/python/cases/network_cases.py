"""Cases for the neural-network ops, against PyTorch, and for random numbers."""

import math

import numpy as np
import torch
from case import Accuracy, Case, Unspecified
from torch.nn import functional
from torch_reference import from_torch

SAMPLES = 20_000


def like_torch(function, calls):
    return Case(from_torch(function), calls, Accuracy.SCALED)


def by_rank(name, rank):
    return getattr(functional, name.format(rank))


def rows(d):
    shapes = [((5, 67), 1), ((33, 19), 0), ((4, 5, 19), 1), ((3, 5000), -1), ((67, 3), 1)]
    return [[d(*shape), axis] for shape, axis in shapes + [((n,), 0) for n in (1, 15, 16, 17)]]


def layer_norm_calls(d):
    return [[d(5, 67), -1, d(67), d(67), 1e-5], [d(3, 5, 19), 1, None, None, 0.1]]


def batch_norm_calls(d):
    given = [d(2, 5, 3, 19), d(5), d.positive(5), d(5), d(5), 1e-5]
    return [given, [d(4, 5, 19), None, None, None, None, 0.1], [d(33, 17), *[None] * 4, 1e-5]]


def conv(x, weight, bias, stride, padding, dilation, groups):
    function = by_rank("conv{}d", weight.ndim - 2)
    return function(x, weight, bias, stride or 1, padding or 0, dilation or 1, groups)


def conv_calls(d):
    return [
        [d(2, 3, 9, 19), d(7, 3, 3, 3), d(7), (), (1,), (), 1],
        [d(2, 4, 35), d(6, 2, 3), None, (2,), (3,), (2,), 2],
        [d(1, 16, 14, 14), d(32, 16, 3, 3), None, (2,), (1,), (), 1],
        [d(1, 5, 11, 21), d(5, 1, 3, 5), d(5), (1, 2), (1, 0), (2, 1), 5],
        [d(9, 7, 7), d(17, 9, 1, 1), None, (), (), (), 1],
        [d(1, 2, 5, 6, 7), d(3, 2, 2, 3, 2), None, (), (1,), (), 1],
    ]


def conv_transpose(x, weight, bias, stride, padding, extra, dilation, groups):
    function = by_rank("conv_transpose{}d", weight.ndim - 2)
    # PyTorch has no integer kernel for this. Sums of small integers are exact in float64.
    tensors = [t if t is None or t.is_complex() else t.double() for t in (x, weight, bias)]
    return function(*tensors, stride or 1, padding or 0, extra or 0, groups, dilation or 1).to(x)


def conv_transpose_calls(d):
    return [
        [d(2, 3, 5, 9), d(3, 7, 3, 3), d(7), (2,), (1,), (1,), (), 1],
        [d(2, 4, 17), d(4, 3, 3), None, (3,), (4,), (), (2,), 2],
        [d(3, 5, 9), d(3, 2, 2, 4), None, (), (), (), (), 1],
    ]


def max_pool(x, window, stride, padding, dilation, ceil_mode, indices=False):
    function = by_rank("max_pool{}d", len(window))
    options = (window, stride or window, padding or 0, dilation or 1)
    values, positions = function(x.double(), *options, ceil_mode=ceil_mode, return_indices=True)
    return positions if indices else values.to(x)


def argmax_pool(x, *options):
    return max_pool(torch.tensor(x.astype(np.float64)), *options, indices=True).numpy()


def max_pool_calls(d):
    return [
        [d(2, 3, 9, 19), (3, 3), (2,), (1,), (), False],
        [d(2, 3, 35), (3,), (), (), (2,), True],
        [d(3, 8, 34), (2, 2), (), (), (), False],
        [d(1, 2, 5, 6, 7), (2, 3, 2), (1, 2, 2), (1, 1, 0), (), True],
    ]


def avg_pool(x, window, stride, padding, *flags):
    return by_rank("avg_pool{}d", len(window))(x, window, stride or window, padding or 0, *flags)


def avg_pool_calls(d):
    return [
        [d(2, 3, 9, 19), (3, 3), (2,), (1,), False, True],
        [d(2, 3, 34), (3,), (2,), (1,), True, False],
        [d(2, 3, 10, 20), (3, 3), (2,), (1,), True, True],
        [d(1, 2, 5, 6, 7), (2, 3, 2), (), (), False, True],
    ]


def interpolate(x, size, scales, mode, align_corners):
    linear = ["linear", "bilinear", "trilinear"][len(size) - 1]
    return functional.interpolate(
        x.double(),
        **({"scale_factor": scales} if scales else {"size": size}),
        mode=linear if mode == "linear" else mode.replace("_", "-"),
        align_corners=align_corners if mode == "linear" else None,
    ).to(x)


def interpolate_calls(d):
    calls = [
        [d(2, 3, 5, 9), (11, 19), None, "nearest", False],
        [d(2, 3, 5, 9), (8, 4), None, "linear", False],
        [d(2, 3, 16), (7,), None, "nearest_exact", False],
        [d(2, 3, 5, 9), (9, 17), None, "linear", True],
        [d(2, 3, 9), (13,), (1.5,), "linear", False],
    ]
    return [call for call in calls if d.kind == "float" or "linear" not in call[3]]


def attention(query, key, value, mask, causal, scale):
    scale = None if math.isnan(scale) else scale
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=True
    )


def attention_calls(d):
    blind = d.mask(9, 19)
    blind[3] = False
    return [
        [d(2, 4, 19, 16), d(2, 2, 19, 16), d(2, 2, 19, 17), None, True, math.nan],
        [d(3, 9, 7), d(3, 19, 7), d(3, 19, 5), blind, False, 0.5],
        [d(3, 9, 7), d(3, 19, 7), d(3, 19, 5), d(3, 1, 19), False, math.nan],
        [d(2, 1, 64), d(2, 300, 64), d(2, 300, 64), None, False, math.nan],
        [d(2, 200, 32), d(2, 300, 32), d(2, 300, 32), None, True, math.nan],
    ]


def cached_attention(query, key, value, count, scale):
    count = key.shape[-2] if count is None else int(count)
    seen = torch.ones(query.shape[-2], count, dtype=torch.bool).tril(count - query.shape[-2])
    return attention(query, key[..., :count, :], value[..., :count, :], seen, False, scale)


def cached_attention_calls(d):
    def cache(count, *shape):
        return np.where(np.arange(shape[-2])[:, None] < count, d(*shape), d.cast(np.nan))

    return [
        [d(2, 4, 5, 19), cache(70, 2, 2, 99, 19), cache(70, 2, 2, 99, 7), np.array(70), math.nan],
        [d(3, 9, 7), d(3, 4, 7), d(3, 4, 5), None, 0.5],
    ]


def rotary_embedding(x, positions, frequencies, interleaved):
    n = len(frequencies)
    real, imaginary = np.s_[: 2 * n : 2, 1 : 2 * n : 2] if interleaved else np.s_[:n, n : 2 * n]
    turned = (x[..., real] + 1j * x[..., imaginary]) * np.exp(
        1j * positions[..., None] * frequencies
    )
    result = x.copy()
    result[..., real], result[..., imaginary] = turned.real, turned.imag
    return result


def rotary_calls(d):
    return [
        [d(3, 5, 34), d.indices(1_000_000, 5), d.positive(17), False],
        [d(5, 3, 23), d.indices(1000, 5, 1), d.positive(9), True],
    ]


def cross_entropy(logits, target, weight, ignored, smoothing, reduction):
    return functional.cross_entropy(
        logits, target, weight, ignore_index=ignored, reduction=reduction, label_smoothing=smoothing
    )


def cross_entropy_calls(d):
    return [
        [d(9, 19), d.indices(19, 9, negative=False), None, -100, 0.0, "mean"],
        [d(9, 5, 7), d.indices(5, 9, 7, negative=False), d.positive(5), 2, 0.1, "none"],
        [d(33, 5), d.indices(5, 33, negative=False), d.positive(5), 2, 0.1, "mean"],
        [d(9, 19), d.positive(9, 19), d.positive(19), -100, 0.2, "mean"],
        [d(19), d.indices(19, negative=False), None, -100, 0.0, "sum"],
    ]


def has_moments(x, mean, deviation):
    """Within five standard errors."""
    allowed = 5 * deviation / math.sqrt(x.size)
    return abs(x.mean() - mean) < allowed and abs(x.std() - deviation) < allowed


def uniform(shape, low, high, dtype, *_):
    moments = (low + high) / 2, (high - low) / math.sqrt(12)
    return Unspecified(
        shape, dtype, lambda x: low <= x.min() <= x.max() < high and has_moments(x, *moments)
    )


def normal(shape, mean, std, dtype, *_):
    def holds(x):
        return has_moments(x, mean, std) and 0.66 < np.mean(abs(x - mean) < std) < 0.7

    return Unspecified(shape, dtype, holds)


def integers(shape, low, high, dtype, *_):
    support = np.arange(low, high)

    def holds(x):
        return set(x.flat) == set(support) and has_moments(x, support.mean(), support.std())

    return Unspecified(shape, dtype, holds)


def bernoulli(p, _):
    def holds(x):
        return has_moments(x[0], 0.25, math.sqrt(0.25 * 0.75)) and not x[1].any() and x[2].all()

    return Unspecified(p.shape, np.dtype(bool), holds)


def permutation(count, dtype, *_):
    return Unspecified((count,), dtype, lambda x: sorted(x) == list(range(count)) != list(x))


def dropout(x, p, _):
    def holds(y):
        kept = y != 0
        scaled = x[kept].astype(np.float64) / (1 - p)
        return has_moments(kept, 1 - p, math.sqrt(p * (1 - p))) and np.all(y[kept] == scaled)

    return Unspecified(x.shape, x.dtype, holds)


def drawn(*parameters):
    return lambda d: [[(3, SAMPLES + 1), *parameters, d.dtype, None, np.array(7)]]


CASES = {
    "softmax": like_torch(torch.softmax, rows),
    "log_softmax": like_torch(torch.log_softmax, rows),
    "layer_norm": like_torch(
        lambda x, axis, *rest: functional.layer_norm(x, x.shape[axis:], *rest), layer_norm_calls
    ),
    "rms_norm": like_torch(
        lambda x, axis, *rest: functional.rms_norm(x, x.shape[axis:], *rest),
        lambda d: [[d(5, 67), -1, d(67), 1e-5], [d(3, 5, 19), 1, None, 0.1]],
    ),
    "group_norm": like_torch(
        functional.group_norm,
        lambda d: [[d(2, 6, 5, 7), 3, d(6), d(6), 1e-5], [d(3, 34), 2, None, None, 0.1]],
    ),
    "batch_norm": like_torch(
        lambda x, mean, *rest: functional.batch_norm(x, mean, *rest[:3], mean is None, eps=rest[3]),
        batch_norm_calls,
    ),
    "conv": like_torch(conv, conv_calls),
    "conv_transpose": like_torch(conv_transpose, conv_transpose_calls),
    "max_pool": Case(from_torch(max_pool), max_pool_calls, Accuracy.SAME_VALUE),
    "argmax_pool": Case(argmax_pool, max_pool_calls),
    "avg_pool": like_torch(avg_pool, avg_pool_calls),
    "adaptive_avg_pool": like_torch(
        lambda x, size: by_rank("adaptive_avg_pool{}d", len(size))(x, size),
        lambda d: [[d(2, 3, 7, 19), (3, 5)], [d(2, 3, 7, 7), (1, 1)], [d(2, 3, 5), (9,)]],
    ),
    "interpolate": like_torch(interpolate, interpolate_calls),
    "scaled_dot_product_attention": like_torch(attention, attention_calls),
    "cached_attention": like_torch(cached_attention, cached_attention_calls),
    "rotary_embedding": Case(rotary_embedding, rotary_calls, Accuracy.SCALED),
    "cross_entropy": like_torch(cross_entropy, cross_entropy_calls),
    "random_uniform": Case(uniform, drawn(-1.0, 3.0)),
    "random_normal": Case(normal, drawn(1.0, 2.0)),
    "random_integers": Case(integers, lambda d: drawn(*(0, 2) if d.kind == "bool" else (3, 10))(d)),
    "random_bernoulli": Case(
        bernoulli, lambda d: [[d.cast([[0.25], [0], [1]]).repeat(SAMPLES, 1), np.array(7)]]
    ),
    "random_permutation": Case(permutation, lambda d: [[101, d.dtype, None, np.array(7)]]),
    "dropout": Case(dropout, lambda d: [[d.positive(3, SAMPLES), 0.75, np.array(7)]]),
}
