"""Finds the state that a function reads besides its arguments, and notices when it changes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from operator import call, getitem, is_
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from ._location import is_user_module
from ._tensor import Tensor
from ._tree import constant_key

# Code that names one of these can reach attributes whose names it does not spell out.
_REFLECTION = frozenset({"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"})
# Special methods run without being named, but these do not run in tensor code.
_IDLE_METHODS = frozenset({"__init__", "__post_init__", "__repr__", "__str__", "__eq__"})
_MISSING = object()


class Surroundings:
    """A snapshot of all that is reached from some roots by globals, closures, attributes and items.

    Only the globals and attributes that the code reached mentions are followed, so that unrelated
    state may change freely.
    """

    def __init__(self, roots: Iterable[object]) -> None:
        walk = _Walk(roots)
        self.tensors = walk.tensors
        self._measures = walk.measures
        self._measured = list(map(call, walk.measures))
        self._slots = walk.slots
        self._held = list(map(call, walk.slots))

    def unchanged(self) -> bool:
        if not self._slots and not self._measures:
            return True
        try:
            if self._measures and list(map(call, self._measures)) != self._measured:
                return False
            return all(map(is_, map(call, self._slots), self._held)) or all(
                map(_is_same, map(call, self._slots), self._held)
            )
        except (LookupError, ValueError):  # An item or a closure variable was deleted.
            return False


def _is_same(a: object, b: object) -> bool:
    return a is b or ((key := constant_key(a)) is not None and key == constant_key(b))


class _Walk:
    """Collects the slots, which must hold the same objects, and measures, which must stay equal."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.slots: list[Callable[[], object]] = []
        self.measures: list[Callable[[], object]] = []
        self.tensors: list[Tensor] = []
        self._queue = deque(roots)
        self._visited: dict[int, object] = {}
        self._attribute_names: set[str] = set()
        self._namespaces: list[tuple[Mapping[str, object], Callable[..., object], set[str]]] = []
        while self._queue:
            while self._queue:
                self._visit(self._queue.popleft())
            self._watch_named_attributes()

    def _watch(self, slot: Callable[[], object]) -> None:
        self.slots.append(slot)
        self._queue.append(slot())

    def _visit(self, value: Any) -> None:
        if id(value) in self._visited:
            return
        self._visited[id(value)] = value
        if isinstance(value, Tensor):
            self.tensors.append(value)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, MethodType):
            self._queue += (value.__func__, value.__self__)
        elif isinstance(value, partial):
            self._queue += (value.func, value.args, value.keywords)
        elif isinstance(value, property):
            self._queue.append(value.fget)
        elif isinstance(value, staticmethod | classmethod):
            self._queue.append(value.__func__)
        elif isinstance(value, ModuleType):
            if is_user_module(value.__name__):
                self._add_namespace(vars(value))
        elif isinstance(value, type):
            self._visit_class(value)
        elif hasattr(type(value), "__dlpack__"):  # Another library's array.
            self.measures.append(
                partial(_buffer_contents, value) if _is_buffer(value) else value.tolist
            )
        elif constant_key(value) is None:
            self._visit_contents(value)
            self._visit_attributes(value)

    def _visit_function(self, function: FunctionType) -> None:
        self._add_namespace(vars(function))
        if not is_user_module(function.__globals__.get("__name__", "")):
            return
        global_names, attribute_names = _names_in(function.__code__)
        self._attribute_names |= attribute_names
        for name in global_names & function.__globals__.keys():
            self._watch(partial(function.__globals__.get, name, _MISSING))
        for cell in function.__closure__ or ():
            if _is_filled(cell):
                self._watch(partial(getattr, cell, "cell_contents"))
        self._queue += (function.__defaults__, function.__kwdefaults__)

    def _visit_class(self, cls: type) -> None:
        if not is_user_module(cls.__module__):
            return
        self._add_namespace(vars(cls))
        self._queue += cls.__bases__
        self._queue += (
            method
            for name, method in vars(cls).items()
            if name.startswith("__") and callable(method) and name not in _IDLE_METHODS
        )

    def _visit_contents(self, value: Any) -> None:
        if isinstance(value, tuple):
            self._queue += value
        elif isinstance(value, list | deque):
            self.measures.append(partial(len, value))
            for index in range(len(value)):
                self._watch(partial(getitem, value, index))
        elif isinstance(value, dict):
            self.measures.append(partial(list, value))
            for key in value:
                self._watch(partial(value.get, key, _MISSING))
        elif isinstance(value, set):
            self.measures.append(partial(frozenset, value))
        elif _is_buffer(value):
            self.measures.append(partial(_buffer_contents, value))

    def _visit_attributes(self, value: object) -> None:
        cls = type(value)
        self._queue.append(cls)
        attributes = getattr(value, "__dict__", None)
        if isinstance(attributes, dict):
            # A new attribute of the instance may hide one of its class.
            self.measures.append(partial(len, attributes))
            self._add_namespace(attributes)
        members = dict.fromkeys(_slot_names(cls))
        self._namespaces.append((members, partial(getattr, value), set()))

    def _add_namespace(self, namespace: Mapping[str, object]) -> None:
        self._namespaces.append((namespace, namespace.get, set()))

    def _watch_named_attributes(self) -> None:
        reflective = not _REFLECTION.isdisjoint(self._attribute_names)
        for namespace, lookup, watched in self._namespaces:
            for name in namespace.keys() - watched:
                named = name in self._attribute_names or name == "__wrapped__"
                if named or (reflective and not str(name).startswith("__")):
                    watched.add(name)
                    self._watch(partial(lookup, name, _MISSING))


def _is_filled(cell: Any) -> bool:
    try:
        return hasattr(cell, "cell_contents")
    except ValueError:
        return False


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, ValueError):
        return False
    return True


def _buffer_contents(value: Any) -> tuple[object, ...]:
    with memoryview(value) as view:
        return view.format, view.shape, view.tobytes()


def _slot_names(cls: type) -> Iterator[str]:
    for base in cls.__mro__:
        if is_user_module(base.__module__):
            yield from (n for n, v in vars(base).items() if isinstance(v, MemberDescriptorType))


@lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The globals that some code reads, and every name that it could use as an attribute."""
    import dis  # Slow to import, and only a capture needs it.

    global_names = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    attribute_names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_globals, inner_attributes = _names_in(constant)
            global_names |= inner_globals
            attribute_names |= inner_attributes
    return frozenset(global_names), frozenset(attribute_names)
