"""Activation functions."""

from __future__ import annotations

from typing import Literal

from .._arguments import choice, integer, real_number
from .._convert import handle_of
from .._elementwise import unary
from .._record import record
from .._tensor import Operand, Tensor

relu = unary("relu", __name__)
sigmoid = unary("sigmoid", __name__)
log_sigmoid = unary("log_sigmoid", __name__)
silu = unary("silu", __name__)
mish = unary("mish", __name__)
hardsigmoid = unary("hardsigmoid", __name__)
hardswish = unary("hardswish", __name__)


def leaky_relu(x: Operand, /, negative_slope: float = 0.01, *, out: Tensor | None = None) -> Tensor:
    """x above 0, and negative_slope * x elsewhere."""
    return record("lt_leaky_relu", out, handle_of(x), real_number(negative_slope))


def elu(x: Operand, /, alpha: float = 1.0, *, out: Tensor | None = None) -> Tensor:
    """x above 0, and alpha * expm1(x) elsewhere."""
    return record("lt_elu", out, handle_of(x), real_number(alpha))


def gelu(
    x: Operand, /, approximate: Literal["none", "tanh"] = "none", *, out: Tensor | None = None
) -> Tensor:
    """x times the normal distribution function of x, or its tanh approximation."""
    is_approximate = choice("approximate", approximate, ("none", "tanh"))
    return record("lt_gelu", out, handle_of(x), is_approximate)


def softplus(
    x: Operand, /, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None
) -> Tensor:
    """log1p(exp(beta * x)) / beta, or x where beta * x is above the threshold."""
    return record("lt_softplus", out, handle_of(x), real_number(beta), real_number(threshold))


def softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """exp(x) divided by its sum along an axis, without overflow."""
    return record("lt_softmax", out, handle_of(x), integer(axis))


def log_softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """log(softmax(x)), without overflow."""
    return record("lt_log_softmax", out, handle_of(x), integer(axis))
