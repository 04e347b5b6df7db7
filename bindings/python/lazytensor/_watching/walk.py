"""Finds all that running code can reach by globals, closures, attributes and items.

Only the globals and attributes that the code names are followed, so that unrelated state may change
freely. Each is watched from before the code runs, so that the code's own changes show too.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from types import (
    CodeType,
    FrameType,
    ModuleType,
)
from typing import Any

from .bytecode import names_in
from .objects import ObjectWalk, is_operator, is_ours
from .surroundings import MISSING

# Code that names one of these can reach attributes whose names it does not spell out,
_REFLECTION = frozenset(
    {"getattr", "setattr", "delattr", "vars", "__dict__", "__getattribute__", "__match_args__"}
    | {"attrgetter", "methodcaller"}
)
_REFLECTIVE_LIBRARIES = frozenset({"copy", "dataclasses", "inspect", "string"})
# can ask whether one exists,
_PROBING = _REFLECTION | {"hasattr", "dir", "AttributeError"}
# can reach the variables of any other code,
_INTROSPECTION = frozenset({"__globals__", "f_globals", "f_locals", "__closure__"})
# or can use a generator of random numbers and leave it as it was.
_RESEEDING = frozenset({"seed", "getstate", "setstate", "get_state", "set_state", "bit_generator"})


class Walk(ObjectWalk):
    """Is told of each piece of code before it runs, and learns the names from it."""

    def __init__(self, roots: Iterable[tuple[str, object]]) -> None:
        self._users_names: set[str] = set()
        self._watched_globals: set[tuple[int, str]] = set()
        self._imports: set[str] = set()
        super().__init__(roots)

    def follow(self) -> None:
        """A module that the code imports is reached as soon as it exists."""
        for name in [name for name in self._imports if name in sys.modules]:
            self._imports.remove(name)
            self._watch(name, sys.modules.get, name, MISSING)
        super().follow()

    # Code that is about to run.

    def enter_users_code(self, code: CodeType, variables: Any, builtins: Any) -> None:
        names = names_in(code)
        for name in sorted(names.variables):
            self.watch_global(variables, name)
            if name not in variables and not callable(builtins.get(name, len)):
                self._watch(name, builtins.get, name, MISSING)
        named = {name for root, name in names.attributes if not _is_our_module(variables.get(root))}
        self._names |= named
        self._users_names |= named | names.variables
        self._reflects |= not _REFLECTION.isdisjoint(self._users_names)
        self._probes |= not _PROBING.isdisjoint(self._users_names)
        for module, dots in names.imports:
            self._imports |= _imported(module, dots, variables.get("__package__") or "")

        self._running.add(id(code))
        self._accounted_for.update(id(inner) for inner in code.co_consts if type(inner) is CodeType)
        for path, function in self._idle_functions.pop(id(code), ()):
            self._watch_function(path, function)
        self.follow()
        if {*code.co_freevars} - {"__class__"} and id(code) not in self._accounted_for:
            self.give_up(f"calls {code.co_qualname}, whose closure cannot be watched")
        if used := named & _INTROSPECTION:
            self.give_up(f"uses {min(used)}, which cannot be watched")

    def enter_library_code(self, code: CodeType, module: str) -> None:
        """The standard library's and NumPy's globals are caches, but for the environment."""
        names = names_in(code)
        self._names |= {name for _, name in names.attributes}
        self._reflects |= module in _REFLECTIVE_LIBRARIES and "getattr" in names.variables
        if module == "os":
            self._queue.append(("os.environ", os.environ))
        self.follow()

    def resume(self, frame: FrameType) -> None:
        if path := self._generators.get(id(frame)):
            self.give_up(f"advances {path}")

    def watch_global(self, variables: dict[str, object], name: str) -> None:
        """Also one that is not set, since it could come to hide a builtin."""
        if (id(variables), name) not in self._watched_globals:
            self._watched_globals.add((id(variables), name))
            self._watch(name, variables.get, name, MISSING)

    # After the function has run.

    def finish(self) -> bool:
        """Whether all that is watched has been watched from before the function could change it."""
        self.follow()
        for path, read, stream, state in self._streams:
            if read(stream) != state:
                self.give_up(f"advances {path}")
            elif self._users_names & _RESEEDING and not hasattr(stream, "__next__"):
                self.surroundings.add_measure(f"the state of {path}", read, stream)
        counts = len(self.surroundings), len(self.tensors)
        entries = [(path, self._visit_cache(path, cache)) for path, cache in self._caches]
        self.follow()
        is_settled = counts == (len(self.surroundings), len(self.tensors))
        for path, cached in entries:
            for key, entry in list(cached.items()):
                self.surroundings.add_slot(f"the cache of {path}", cached.get, key, MISSING, entry)
        for path, cls in self._opaque:
            if self._can_use(cls):
                self.give_up(f"uses {path}, whose type {cls.__name__} cannot be watched")
        return is_settled

    def _can_use(self, cls: type) -> bool:
        return any(
            name in self._names or is_operator(name, value)
            for base in cls.__mro__[:-1]
            for name, value in vars(base).items()
            if name not in ("__name__", "__module__", "__doc__", "__class__")
        )


def _is_our_module(value: object) -> bool:
    return type(value) is ModuleType and is_ours(value.__name__)


def _imported(module: str, dots: int, package: str) -> set[str]:
    """An import of a.b can bind either a or a.b."""
    if dots:
        return {f"{package.rsplit('.', dots - 1)[0]}.{module}".rstrip(".")}
    return {module, module.partition(".")[0]}
