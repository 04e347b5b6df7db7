"""Reverse-mode differentiation of functions on nested lists, tuples and dicts of tensors."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from ._arguments import HandleArray
from ._convert import handle_of, handles_of, operand
from ._dtype import REAL
from ._library import Pullback, c, check, last_error
from ._record import adopt, pointer_array
from ._tensor import Tensor, wrap
from ._tree import builder, is_foreign_array, map_leaves, named_leaves, summary

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _Differentiating(threading.local):
    depth = 0
    rules: list[object] | None = None  # The callbacks that this thread's tape may call.
    running: tuple[object, ...] = ()  # Custom functions in their forward rules.
    failure: BaseException | None = None  # Of the rule that has just run.


differentiating = _Differentiating()


def as_tensor(value: Any) -> Any:
    """A number or another library's array as a tensor, and anything else as it is."""
    is_data = isinstance(value, int | float | complex) or hasattr(value, "__array_interface__")
    return wrap(handle_of(value)) if is_data or is_foreign_array(value) else value


def tensors_of(tree: object, role: str) -> tuple[Any, list[Tensor]]:
    """A tree with a tensor or None at each leaf, and those tensors."""
    tree = map_leaves(as_tensor, tree)
    leaves = list(named_leaves(role, tree))
    for name, leaf in leaves:
        if leaf is not None and type(leaf) is not Tensor:
            raise TypeError(f"{name} is {summary(leaf)}, and should be a tensor")
    return tree, [leaf for _, leaf in leaves if type(leaf) is Tensor]


class _Pullback:
    """Takes a cotangent like the function's result to a gradient for each of its arguments."""

    def __init__(self, function: Callable[..., Any], primals: Sequence[object], has_aux: bool):
        primals, tensors = tensors_of(tuple(primals), "argument")
        self._build_gradients, self._gradient_count = builder(primals), len(tensors)
        pointers = pointer_array(len(tensors))
        outer_rules = differentiating.rules
        self._rules = [] if outer_rules is None else outer_rules
        results: list[Tensor] = []
        check(c.lt_grad_begin(*handles_of(tensors), pointers))
        try:
            differentiating.depth += 1
            differentiating.rules = self._rules
            value, self.aux = function(*self._build_gradients(iter(adopt(pointers)))), None
            if has_aux:
                if not isinstance(value, tuple | list) or len(value) != 2:
                    raise TypeError("with has_aux, the function should return a pair")
                value, self.aux = value
            self.value, results = tensors_of(value, "result")
        finally:
            self._handle: Pullback = c.lt_grad_end(*handles_of(results))
            differentiating.depth -= 1
            differentiating.rules = outer_rules
        if not self._handle:
            raise last_error()
        self._names = [name for name, _ in named_leaves("", self.value)]

    def __call__(self, cotangent: object, /) -> tuple[Any, ...]:
        leaves = dict(named_leaves("", cotangent))
        if leaves.keys() != set(self._names):
            raise ValueError("the cotangent should have the structure of the function's result")
        given = [
            leaves[name] for name, result in named_leaves("", self.value) if result is not None
        ]
        cotangents = [operand(0 if each is None else each) for each in given]
        if (outer_rules := differentiating.rules) is not None and outer_rules is not self._rules:
            outer_rules.append(self._rules)  # A checkpoint puts them on the outer tape too.
        pointers = pointer_array(self._gradient_count)
        arguments = HandleArray(cotangents), len(cotangents), pointers, len(pointers)
        status = c.lt_pullback_run(self._handle, *arguments)
        failure, differentiating.failure = differentiating.failure, None
        if status:
            raise failure or last_error()
        return self._build_gradients(iter(adopt(pointers)))  # type: ignore[no-any-return]


def vjp(function: Callable[..., Any], /, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Calls a function, and returns its result and its pullback, and with `has_aux` the extra.

    The pullback takes a cotangent like the result, and gives a tuple with the gradient of each
    argument. While it lives, it holds the values that it needs.
    """
    pullback = _Pullback(function, primals, has_aux)
    return (pullback.value, pullback, pullback.aux) if has_aux else (pullback.value, pullback)


def value_and_grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that returns a 0-d float result, and its gradient for the arguments `argnums`.

    Those may be nested lists, tuples and dicts, and the gradients are alike. The function gets
    copies of them. With `has_aux` it returns a pair, whose second part is only passed on.
    """
    places = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        chosen = [place % len(args) for place in places if -len(args) <= place < len(args)]
        if len(set(chosen)) < len(places):
            raise TypeError(f"argnums={argnums} does not fit {len(args)} positional arguments")

        def of_chosen(*stand_ins: object) -> Any:
            replaced = dict(zip(chosen, stand_ins, strict=True))
            return function(*(replaced.get(i, each) for i, each in enumerate(args)), **kwargs)

        pullback = _Pullback(of_chosen, [args[place] for place in chosen], has_aux)
        value = pullback.value
        if type(value) is not Tensor or value.ndim or value.dtype._kind != REAL:
            raise TypeError(
                f"a gradient needs one float with no axes, and the result is {summary(value)}; "
                "use has_aux for more results, or vjp"
            )
        gradients = pullback(1)
        result = (value, pullback.aux) if has_aux else value
        return result, gradients[0] if isinstance(argnums, int) else gradients

    return differentiated


def grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """As value_and_grad, but it returns only the gradient, and with `has_aux` then the extra."""
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def stop_gradient(x: Any, /) -> Any:
    """A copy of a tensor, or of a nest of them, through which no gradient flows."""

    def stopped(leaf: object) -> object:
        return wrap(c.lt_stop_gradient(leaf._handle)) if type(leaf) is Tensor else leaf

    return map_leaves(stopped, x)


def checkpoint(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
    """The same function, whose gradient computes its inner values again and does not keep them.

    Its Python code runs once, and its random numbers are the same both times.
    """

    @functools.wraps(function)
    def checkpointed(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        c.lt_checkpoint_begin()
        try:
            return function(*args, **kwargs)
        finally:
            c.lt_checkpoint_end()

    return checkpointed
