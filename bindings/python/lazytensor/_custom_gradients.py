"""Functions with a gradient rule of the user's own."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

from ._arguments import string
from ._convert import handle_of, handles_of
from ._gradients import as_tensor, differentiating, tensors_of
from ._library import c, check
from ._record import adopt, pointer_array
from ._tensor import Tensor, wrap
from ._tree import builder, named_leaves

_Addresses = ctypes.POINTER(ctypes.c_void_p)
_Rule = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, _Addresses, _Addresses, _Addresses)
_ERROR_ARGUMENT = 1
_retain = c.unconverted("lt_retain")  # Its result is a bare address, which nothing releases.
_retain.restype = ctypes.c_void_p


class _CustomOp(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("compute", ctypes.c_void_p),
        ("gradient", _Rule),
        ("context", ctypes.c_void_p),
        ("release", ctypes.c_void_p),
    )


def _named_tensors(tree: object) -> dict[str, Tensor]:
    return {name: leaf for name, leaf in named_leaves("", tree) if type(leaf) is Tensor}


def _borrowed(addresses: Any, first: int, count: int) -> Iterator[Tensor]:
    return (wrap(c.lt_retain(ctypes.c_void_p(each))) for each in addresses[first : first + count])


def _gradient_of(name: str, gradients: dict[str, object]) -> object:
    """None stands for zeros in all that is below it."""
    if name in gradients:
        return as_tensor(gradients[name])
    if any(each is None and name.startswith(above) for above, each in gradients.items()):
        return None
    raise TypeError(f"the backward function gives no gradient, nor None, for argument{name}")


class custom_vjp:
    """A function whose gradient is a rule of your own, which `defvjp` gives, as in JAX.

    The gradient goes only to the tensors among its positional arguments. Any other that it uses
    counts as a constant.
    """

    __module__ = "lazytensor"

    def __init__(self, function: Callable[..., Any], /) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._rules: tuple[Callable[..., Any], Callable[[Any, Any], Any]] | None = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[[Any, Any], Any]) -> None:
        """`forward(*arguments)` returns the result and what to save. `backward(saved, cotangent)`
        returns a tuple with a gradient, or None, for each argument."""
        self._rules = forward, backward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if differentiating.rules is None or self in differentiating.running:
            return self._function(*args, **kwargs)
        if self._rules is None:
            raise RuntimeError(f"{self._name} has no gradient: call its defvjp")
        # Copies, as the function may write to its arguments.
        inputs = {name: each.copy() for name, each in _named_tensors(args).items()}
        running = differentiating.running
        try:
            differentiating.running = (*running, self)
            result, residuals = self._rules[0](*args, **kwargs)
        finally:
            differentiating.running = running
        result, outputs = tensors_of(result, "result")
        saved = list(_named_tensors(residuals).values())
        rule = self._make_rule(list(inputs), residuals, len(saved), result, len(outputs))
        differentiating.rules.append(rule)
        op = _CustomOp(ctypes.sizeof(_CustomOp), string(self._name), None, rule)
        pointers = pointer_array(len(outputs))
        lists = *handles_of(list(inputs.values())), *handles_of(saved), *handles_of(outputs)
        check(c.lt_custom_gradient(ctypes.byref(op), *lists, pointers))
        return builder(result)(iter(adopt(pointers)))

    def _make_rule(
        self, names: list[str], residuals: object, saved_count: int, result: object, count: int
    ) -> Any:
        """It holds no tensor, so that the library alone decides what is kept."""
        assert self._rules
        backward, build_saved, build_cotangent = self._rules[1], builder(residuals), builder(result)

        def rule(_context: object, values: Any, cotangents: Any, gradients: Any) -> int:
            try:
                saved = build_saved(_borrowed(values, len(names), saved_count))
                given = backward(saved, build_cotangent(_borrowed(cotangents, 0, count)))
                if not isinstance(given, tuple | list):
                    raise TypeError("the backward function should return a tuple of gradients")
                by_name = dict(named_leaves("", given))
                for index, name in enumerate(names):
                    if (gradient := _gradient_of(name, by_name)) is not None:
                        gradients[index] = _retain(handle_of(gradient))
            except BaseException as failure:
                differentiating.failure = failure
                return _ERROR_ARGUMENT
            c.lt_clear_error()  # Of any exception that the function caught.
            return 0

        return _Rule(rule)
