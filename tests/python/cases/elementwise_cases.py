"""Cases for the ops that work element by element."""

import math

import numpy as np
import torch
from case import Accuracy, Case, is_inexact
from torch.nn import functional
from torch_reference import from_torch

# Around vectors of 4, 8 and 16 elements and their unrolled loops, then enough for several tasks.
SHAPES = [
    (3, 67),
    (5, 131),
    (),
    (0,),
    *((n,) for n in (1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 70_001)),
]


def unary_calls(d):
    return [[d.edgy(*shape)] for shape in SHAPES]


def binary_calls(d):
    broadcasts = [[d.edgy(9, 1), d.edgy(35)], [d.edgy(4, 17), d.edgy()]]
    return [[d.edgy(*shape), d.edgy(*shape)] for shape in SHAPES] + broadcasts


def with_scalars(d):
    """For ops of integers too, and with a weak scalar on either side."""
    scalar = 1.5 if d.kind in ("float", "complex") else 3
    scalars = [] if d.kind == "bool" else [[d.edgy(33), scalar], [scalar, d.edgy(33)]]
    return binary_calls(d) + scalars


def with_parameters(*choices):
    return lambda d: [[d.cast(d(*shape) * 4), *rest] for shape in SHAPES for rest in choices]


def exact(reference, calls=unary_calls):
    return Case(reference, calls)


def rounded(reference, calls=unary_calls):
    return Case(reference, calls, Accuracy.ULPS)


def floating(reference, calls=unary_calls, accuracy=Accuracy.ULPS):
    return Case(reference, calls, accuracy, floats_integers=True)


def activation(function, *choices):
    return floating(from_torch(function), with_parameters(*choices or [()]), Accuracy.SCALED)


def unless_integer(function):
    return lambda x: function(x) if x.dtype.kind in "fc" else x


def floor_divide(a, b):
    """The standard departs from NumPy where an operand is infinite."""
    quotient = np.floor_divide(a, b)
    return (
        np.where(np.isinf(a) | np.isinf(b), a / b, quotient)
        if quotient.dtype == float
        else quotient
    )


def trunc_divide(a, b):
    dtype = (a if isinstance(a, np.ndarray) else b).dtype
    if is_inexact(dtype):  # As in PyTorch, the quotient is rounded first.
        return np.trunc(np.asarray(a, dtype) / np.asarray(b, dtype))
    return np.floor_divide(a - np.fmod(a, b), b)


def power(a, b):
    if np.result_type(a, b).kind != "i":
        return np.power(a, b)
    of_negative = np.where(np.abs(a) == 1, np.power(a, b & 1), 0)
    return np.where(b < 0, of_negative, np.power(a, np.maximum(b, 0))).astype(np.result_type(a, b))


def clip(x, low, high):
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def clip_calls(d):
    bounds = [(d.edgy(67), d.edgy(3, 1)), (d.edgy(3, 67), None), (None, d()), (None, None)]
    bounds.insert(2, (d.cast(0).item(), d.cast(1).item()))
    return [[d.edgy(3, 67), *pair] for pair in bounds]


def where_calls(d):
    same = [[d.mask(*shape), d.edgy(*shape), d.edgy(*shape)] for shape in SHAPES]
    return [*same, [d.mask(5, 1), d(17), d()], [d.tied(33), d(33), d(33)]]


def logical_calls(d):
    return [[d.tied(*shape), d.tied(*shape)] for shape in SHAPES]


def equality_calls(d):
    first, *rest = with_scalars(d)
    return [first, logical_calls(d)[1], *rest]


ELEMENTARY = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh"
ORDERINGS = "equal not_equal less less_equal greater greater_equal"
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"

CASES = {
    **{name: floating(getattr(np, name)) for name in ELEMENTARY.split()},
    **{name: floating(getattr(np, name)) for name in ("asinh", "acosh", "atanh", "reciprocal")},
    **{name: exact(getattr(np, name), equality_calls) for name in ORDERINGS.split()},
    **{name: exact(getattr(np, name), with_scalars) for name in BITWISE.split()},
    **{name: exact(getattr(np, name)) for name in ("isnan", "isinf", "isfinite", "signbit")},
    **{name: rounded(unless_integer(getattr(np, name))) for name in ("floor", "ceil", "trunc")},
    "round": rounded(unless_integer(np.round)),
    "add": rounded(np.add, with_scalars),
    "subtract": rounded(np.subtract, with_scalars),
    "multiply": rounded(np.multiply, with_scalars),
    "divide": floating(np.divide, with_scalars),
    "floor_divide": rounded(floor_divide, with_scalars),
    "trunc_divide": exact(trunc_divide, with_scalars),
    "remainder": rounded(np.remainder, with_scalars),
    "fmod": rounded(np.fmod, with_scalars),
    "pow": rounded(power, with_scalars),
    "maximum": exact(np.maximum, with_scalars),
    "minimum": exact(np.minimum, with_scalars),
    "clip": exact(clip, clip_calls),
    "positive": rounded(np.positive),
    "negative": rounded(np.negative),
    "abs": rounded(np.abs),
    "sign": Case(lambda x: x if x.dtype == bool else np.sign(x), unary_calls, Accuracy.SCALED),
    "square": rounded(np.square),
    "rsqrt": floating(lambda x: 1 / np.sqrt(x)),
    "erf": floating(np.vectorize(math.erf, [float])),
    "erfc": floating(np.vectorize(math.erfc, [float])),
    "lgamma": floating(from_torch(torch.lgamma)),
    "atan2": floating(np.atan2, with_scalars),
    "hypot": floating(np.hypot, with_scalars),
    "logaddexp": floating(np.logaddexp, binary_calls, Accuracy.SCALED),
    "copysign": floating(np.copysign, with_scalars),
    "nextafter": exact(
        lambda *ab: np.nextafter(*(np.float32(x) if x.dtype.kind in "biu" else x for x in ab)),
        binary_calls,
    ),
    "real": exact(np.real),
    "imag": exact(np.imag),
    "conj": exact(lambda x: np.conj(x) if x.dtype.kind == "c" else x),
    "complex": floating(np.vectorize(complex, [complex]), binary_calls),
    "logical_and": exact(np.logical_and, logical_calls),
    "logical_or": exact(np.logical_or, logical_calls),
    "logical_xor": exact(np.logical_xor, logical_calls),
    "logical_not": exact(np.logical_not),
    "where": exact(np.where, where_calls),
    "bitwise_invert": exact(np.invert),
    "relu": exact(lambda x: np.maximum(x, np.zeros_like(x))),
    "leaky_relu": activation(functional.leaky_relu, [0.1]),
    "elu": activation(functional.elu, [1.5]),
    "gelu": activation(
        lambda x, tanh: functional.gelu(x, approximate="tanh" if tanh else "none"), [False], [True]
    ),
    "sigmoid": floating(from_torch(torch.sigmoid)),
    "log_sigmoid": activation(functional.logsigmoid),
    "silu": activation(functional.silu),
    "softplus": activation(functional.softplus, [1.0, 20.0], [2.0, 3.0]),
    "mish": activation(functional.mish),
    "hardsigmoid": activation(functional.hardsigmoid),
    "hardswish": activation(functional.hardswish),
}
