"""The elementwise functions. Their descriptions come from the op table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from ._convert import handle_of, operand
from ._library import c
from ._op_signatures import DOCS
from ._record import record
from ._tensor import Operand, Tensor, wrap


class UnaryFunction(Protocol):
    def __call__(self, x: Operand, /, *, out: Tensor | None = None) -> Tensor: ...


class BinaryFunction(Protocol):
    def __call__(self, a: Operand, b: Operand, /, *, out: Tensor | None = None) -> Tensor: ...


def _describe(function: Callable[..., Tensor], op: str, module: str) -> None:
    function.__name__ = function.__qualname__ = op
    function.__module__ = module
    function.__doc__ = DOCS[op]


def unary(op: str, module: str = __name__) -> UnaryFunction:
    name = f"lt_{op}"
    lowering = getattr(c, name)

    def function(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
        handle = x._handle if type(x) is Tensor else handle_of(x)
        return wrap(lowering(handle)) if out is None else record(name, out, handle)

    _describe(function, op, module)
    return function


def binary(op: str) -> BinaryFunction:
    name = f"lt_{op}"
    lowering = getattr(c, name)

    def function(a: Operand, b: Operand, /, *, out: Tensor | None = None) -> Tensor:
        left = a._handle if type(a) is Tensor else operand(a, b)
        right = b._handle if type(b) is Tensor else operand(b, a)
        return wrap(lowering(left, right)) if out is None else record(name, out, left, right)

    _describe(function, op, __name__)
    return function


add = binary("add")
subtract = binary("subtract")
multiply = binary("multiply")
divide = binary("divide")
floor_divide = binary("floor_divide")
trunc_divide = binary("trunc_divide")
remainder = binary("remainder")
fmod = binary("fmod")
pow = binary("pow")
maximum = binary("maximum")
minimum = binary("minimum")
positive = unary("positive")
negative = unary("negative")
abs = unary("abs")
sign = unary("sign")
square = unary("square")
reciprocal = unary("reciprocal")

floor = unary("floor")
ceil = unary("ceil")
trunc = unary("trunc")
round = unary("round")

sqrt = unary("sqrt")
rsqrt = unary("rsqrt")
exp = unary("exp")
expm1 = unary("expm1")
log = unary("log")
log1p = unary("log1p")
log2 = unary("log2")
log10 = unary("log10")
sin = unary("sin")
cos = unary("cos")
tan = unary("tan")
asin = unary("asin")
acos = unary("acos")
atan = unary("atan")
sinh = unary("sinh")
cosh = unary("cosh")
tanh = unary("tanh")
asinh = unary("asinh")
acosh = unary("acosh")
atanh = unary("atanh")

erf = unary("erf")
erfc = unary("erfc")
lgamma = unary("lgamma")
atan2 = binary("atan2")
hypot = binary("hypot")
logaddexp = binary("logaddexp")
copysign = binary("copysign")
nextafter = binary("nextafter")

conj = unary("conj")

equal = binary("equal")
not_equal = binary("not_equal")
less = binary("less")
less_equal = binary("less_equal")
greater = binary("greater")
greater_equal = binary("greater_equal")
logical_and = binary("logical_and")
logical_or = binary("logical_or")
logical_xor = binary("logical_xor")
logical_not = unary("logical_not")

isnan = unary("isnan")
isinf = unary("isinf")
isfinite = unary("isfinite")
signbit = unary("signbit")

bitwise_and = binary("bitwise_and")
bitwise_or = binary("bitwise_or")
bitwise_xor = binary("bitwise_xor")
bitwise_invert = unary("bitwise_invert")
bitwise_left_shift = binary("bitwise_left_shift")
bitwise_right_shift = binary("bitwise_right_shift")


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` held between the bounds. A NaN in any of the three gives NaN."""
    low, high = (None if bound is None else operand(bound, x) for bound in (min, max))
    return record("lt_clip", out, handle_of(x), low, high)


def where(condition: Operand, a: Operand, b: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """`a` where the condition is true, and `b` elsewhere."""
    return record("lt_where", out, handle_of(condition), operand(a, b), operand(b, a))


def real(x: Operand, /) -> Tensor:
    """A view of the real part."""
    return wrap(c.lt_real(handle_of(x)))


def imag(x: Operand, /) -> Tensor:
    """A view of the imaginary part."""
    return wrap(c.lt_imag(handle_of(x)))


def complex(real: Operand, imag: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """The complex numbers with these parts."""
    return record("lt_complex", out, operand(real, imag), operand(imag, real))
