"""What is known of the types and functions that are implemented in C. The rest are not trusted."""

from __future__ import annotations

import io
import operator
import sys
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    MethodDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

_HEAP_TYPE = 1 << 9

# Their functions depend only on their arguments, and their objects hide no state that can change.
# The exceptions are named below, or have their own case in the walk.
_PURE_PACKAGES = frozenset(
    """abc array binascii bisect blake2 builtins cmath codecs collections contextvars datetime
    decimal functools hashlib heapq itertools json math numpy operator random re sre statistics
    string struct thread types typing unicodedata warnings weakref zlib""".split()  # noqa: SIM905
)
_IMPURE_NAMES = frozenset(
    """__import__ copy_context fromfile get_ident get_native_id getcontext input localcontext now
    run start_joinable_thread start_new_thread today utcnow""".split()  # noqa: SIM905
)
_STATEFUL_TYPES = frozenset({"Context", "PyCapsule", "frame", "coroutine", "async_generator"})
_PURE_NAMES = {
    "gc": {"collect"},
    "io": {"fileno", "flush", "isatty", "text_encoding", "write", "writelines"},
    "posix": {"_path_normpath", "_path_splitroot_ex", "fspath"},
    "sys": {"_getframe", "_getframemodulename", "exc_info", "exception", "getsizeof", "intern"},
    "time": {"sleep"},
}
# Special methods run without being named, but these do not yield an object's state to tensor code.
IDLE_METHODS = frozenset(
    f"__{name}__"
    for name in """class class_getitem del delattr enter eq exit ge getattribute getstate gt hash
    init init_subclass le lt ne new post_init reduce reduce_ex repr setattr setstate sizeof
    str""".split()  # noqa: SIM905
)


def module_of(cls: type) -> str:
    """A metaclass may have anything there."""
    return str(getattr(cls, "__module__", ""))


def _package(module: object) -> str:
    return str(module).partition(".")[0].lstrip("_")


def _package_of_type(base: type) -> str | None:
    """A type of an extension that names no module seems to be one of the builtins."""
    is_nameless = module_of(base) == "builtins" and base.__flags__ & _HEAP_TYPE
    return None if is_nameless or base.__name__ in _STATEFUL_TYPES else _package(module_of(base))


def _is_native(cls: type) -> bool:
    if not cls.__flags__ & _HEAP_TYPE:
        return True
    return module_of(cls) != "typing" and any(
        (type(value) in (WrapperDescriptorType, MethodDescriptorType) and value.__objclass__ is cls)
        or (type(value) is BuiltinFunctionType and value.__self__ is cls)
        for value in vars(cls).values()
    )


def native_base(cls: type) -> type:
    """The nearest base that is implemented in C."""
    return next(filter(_is_native, cls.__mro__))


def is_transparent(value: object, base: type) -> bool:
    """Whether an object with this native base has no state but its attributes."""
    if isinstance(value, io.IOBase):
        return value is sys.stdout or value is sys.stderr or value.closed or not value.readable()
    if callable(value) and _package(getattr(value, "__module__", None)) == "numpy":
        return True
    return _package_of_type(base) in _PURE_PACKAGES and not hasattr(base, "__next__")


def is_pure(function: Any) -> bool:
    """Whether a builtin depends on nothing but its arguments and the object that it is bound to."""
    owner, name = function.__self__, function.__name__
    package: str | None
    if function.__module__ or owner is None:
        package = _package(function.__module__ or "builtins")
    elif isinstance(owner, ModuleType):
        package = _package(owner.__name__)
    elif hasattr(type(owner), "__dlpack__"):
        return not name.endswith("_") or name.startswith("__")  # PyTorch's draws end with one.
    elif isinstance(owner, type) and hasattr(type, name):
        return True
    else:
        package = _package_of_type(native_base(owner if isinstance(owner, type) else type(owner)))
    if package in _PURE_PACKAGES:
        return name not in _IMPURE_NAMES
    return name in _PURE_NAMES.get(package or "", ())


def name_of(function: Any) -> str:
    module = function.__module__
    return f"{module}.{function.__name__}" if module else str(function.__qualname__)


def random_state_reader(base: type) -> Callable[[Any], object] | None:
    """For Python's and NumPy's generators of random numbers."""
    if module_of(base) == "_random":
        return base.getstate  # type: ignore[attr-defined, no-any-return]
    if module_of(base).startswith("numpy.random"):
        import pickle

        return pickle.dumps
    return None


def position_reader(base: type) -> Callable[[Any], object] | None:
    """For the iterators that tell how far they have come."""
    if (module_of(base), base.__name__) == ("itertools", "count"):
        return repr
    is_sized = module_of(base) in ("builtins", "collections") and hasattr(base, "__length_hint__")
    return operator.length_hint if is_sized else None


def is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, ValueError, BufferError):
        return False
    return True


def buffer_contents(value: Any) -> tuple[object, ...]:
    with memoryview(value) as view:
        return view.format, view.shape, view.tobytes()
