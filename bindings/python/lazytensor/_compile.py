"""Captures a Python function as a program, and replays it."""

from __future__ import annotations

import ctypes
import functools
import warnings
from collections.abc import Callable, Sequence
from operator import attrgetter, is_
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar

from . import _recapture
from ._convert import handles_of
from ._creation import asarray
from ._foreign_arguments import ForeignArguments, was_written
from ._gradients import differentiating
from ._library import ERROR_MISMATCH, Handle, Program, c, check, last_error
from ._record import adopt, pointer_array
from ._stream import CapturedStream, capturing
from ._tensor import Tensor, wrap
from ._tree import builder, flatten, is_foreign_array, map_leaves, tensors_in

if TYPE_CHECKING:
    from ._watching.observer import Observer

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Each capture holds a program and the objects that it reads, so only the latest used are kept.
_CAPTURES_KEPT = 32
_MISMATCH = object()
_handle_of = attrgetter("_handle")
_run_program = c.unconverted("lt_program_run")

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


class _Capture:
    """A function as a program, with all that must stay the same for the program to be right."""

    def __init__(
        self,
        function: Callable[..., object],
        args: Any,
        kwargs: Any,
        structure: list[object],
        foreign: Sequence[int],
    ) -> None:
        """`foreign` are the places of the tensors that are copies of other libraries' arrays."""
        from ._watching.observer import Observer  # Slow to import, and only a capture needs it.

        self.structure = structure
        _, tensors, self._others = _take_apart(args, kwargs)  # Held, as the structure has ids.
        arguments = list(_recapture.named_arguments(function, args, kwargs))
        self.arguments = _recapture.describe(arguments)
        roots = [(name, value) for name, value in arguments if type(value) is not Tensor]
        observer = Observer([(_name(function), function), *roots])
        self.surroundings = observer.surroundings
        pointers = pointer_array(len(tensors))
        stream = capturing.stream = CapturedStream()
        try:
            check(c.lt_capture_begin(*handles_of(tensors), pointers))
            stand_ins = list(adopt(pointers))
            copies = {place: asarray(stand_ins[place], copy=True) for place in foreign}
            result = _trace(observer, function, *builder((args, kwargs))(iter(stand_ins)))
            self._written = [i for i, copy in copies.items() if was_written(stand_ins[i], copy)]
            self.obstacle = "reads the random state" if stream.was_read else observer.obstacle
            self.is_reusable = observer.is_settled and not self.obstacle
            # Tensors that the function stored in its surroundings are results too.
            self._stored = [] if self.is_reusable else observer.stored_tensors()
            results = tensors_in((result,)) + self._stored
            self._program: Program = c.lt_capture_end(*handles_of(results))
            if not self._program:
                raise last_error()
            c.lt_program_trim(self._program)
        finally:
            capturing.stream = None
            c.lt_capture_cancel()
        self.mismatch = b""  # Why the last run was refused.
        self._random_state = stream.state
        self._build_result = builder(result)
        self._result_array = Handle * len(results)
        self._counts = ctypes.c_size_t(len(tensors)), ctypes.c_size_t(len(results))

    def run(self, tensors: Sequence[Tensor], foreign: ForeignArguments | None) -> object:
        """The function's result, or _MISMATCH if the tensors are unlike those of the capture."""
        if foreign:
            written = [tensors[place] for place in self._written]
            foreign.check_writable(written, self.surroundings.arrays)
        arguments, pointers = b"".join(map(_handle_of, tensors)), self._result_array()
        argument_count, result_count = self._counts
        status = _run_program(self._program, arguments, argument_count, pointers, result_count)
        if status:
            if status == ERROR_MISMATCH:
                self.mismatch = c.lt_last_error()
                return _MISMATCH
            raise last_error()
        results = map(wrap, pointers[:])
        result = self._build_result(results)
        for tensor in self._stored:
            tensor._handle = next(results)._handle
        if self._random_state:
            c.lt_random_set_state(*self._random_state)
        if foreign:
            foreign.copy_back(written)
        return result


def _trace(observer: Observer, function: Callable[..., object], args: Any, kwargs: Any) -> object:
    structure, tensors, _ = _take_apart(args, kwargs)
    result = observer.run(function, args, kwargs)
    new_structure, new_tensors, _ = _take_apart(args, kwargs)
    if new_structure != structure or not all(map(is_, new_tensors, tensors)):
        raise RuntimeError(
            f"lazytensor.compile: {_name(function)} changed a list or dict that it was given, "
            "which a replay cannot do; write to the tensors in place, or return new ones"
        )
    return result


def _name(function: object) -> str:
    return getattr(function, "__qualname__", None) or type(function).__name__


def _why_none_fits(
    known: list[_Capture], structure: list[object], arguments: list[tuple[str, object]]
) -> str:
    """Compares a call with the capture that is most like it."""
    now = _recapture.describe(arguments)
    alike = [capture for capture in known if capture.structure == structure]
    nearest = min(alike or known, key=lambda capture: capture.arguments != now)
    reason = _recapture.difference(nearest.arguments, now) or nearest.surroundings.change()
    if reason or not alike:
        return reason or "the arguments are of other kinds"
    return nearest.mismatch.decode(errors="replace").removeprefix("lt_program_run: ")


def compile(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
    """Captures a function of tensors on its first call, and replays it on later ones.

    Arguments and results may be nested lists, tuples and dicts. A replay runs no Python code of the
    function, so it prints and logs nothing. It does the function's writes to tensors and to array
    arguments, sets its seeds, and draws new random numbers. The function must not read the value of
    a tensor.

    It is captured again when a tensor argument changes in shape, dtype, device or aliasing, when a
    Python number or another argument changes, or when a setting, a global, a closure variable, a
    default, or an attribute or item reached from them or from an argument changes. So pass a number
    that changes on every call as a tensor. `debug.explain` says what changed.

    A function that changes such state itself, or uses what cannot be watched, as clocks, files,
    iterators and other libraries' random numbers, runs on every call, with a RuntimeWarning.
    Inside another capture, or while a gradient is being taken, it is simply called.
    """
    captures: list[_Capture] = []  # The latest used first. Threads share it, so it is never edited.
    unkept: tuple[list[object], str] | None = None  # The structure of the last capture, and why.

    @functools.wraps(function)
    def replay(*args: Any, **kwargs: Any) -> Any:
        nonlocal captures, unkept
        if capturing.stream or differentiating.depth:
            return function(*args, **kwargs)
        structure, tensors, others = _take_apart(args, kwargs)
        foreign = None
        places: tuple[int, ...] = ()
        if others and any(map(is_foreign_array, others)):
            foreign = ForeignArguments()
            args, kwargs = map_leaves(foreign.copy_in, (args, kwargs))
            structure, tensors, others = _take_apart(args, kwargs)
            structure.append(places := foreign.mutable_places(tensors))
        known = captures
        for capture in known:
            if capture.structure == structure and capture.surroundings.unchanged():
                result = capture.run(tensors, foreign)
                if result is not _MISMATCH:
                    if capture is not known[0]:
                        captures = [capture, *(other for other in known if other is not capture)]
                    return result

        if unkept and (unkept[0] == structure or not known):
            _recapture.explain(_name(function), f"on the last call it {unkept[1]}")
        elif known and _recapture.is_explaining():
            arguments = list(_recapture.named_arguments(function, args, kwargs))
            _recapture.explain(_name(function), _why_none_fits(known, structure, arguments))
        capture = _Capture(function, args, kwargs, structure, places)
        if capture.is_reusable:
            captures, unkept = [capture, *captures[: _CAPTURES_KEPT - 1]], None
        else:
            unkept = structure, capture.obstacle or "filled a cache"
        result = capture.run(tensors, foreign)
        if result is _MISMATCH:
            raise last_error()
        if capture.obstacle:
            message = (
                f"{_name(function)} {capture.obstacle}, so this call could not be kept for replay"
            )
            warnings.warn(f"lazytensor.compile: {message}", RuntimeWarning, stacklevel=2)
        return result

    return replay
