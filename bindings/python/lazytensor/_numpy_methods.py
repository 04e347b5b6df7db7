"""The methods that NumPy's users expect of an array. Each is the namespace's function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._library import HandleOwner

if TYPE_CHECKING:
    from ._tensor import Tensor

    _Method = Callable[..., Tensor]

# These functions of NumPy's would call an argument's method in place of reading it.
_DELEGATING = {
    "all", "amax", "amin", "any", "argmax", "argmin", "argsort", "around", "clip", "cumsum", "imag",
    "max", "mean", "min", "moveaxis", "prod", "real", "reshape", "round", "squeeze", "std", "sum",
    "swapaxes", "transpose", "var",
}  # fmt: skip


def _call(name: str, *arguments: object, **options: object) -> Tensor:
    result: Tensor = getattr(sys.modules["lazytensor"], name)(*arguments, **options)
    return result


def _method(name: str, *parameters: str, **defaults: object) -> _Method:
    """`parameters` are the function's keywords that the method also takes by position."""

    def method(self: object, /, *arguments: object, **options: object) -> Tensor:
        if len(arguments) > len(parameters):
            raise TypeError(f"{name} takes at most {len(parameters)} positional arguments")
        options.update(zip(parameters, arguments, strict=False))
        if "ddof" in options:
            options["correction"] = options.pop("ddof")
        given = {key: value for key, value in options.items() if value is not None}
        return _call(name, self, **{**defaults, **given})

    method.__doc__ = f"As lazytensor.{name}."
    return method


def _one_or_many(values: tuple[Any, ...]) -> Any:
    """f(2, 3) and f((2, 3)) mean the same."""
    return values[0] if len(values) == 1 else values


class NumPyMethods(HandleOwner):
    __slots__ = ()

    sum = _method("sum", "axis", "dtype")
    prod = _method("prod", "axis", "dtype")
    mean = _method("mean", "axis")
    var = _method("var", "axis")
    std = _method("std", "axis")
    max = _method("max", "axis")
    min = _method("min", "axis")
    argmax = _method("argmax", "axis")
    argmin = _method("argmin", "axis")
    all = _method("all", "axis")
    any = _method("any", "axis")
    argsort = _method("argsort", "axis")
    squeeze = _method("squeeze", "axis")
    clip = _method("clip", "min", "max")
    conj = _method("conj")
    copy = _method("asarray", copy=True)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """NumPy's own functions read a tensor, and give NumPy's results."""
        numpy = sys.modules["numpy"]
        if not all(issubclass(kind, NumPyMethods | numpy.ndarray) for kind in types):
            return NotImplemented
        if function.__name__ in _DELEGATING and args and isinstance(args[0], NumPyMethods):
            args = numpy.asarray(args[0]), *args[1:]
        return function._implementation(*args, **kwargs)

    @property
    def nbytes(self: Any) -> int:
        return int(self.size * self.dtype.itemsize)

    @property
    def real(self) -> Tensor:
        return _call("real", self)

    @property
    def imag(self: Any) -> Tensor:
        return _call("imag" if self.dtype.name.startswith("complex") else "zeros_like", self)

    def astype(self, dtype: Any, *, copy: bool = True) -> Tensor:
        """As lazytensor.astype."""
        return _call("astype", self, dtype, copy=copy)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Tensor:
        """As lazytensor.reshape. The extents may be separate arguments."""
        if order != "C":
            raise ValueError(f"only the order 'C' is supported, not {order!r}")
        return _call("reshape", self, _one_or_many(shape), copy=copy)

    def ravel(self) -> Tensor:
        """The elements in one row: a view where one fits."""
        return self.reshape(-1)

    def flatten(self) -> Tensor:
        """A copy of the elements in one row."""
        return self.reshape(-1, copy=True)

    def transpose(self: Any, *axes: Any) -> Tensor:
        """A view with the axes in this order, or with none given, reversed."""
        order = _one_or_many(axes) if axes else None
        return _call("permute_dims", self, range(self.ndim)[::-1] if order is None else order)

    def swapaxes(self, axis1: int, axis2: int, /) -> Tensor:
        """As lazytensor.swapaxes."""
        return _call("swapaxes", self, axis1, axis2)

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Tensor:
        """The running sum along an axis, or with none, of the flattened tensor."""
        x = self.ravel() if axis is None else self
        return _call("cumulative_sum", x, axis=axis, dtype=dtype, out=out)

    def round(self: Any, decimals: int = 0, out: Any = None) -> Tensor:
        """To the nearest multiple of 10 ** -decimals. Halves go to the even one."""
        is_whole = not self.dtype._kind.endswith("floating")
        if decimals == 0 or (is_whole and decimals > 0):
            return _call("round", self, out=out)
        wide = self.astype(sys.modules["lazytensor"].float64) if is_whole else self
        scale = 10.0 ** abs(decimals)
        if decimals > 0:
            result = _call("round", wide * scale) / scale
        else:
            result = _call("round", wide / scale) * scale
        return _call("positive", result.astype(self.dtype), out=out)

    def __round__(self: Any, ndigits: int | None = None, /) -> Any:
        """With no digits, the only element as an int, as Python does for a number."""
        return round(self.item()) if ndigits is None else self.round(ndigits)
