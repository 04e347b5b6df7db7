"""Captures a Python function as a program, and replays it."""

from __future__ import annotations

import ctypes
import functools
import sys
import threading
import warnings
from collections.abc import Callable
from operator import is_
from typing import Any, ParamSpec, TypeVar

from ._arguments import HandleArray
from ._creation import asarray
from ._library import ERROR_MISMATCH, Program, c, check, last_error
from ._record import adopt, pointer_array
from ._surroundings import Surroundings
from ._tensor import Tensor
from ._tree import flatten, map_leaves, replace_tensors, tensors_in

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Each capture holds a program and the objects that it reads, so only the latest used are kept.
_CAPTURES_KEPT = 32
_MISMATCH = object()


class _ThreadState(threading.local):
    is_capturing = False


_thread = _ThreadState()


class _Call:
    """The arguments of one call, taken apart. NumPy arrays become tensors."""

    __slots__ = ("others", "structure", "tensors", "tree")

    def __init__(self, tree: tuple[Any, ...]) -> None:
        self.tree = tree
        self.structure: list[object] = []
        self.tensors: list[Tensor] = []
        self.others: list[object] = []
        flatten(tree, self.structure, self.tensors, self.others)


def _take_apart(args: tuple[object, ...], kwargs: dict[str, object]) -> _Call:
    call = _Call((args, kwargs))
    if call.others and any(map(_is_numpy_array, call.others)):
        return _Call(map_leaves(lambda x: asarray(x) if _is_numpy_array(x) else x, call.tree))
    return call


def _is_numpy_array(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


class _Capture:
    """A function as a program, with all that must stay the same for the program to be right."""

    def __init__(self, function: Callable[..., object], call: _Call) -> None:
        self.structure = call.structure
        self._roots = (function, *call.others)  # Held, since the structure has their ids.
        self.surroundings = Surroundings(self._roots)
        stand_ins = pointer_array(len(call.tensors))
        check(c.lt_capture_begin(*_handle_array(call.tensors), stand_ins))
        try:
            _thread.is_capturing = True
            result = _trace(function, replace_tensors(call.tree, iter(adopt(stand_ins))))
            # Tensors that the function stored in its surroundings are results too.
            self.is_reusable = self.surroundings.unchanged()
            self._stored = [] if self.is_reusable else self._new_tensors()
            results = tensors_in((result,)) + self._stored
            self._program: Program = c.lt_capture_end(*_handle_array(results))
            if not self._program:
                raise last_error()
        finally:
            _thread.is_capturing = False
            c.lt_capture_cancel()
        self._result = map_leaves(lambda leaf: leaf, result)
        self._result_count = len(results)
        self._result_array = ctypes.c_void_p * len(results)

    def _new_tensors(self) -> list[Tensor]:
        known = set(map(id, self.surroundings.tensors))
        return [tensor for tensor in Surroundings(self._roots).tensors if id(tensor) not in known]

    def run(self, tensors: list[Tensor]) -> object:
        """The function's result, or _MISMATCH if the tensors are unlike those of the capture."""
        arguments = b"".join([tensor._handle for tensor in tensors])
        pointers = self._result_array()
        status = c.lt_program_run(
            self._program, arguments, len(tensors), pointers, self._result_count
        )
        if status:
            if status == ERROR_MISMATCH:
                return _MISMATCH
            raise last_error()
        results = adopt(pointers)
        for tensor in reversed(self._stored):
            tensor._handle = results.pop()._handle
        if type(self._result) is Tensor:
            return results[0]
        return replace_tensors(self._result, iter(results))


def _handle_array(tensors: list[Tensor]) -> tuple[HandleArray, int]:
    return HandleArray([tensor._handle for tensor in tensors]), len(tensors)


def _trace(function: Callable[..., object], tree: tuple[Any, ...]) -> object:
    before = _Call(tree)
    result = function(*tree[0], **tree[1])
    after = _Call(tree)
    if after.structure != before.structure or not all(map(is_, after.tensors, before.tensors)):
        raise RuntimeError(
            f"lazytensor.compile: {_name(function)} changed a list or dict that it was given, "
            "which a replay cannot do; write to the tensors in place, or return new ones"
        )
    return result


def _name(function: object) -> str:
    return getattr(function, "__qualname__", None) or type(function).__name__


def compile(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
    """Captures a function of tensors on its first call, and replays it on later ones.

    Arguments and results may be nested lists, tuples and dicts. A replay runs no Python code of the
    function, but does its writes to tensors and draws new random numbers. The function must not
    read the value of a tensor.

    It is captured again when a tensor argument changes in shape, dtype, device or aliasing, when a
    Python number or another argument changes, or when a global, a closure variable, or an attribute
    or item reached from them or from an argument changes. So pass a number that changes on every
    call as a tensor. Files, clocks and the state of extension modules are not watched.
    """
    captures: list[_Capture] = []  # The latest used first. Threads share it, so it is never edited.

    @functools.wraps(function)
    def replay(*args: Any, **kwargs: Any) -> Any:
        nonlocal captures
        if _thread.is_capturing:
            return function(*args, **kwargs)
        call = _take_apart(args, kwargs)
        known = captures
        for capture in known:
            if capture.structure == call.structure and capture.surroundings.unchanged():
                result = capture.run(call.tensors)
                if result is not _MISMATCH:
                    if capture is not known[0]:
                        captures = [capture, *(other for other in known if other is not capture)]
                    return result
        capture = _Capture(function, call)
        if capture.is_reusable:
            captures = [capture, *captures[: _CAPTURES_KEPT - 1]]
        result = capture.run(call.tensors)
        if result is _MISMATCH:
            raise last_error()
        if not capture.is_reusable:
            message = (
                f"{_name(function)} changed Python state, so this call could not be kept for replay"
            )
            warnings.warn(f"lazytensor.compile: {message}", RuntimeWarning, stacklevel=2)
        return result

    return replay
