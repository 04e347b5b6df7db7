"""Captures a Python function as a program, and replays it."""

from __future__ import annotations

import ctypes
import functools
import threading
import warnings
from collections.abc import Callable, Sequence
from operator import attrgetter, is_
from typing import Any, ParamSpec, TypeAlias, TypeVar

from ._convert import handles_of
from ._creation import asarray
from ._library import ERROR_MISMATCH, Handle, Program, c, check, last_error
from ._record import adopt, pointer_array
from ._surroundings import Surroundings
from ._tensor import Tensor, wrap
from ._tree import builder, flatten, map_leaves, tensors_in

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Each capture holds a program and the objects that it reads, so only the latest used are kept.
_CAPTURES_KEPT = 32
_MISMATCH = object()
_handle_of = attrgetter("_handle")
_run_program = c.unconverted("lt_program_run")


class _ThreadState(threading.local):
    is_capturing = False


_thread = _ThreadState()


# The description of a call's arguments, their tensors, and the objects that count by identity.
_Parts: TypeAlias = tuple[list[object], Sequence[Tensor], Sequence[object]]


def _take_apart(args: tuple[Any, ...], kwargs: dict[str, object]) -> _Parts:
    kinds: list[object] = [*map(type, args)]
    if not kwargs and kinds.count(Tensor) == len(args):
        return kinds, args, ()
    structure: list[object] = []
    tensors: list[Tensor] = []
    others: list[object] = []
    flatten(args, structure, tensors, others)
    if kwargs:
        flatten(kwargs, structure, tensors, others)
    return structure, tensors, others


def _import_array(value: object) -> object:
    return asarray(value) if _is_foreign_array(value) else value


def _is_foreign_array(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") and type(value) is not Tensor


class _Capture:
    """A function as a program, with all that must stay the same for the program to be right."""

    def __init__(self, function: Callable[..., object], args: Any, kwargs: Any) -> None:
        self.structure, tensors, others = _take_apart(args, kwargs)
        self._roots = (function, *others)  # Held, since the structure has their ids.
        self.surroundings = Surroundings(self._roots)
        stand_ins = pointer_array(len(tensors))
        try:
            _thread.is_capturing = True
            check(c.lt_capture_begin(*handles_of(tensors), stand_ins))
            result = _trace(function, *builder((args, kwargs))(iter(adopt(stand_ins))))
            # Tensors that the function stored in its surroundings are results too.
            self.is_reusable = self.surroundings.unchanged()
            self._stored = [] if self.is_reusable else self._new_tensors()
            results = tensors_in((result,)) + self._stored
            self._program: Program = c.lt_capture_end(*handles_of(results))
            if not self._program:
                raise last_error()
        finally:
            _thread.is_capturing = False
            c.lt_capture_cancel()
        self._build_result = builder(result)
        self._result_array = Handle * len(results)
        self._counts = ctypes.c_size_t(len(tensors)), ctypes.c_size_t(len(results))

    def _new_tensors(self) -> list[Tensor]:
        known = set(map(id, self.surroundings.tensors))
        return [tensor for tensor in Surroundings(self._roots).tensors if id(tensor) not in known]

    def run(self, tensors: Sequence[Tensor]) -> object:
        """The function's result, or _MISMATCH if the tensors are unlike those of the capture."""
        arguments, pointers = b"".join(map(_handle_of, tensors)), self._result_array()
        argument_count, result_count = self._counts
        status = _run_program(self._program, arguments, argument_count, pointers, result_count)
        if status:
            if status == ERROR_MISMATCH:
                return _MISMATCH
            raise last_error()
        results = map(wrap, pointers[:])
        result = self._build_result(results)
        for tensor in self._stored:
            tensor._handle = next(results)._handle
        return result


def _trace(function: Callable[..., object], args: Any, kwargs: Any) -> object:
    structure, tensors, _ = _take_apart(args, kwargs)
    result = function(*args, **kwargs)
    new_structure, new_tensors, _ = _take_apart(args, kwargs)
    if new_structure != structure or not all(map(is_, new_tensors, tensors)):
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
        structure, tensors, others = _take_apart(args, kwargs)
        if others and any(map(_is_foreign_array, others)):
            args, kwargs = map_leaves(_import_array, (args, kwargs))
            structure, tensors, others = _take_apart(args, kwargs)
        known = captures
        for capture in known:
            if capture.structure == structure and capture.surroundings.unchanged():
                result = capture.run(tensors)
                if result is not _MISMATCH:
                    if capture is not known[0]:
                        captures = [capture, *(other for other in known if other is not capture)]
                    return result
        capture = _Capture(function, args, kwargs)
        if capture.is_reusable:
            captures = [capture, *captures[: _CAPTURES_KEPT - 1]]
        result = capture.run(tensors)
        if result is _MISMATCH:
            raise last_error()
        if not capture.is_reusable:
            message = (
                f"{_name(function)} changed Python state, so this call could not be kept for replay"
            )
            warnings.warn(f"lazytensor.compile: {message}", RuntimeWarning, stacklevel=2)
        return result

    return replay
