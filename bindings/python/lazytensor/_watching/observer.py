"""Follows the calls of a function that is being captured, through Python's profile hook."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from inspect import CO_GENERATOR
from types import CodeType, FrameType, ModuleType
from typing import Any

from .._location import is_user_module
from .._tensor import Tensor
from . import native, settings
from .bytecode import looked_up_global, seeds_a_random_state
from .objects import is_ours
from .walk import Walk

# Whose work a frame does. A library that we call works for us. All below a quiet frame is quiet.
_USER, _LIBRARY, _OURS, _QUIET = range(4)
# These only report, or only import.
_QUIET_MODULES = frozenset(
    {
        "logging",
        "warnings",
        "_py_warnings",
        "importlib",
        "importlib._bootstrap",
        "_frozen_importlib",
    }
)
# These ask which thread they are on, only to guard against recursion.
_PURE_MODULES = frozenset({"dataclasses", "reprlib"})
# Our own functions whose results change, by module.
_OUR_GAUGES = {
    "lazytensor.metrics": ("counter_", "metric", "short_", "executed_"),
    "lazytensor.debug": ("get_setting",),
    "lazytensor._device": ("memory",),
}


class Observer:
    """Runs a function once. `roots` are the function and its arguments, each with its name."""

    def __init__(self, roots: Sequence[tuple[str, object]]) -> None:
        self._roots = roots
        self._walk = Walk(roots)
        self.surroundings = self._walk.surroundings
        self.surroundings.add_slot("the settings", *settings.captured_slot())
        self._modes = [_USER]
        self._module_modes: dict[str, int] = {}
        self._entered: dict[tuple[int, int], tuple[CodeType, Any, Any, int]] = {}
        self._collectors = {getattr(callback, "__code__", None) for callback in gc.callbacks}
        self._known_tensors: list[Tensor] = []
        self._has_seen_calls = False
        self.obstacle: str | None = None  # Why a replay would be wrong, as a predicate.
        self.is_settled = True  # False if that shows only on the next call.

    def run(self, function: Callable[..., object], args: Any, kwargs: Any) -> object:
        previous: Any = sys.getprofile()
        hook = self._notice
        sys.setprofile(hook)
        try:
            result = function(*args, **kwargs)
        finally:
            is_intact = sys.getprofile() is hook
            if is_intact and (previous is None or callable(previous)):
                sys.setprofile(previous)
            elif is_intact:
                sys.setprofile(None)
                getattr(previous, "enable", bool)()  # That of cProfile is not a function.
        if not (is_intact and self._has_seen_calls):
            self._walk.give_up("cannot be followed under this debugger or profiler")
        self._known_tensors = self._walk.tensors.copy()
        self.is_settled = self._walk.finish()
        change = self.surroundings.change()
        self.obstacle = self._walk.unwatchable or (change and f"changed Python state ({change})")
        return result

    def stored_tensors(self) -> list[Tensor]:
        """The tensors that the function has left in its surroundings."""
        walk = Walk(self._roots)
        for code, variables, builtins, mode in self._entered.values():
            _enter(walk, code, variables, builtins, mode)
        known = set(map(id, self._known_tensors))
        return [tensor for tensor in walk.tensors if id(tensor) not in known]

    def _notice(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            self._modes.append(self._notice_call(frame))
        elif event == "return":
            if self._modes.pop() == _QUIET and self._modes[-1] < _OURS:
                self._walk.reach("", argument if isinstance(argument, ModuleType) else None)
        elif event == "c_call" and self._modes[-1] < _OURS:
            self._has_seen_calls = True
            if len(self._modes) > 1:  # The others are made by `run`.
                self._notice_native_call(frame, argument)

    def _notice_call(self, frame: FrameType) -> int:
        caller, code = self._modes[-1], frame.f_code
        if caller == _QUIET:
            return _QUIET
        module = str(frame.f_globals.get("__name__"))
        mode = self._module_modes.get(module)
        if mode is None:
            mode = self._module_modes[module] = _mode_of(module)
        if caller == _OURS and mode != _USER:
            return _OURS
        if mode == _OURS:
            if code.co_name.startswith(_OUR_GAUGES.get(module, ())):
                self._walk.give_up(f"calls {code.co_qualname}, whose result cannot be watched")
            return _OURS
        if mode == _QUIET or self._is_beside_the_function(code):
            return _QUIET
        # NumPy's RandomState takes a seed from the system before it takes the one that it is given.
        if code.co_name == "getrandbits" and frame.f_back and seeds_a_random_state(frame.f_back):
            return _QUIET
        key = id(code), id(frame.f_globals)
        if key not in self._entered:
            self._entered[key] = code, frame.f_globals, frame.f_builtins, mode
            _enter(self._walk, *self._entered[key])
        if code.co_flags & CO_GENERATOR:
            self._walk.resume(frame)
        elif module == "random" and code.co_name == "seed" and frame.f_locals.get("a") is None:
            self._walk.give_up("seeds a generator from the system")
        return mode

    def _is_beside_the_function(self, code: CodeType) -> bool:
        """The collector can run at any moment, and arrays are watched by their contents."""
        return (
            code.co_name == "__del__"
            or code in self._collectors
            or code in self._walk.array_methods
        )

    def _notice_native_call(self, frame: FrameType, function: Any) -> None:
        if function is globals:
            if name := looked_up_global(frame):
                self._walk.watch_global(frame.f_globals, name)
                self._walk.follow()
            else:
                self._walk.give_up("uses globals(), which cannot be watched")
        elif type(owner := getattr(function, "__self__", None)) is ContextVar:
            self._walk.reach(owner.name, owner)
        elif not native.is_pure(function) and frame.f_globals.get("__name__") not in _PURE_MODULES:
            self._walk.give_up(f"calls {native.name_of(function)}, whose result cannot be watched")


def _mode_of(module: str) -> int:
    if is_ours(module):
        return _OURS
    if is_user_module(module):
        return _USER
    return _QUIET if module in _QUIET_MODULES else _LIBRARY


def _enter(walk: Walk, code: CodeType, variables: Any, builtins: Any, mode: int) -> None:
    if mode == _USER:
        walk.enter_users_code(code, variables, builtins)
    else:
        walk.enter_library_code(code, variables["__name__"])
