"""Watches what is reached from an object by its items, and by the attributes that are named."""

from __future__ import annotations

import gc
import operator
import sys
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import _lru_cache_wrapper, partial
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from .._location import is_user_module
from .._tensor import Tensor
from .._tree import constant_key, is_foreign_array, summary
from . import native
from .namespace import Namespace
from .surroundings import MISSING, Surroundings

# The attributes through which an object of these types hands on its work.
_DELEGATES: dict[Any, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    MethodWrapperType: ("__self__",),
    partial: ("func", "args", "keywords"),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
    super: ("__self__",),
    defaultdict: ("default_factory",),
    **dict.fromkeys(map(type, ({}.keys(), {}.values(), {}.items())), ("mapping",)),
}
_LONGEST_PATH = 100


def is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "lazytensor"


class ObjectWalk:
    """A path, such as `self.layers[0].gain`, says how an object was first reached."""

    def __init__(self, roots: Iterable[tuple[str, object]]) -> None:
        self.surroundings = Surroundings()
        self.unwatchable: str | None = None  # What the function does, as a predicate.
        self.tensors: list[Tensor] = []
        self.array_methods: set[CodeType] = set()
        self._queue = deque(roots)
        self._visited: dict[int, object] = {}
        self._names = {"__wrapped__"}
        self._reflects = False  # Whether every attribute counts as named.
        self._probes = False  # Whether it matters which exist.
        self._namespaces: list[Namespace] = []
        self._members: list[tuple[str, object, set[str]]] = []
        self._running: set[int] = set()  # The ids of code objects, as in the next two.
        self._accounted_for: set[int] = set()
        self._idle_functions: dict[int, list[tuple[str, FunctionType]]] = {}
        self._generators: dict[int, str] = {}  # By the ids of their frames.
        self._weakly_held: set[int] = set()
        self._streams: list[tuple[str, Callable[[Any], object], object, object]] = []
        self._opaque: list[tuple[str, type]] = []
        self._caches: list[tuple[str, object]] = []
        self.follow()

    def give_up(self, reason: str) -> None:
        self.unwatchable = self.unwatchable or reason

    def reach(self, path: str, value: object) -> None:
        self._queue.append((path, value))
        self.follow()

    def follow(self) -> None:
        """Goes on from all that is newly reached or named."""
        while True:
            while self._queue:
                path, value = self._queue.popleft()
                if id(value) not in self._visited and constant_key(value) is None:
                    self._visited[id(value)] = value
                    self._visit(path[-_LONGEST_PATH:], value)
            self._watch_named_attributes()
            if not self._queue:
                return

    def _watch(self, path: str, read: Callable[[Any, Any], object], a: object, b: object) -> None:
        value = read(a, b)
        self.surroundings.add_slot(path, read, a, b, value)
        self._queue.append((path, value))

    def _watch_named_attributes(self) -> None:
        probes = self._reflects or self._probes
        for namespace in self._namespaces:
            if probes:
                namespace.measure(self.surroundings)
            self._queue += namespace.watch(self.surroundings, self._names, self._reflects)
        for path, holder, names in self._members:
            for name in sorted(names if probes else names & self._names):
                names.remove(name)
                read = getattr if hasattr(holder, name) else _attribute_if_set
                self._watch(f"{path}.{name}", read, holder, name)

    def _visit(self, path: str, value: Any) -> None:
        cls = type(value)
        if issubclass(cls, Tensor):
            self.tensors.append(value)
        elif cls is FunctionType:
            self._visit_function(path, value)
        elif cls in weakref.ProxyTypes:
            self._visit_referent(path, _referent_of_proxy(value))
        elif issubclass(cls, ModuleType):
            self._visit_module(value)
        elif issubclass(cls, type):
            self._visit_class(value)
        elif value is sys.modules:
            self.give_up("uses sys.modules, which cannot be watched")
        else:
            self._visit_native_state(path, value, native.native_base(cls))
            self._visit_attributes(path, value)

    def _visit_function(self, path: str, function: FunctionType) -> None:
        code, namespace = function.__code__, Namespace(path, vars(function))
        self._namespaces.append(namespace)
        self._accounted_for.add(id(code))
        module = str(function.__globals__.get("__name__"))
        if not is_user_module(module):
            # A library's decorator: what it wraps, and what singledispatch chooses from.
            contents = (_cell_contents(cell, None) for cell in function.__closure__ or ())
            if is_ours(module):  # Its ops hold the library's own C functions.
                contents = (each for each in contents if type(each).__module__ != "ctypes")
            self._queue += ((path, content) for content in contents if callable(content))
            self._queue += namespace.watch(self.surroundings, {"registry"})
        elif id(code) in self._running:
            self._watch_function(path, function)
        else:
            self._idle_functions.setdefault(id(code), []).append((path, function))

    def _watch_function(self, path: str, function: FunctionType) -> None:
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            if getattr(function, part):
                self._watch(f"{path}.{part}", getattr, function, part)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._queue += cells

    def _visit_module(self, module: ModuleType) -> None:
        name = module.__name__
        if not is_ours(name):
            self._namespaces.append(Namespace(name, vars(module), is_users=is_user_module(name)))
            self._queue.append((name, type(module)))
            if is_user_module(name):
                self._queue.append((name, vars(module).get("__getattr__")))
        if name in ("random", "numpy.random") and not is_user_module(name):
            self._queue.append((f"the generator of {name}", _global_generator(module)))

    def _visit_class(self, cls: type) -> None:
        if not is_user_module(native.module_of(cls)):
            return
        path = cls.__name__
        inherited = {name for base in _users_classes(cls) for name in vars(base)}
        namespace = Namespace(path, vars(cls), inherited)
        self._namespaces.append(namespace)
        self._queue += ((path, other) for other in (type(cls), *cls.__bases__))
        operators = {
            name
            for base in _users_classes(cls)
            for name, value in vars(base).items()
            if is_operator(name, value)
        }
        self._queue += namespace.watch(self.surroundings, operators)
        self._queue += ((f"{path}.{name}", vars(cls).get(name)) for name in native.IDLE_METHODS)
        if cls.__bases__ != (object,):
            self.surroundings.add_slot(f"the bases of {path}", getattr, cls, "__mro__", cls.__mro__)

    def _visit_attributes(self, path: str, value: Any) -> None:
        cls = type(value)
        classes = _users_classes(cls)
        self._queue.append((path, cls))
        holder = weakref.proxy(value) if id(value) in self._weakly_held else value
        # A thread-local object has another __dict__ on each thread.
        has_dict = cls.__dictoffset__ or issubclass(cls, threading.local)
        if has_dict and isinstance(attributes := getattr(value, "__dict__", None), dict):
            self.surroundings.add_instance(path, holder)
            defaults = [name for base in classes for name, x in vars(base).items() if _is_data(x)]
            self._namespaces.append(Namespace(path, attributes, defaults, is_measured=True))
        elif classes and native.native_base(cls) is not cls:
            self._watch(f"the class of {path}", getattr, holder, "__class__")
        members = {
            name
            for base in classes
            for name, member in vars(base).items()
            if type(member) is MemberDescriptorType
        }
        if members:
            self._members.append((path, holder, members))

    def _visit_native_state(self, path: str, value: Any, base: type) -> None:
        for name in next((_DELEGATES[kind] for kind in base.__mro__ if kind in _DELEGATES), ()):
            part = getattr(value, name)
            self._queue.append((path, part))
            # The observer does not see a call from C.
            if type(part) is BuiltinFunctionType and not native.is_pure(part):
                self.give_up(f"calls {native.name_of(part)} through {path}")
        if issubclass(base, (tuple, list, deque, dict, set, frozenset)):
            self._visit_items(path, value)
        elif issubclass(base, BuiltinFunctionType):
            if not isinstance(value.__self__, ModuleType):
                self._queue.append((path, value.__self__))
        elif base is CellType:
            is_filled = _cell_contents(value, None) is not MISSING
            self._watch(path, getattr if is_filled else _cell_contents, value, "cell_contents")
        elif base is MappingProxyType:
            self._queue += ((path, mapping) for mapping in gc.get_referents(value))
        elif base is ContextVar:
            self._watch(path, ContextVar.get, value, MISSING)
        elif base is weakref.ref:
            self._visit_referent(path, weakref.ref.__call__(value))
        elif base is GeneratorType:
            self._generators[id(value.gi_frame)] = path
        elif base is _lru_cache_wrapper:
            self._caches.append((path, value))
            self._visit_cache(path, value)
        elif base in (operator.attrgetter, operator.methodcaller):
            self._reflects = True
        elif read := native.random_state_reader(base) or native.position_reader(base):
            self._streams.append((path, read, value, read(value)))
        elif native.is_buffer(value) and not callable(value):
            self._visit_array(path, value, native.buffer_contents)
        elif is_foreign_array(value) and hasattr(value, "tolist"):
            self._visit_array(path, value, _listed)
        elif not native.is_transparent(value, base):
            self._opaque.append((path, type(value)))

    def _visit_items(self, path: str, value: Any) -> None:
        if isinstance(value, (tuple, frozenset)):
            self._queue += ((f"{path}[{index}]", item) for index, item in enumerate(value))
        elif isinstance(value, (list, deque)):
            self.surroundings.add_measure(f"the length of {path}", len, value)
            for index in range(len(value)):
                self._watch(f"{path}[{index}]", operator.getitem, value, index)
        elif isinstance(value, dict):
            self.surroundings.add_measure(f"the keys of {path}", list, value)
            read = dict.get.__get__(value)
            for key in list(dict.keys(value)):
                self._watch(f"{path}[{summary(key)}]", read, key, MISSING)
                self._queue.append((f"a key of {path}", key))
        else:
            self.surroundings.add_measure(f"the members of {path}", frozenset, value)
            self._queue += ((f"a member of {path}", member) for member in value)

    def _visit_array(self, path: str, array: Any, contents: Callable[[Any], object]) -> None:
        self.surroundings.add_measure(f"the contents of {path}", contents, array)
        if is_foreign_array(array):
            self.surroundings.arrays.append(array)
            methods = (vars(base).items() for base in type(array).__mro__)
            self.array_methods.update(
                method.__code__
                for items in methods
                for name, method in items
                if type(method) is FunctionType and name.startswith("__")
            )
            if str(getattr(array, "dtype", "")) == "object":
                self._queue += ((f"an item of {path}", item) for item in array.flat)

    def _visit_referent(self, path: str, referent: object) -> None:
        """Watching it must not keep it alive."""
        if referent is not None:
            self._weakly_held.add(id(referent))
            self._watch(path, getattr, weakref.proxy(referent), "__class__")
            self._queue.append((f"{path}()", referent))

    def _visit_cache(self, path: str, cache: Any) -> Mapping[object, object]:
        """Reaches the results that an lru_cache holds, and returns its table."""
        parts = gc.get_referents(cache)
        place = max((i for i, part in enumerate(parts) if part is cache.__wrapped__), default=0)
        table = parts[place - 1]
        if not place or type(table) is not dict:
            self.give_up(f"uses {path}, whose cache cannot be watched")
            return {}
        self._queue += ((f"{path}()", result) for result in (*parts[: place - 1], *table.values()))
        return table


def is_operator(name: str, value: object) -> bool:
    return name.startswith("__") and callable(value) and name not in native.IDLE_METHODS


def _is_data(value: object) -> bool:
    return not hasattr(type(value), "__get__")


def _users_classes(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if is_user_module(native.module_of(base))]


def _global_generator(module: Any) -> object:
    return module.random.__self__ if module.__name__ == "random" else module.mtrand._rand


def _attribute_if_set(holder: object, name: str) -> object:
    return getattr(holder, name, MISSING)


def _cell_contents(cell: CellType, _: object) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _referent_of_proxy(proxy: Any) -> object:
    try:
        return proxy.__reduce_ex__.__self__
    except (ReferenceError, AttributeError):
        return None


def _listed(array: Any) -> object:
    return getattr(array, "dtype", None), array.tolist()
