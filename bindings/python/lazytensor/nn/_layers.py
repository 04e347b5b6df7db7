"""Norms, layers and losses."""

from __future__ import annotations

from math import nan
from typing import Literal

from .._arguments import enum, integer, real_number
from .._convert import handle_of, optional_handle
from .._record import record
from .._stream import key_handle
from .._tensor import Operand, Tensor


def layer_norm(
    x: Operand,
    /,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """(x - mean) / sqrt(var + eps) * weight + bias, over `axis` and all later axes."""
    affine = optional_handle(weight), optional_handle(bias)
    return record("lt_layer_norm", out, handle_of(x), integer(axis), *affine, real_number(eps))


def rms_norm(
    x: Operand,
    /,
    weight: Operand | None = None,
    *,
    axis: int = -1,
    eps: float = 1e-6,
    out: Tensor | None = None,
) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over `axis` and all later axes."""
    arguments = handle_of(x), integer(axis), optional_handle(weight), real_number(eps)
    return record("lt_rms_norm", out, *arguments)


def group_norm(
    x: Operand,
    /,
    groups: int,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """Normalises [N, C, ...] over each group of channels. The weight and the bias are [C]."""
    affine = optional_handle(weight), optional_handle(bias)
    return record("lt_group_norm", out, handle_of(x), integer(groups), *affine, real_number(eps))


def batch_norm(
    x: Operand,
    /,
    mean: Operand | None = None,
    variance: Operand | None = None,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """Normalises each channel of [N, C, ...], by the batch's statistics if none are given."""
    per_channel = map(optional_handle, (mean, variance, weight, bias))
    return record("lt_batch_norm", out, handle_of(x), *per_channel, real_number(eps))


def linear(
    x: Operand, /, weight: Operand, bias: Operand | None = None, *, out: Tensor | None = None
) -> Tensor:
    """x @ weight.T + bias."""
    return record("lt_linear", out, handle_of(x), handle_of(weight), optional_handle(bias))


def embedding(weight: Operand, indices: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """The rows of a matrix at `indices`."""
    return record("lt_embedding", out, handle_of(weight), handle_of(indices))


def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    /,
    mask: Operand | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(query @ key.mT * scale + mask) @ value, on [..., heads, length, features].

    A bool mask says what may be seen, and a row that sees nothing is 0. The keys and the values may
    have fewer heads. The default scale is 1 / sqrt(features).
    """
    tensors = handle_of(query), handle_of(key), handle_of(value), optional_handle(mask)
    factor = nan if scale is None else real_number(scale)
    return record("lt_scaled_dot_product_attention", out, *tensors, causal, factor)


def cached_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    /,
    key_count: Operand | None = None,
    *,
    scale: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Causal attention over the first `key_count` keys, on [..., heads, length, features].

    The last query sees that many keys, the one before it one fewer, and so on. Later keys and
    values may hold anything. They may have fewer heads than the query, and a narrower dtype.
    """
    tensors = handle_of(query), handle_of(key), handle_of(value), optional_handle(key_count)
    factor = nan if scale is None else real_number(scale)
    return record("lt_cached_attention", out, *tensors, factor)


def rotary_embedding(
    x: Operand,
    /,
    positions: Operand,
    frequencies: Operand,
    *,
    interleaved: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Turns pair i of each row's features by the angle position * frequencies[i].

    The integer `positions` broadcast to x.shape[:-1]. With n frequencies, pair i is features 2i and
    2i + 1 if `interleaved`, and else i and n + i. Features from 2n on stay as they are.
    """
    tensors = handle_of(x), handle_of(positions), handle_of(frequencies)
    return record("lt_rotary_embedding", out, *tensors, interleaved)


def cross_entropy(
    logits: Operand,
    target: Operand,
    /,
    weight: Operand | None = None,
    *,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    reduction: Literal["none", "mean", "sum"] = "mean",
    out: Tensor | None = None,
) -> Tensor:
    """The loss of logits [C] or [N, C, ...] against class indices or probabilities."""
    tensors = handle_of(logits), handle_of(target), optional_handle(weight)
    options = integer(ignore_index), real_number(label_smoothing)
    how = enum("reduction", reduction, "lt_loss_reduction")
    return record("lt_cross_entropy", out, *tensors, *options, how)


def dropout(
    x: Operand, /, p: float = 0.5, *, key: Tensor | int | None = None, out: Tensor | None = None
) -> Tensor:
    """Each element is 0 with probability p, and is otherwise divided by 1 - p."""
    return record("lt_dropout", out, handle_of(x), real_number(p), key_handle(key))
