"""Opens liblazytensor, binds its functions, and turns its errors into exceptions."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from typing import Any

from . import _op_signatures, _signatures

_PACKAGE_FOLDER = os.path.dirname(os.path.realpath(__file__))
MAX_RANK = 16
ERROR_MISMATCH = 13
_ERROR_FILE = 15


class Handle(ctypes.c_void_p):
    """One reference to an lt_tensor, released with this object."""

    __slots__ = ()


class Program(ctypes.c_void_p):
    """An lt_program, released with this object."""

    __slots__ = ()


class Pullback(ctypes.c_void_p):
    """An lt_pullback, released with this object."""

    __slots__ = ()


class QuantizedHandle(ctypes.c_void_p):
    """An lt_quantized, released with this object."""

    __slots__ = ()


class HandleOwner:
    """What the modules below Tensor know of it."""

    __slots__ = ("__weakref__", "_handle")
    _handle: Handle


class AxisError(ValueError, IndexError):
    """An axis is out of range."""

    __module__ = "lazytensor"


# By lt_status. The others are RuntimeError.
_EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    2: ValueError,
    3: TypeError,
    4: IndexError,
    5: AxisError,
    6: OverflowError,
    7: ValueError,
    8: MemoryError,
    12: NotImplementedError,
    14: FloatingPointError,
    16: ValueError,
}

# Other pointers are untyped, and other types are enums.
_C_TYPES: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "int64_t": ctypes.c_int64,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "const char *": ctypes.c_char_p,
}
_RESULT_TYPES: dict[str, Any] = {
    "lt_tensor *": Handle,
    "lt_program *": Program,
    "lt_pullback *": Pullback,
    "lt_quantized *": QuantizedHandle,
    "const int64_t *": ctypes.POINTER(ctypes.c_int64),
}


def library_path() -> str:
    """The library in LT_LIBRARY_DIR if that is set, else in the wheel, else in the checkout."""
    checkout = os.path.join(_PACKAGE_FOLDER, os.pardir, os.pardir, os.pardir)
    folders = [os.path.join(_PACKAGE_FOLDER, "lib"), os.path.join(checkout, "build/release/lib")]
    if override := os.environ.get("LT_LIBRARY_DIR"):
        folders = [override]
    paths = [os.path.abspath(os.path.join(folder, "liblazytensor.so.1")) for folder in folders]
    for path in paths:
        if os.path.exists(path):
            return path
    raise ImportError(
        f"there is no {' or '.join(paths)}: build the library, or set LT_LIBRARY_DIR to its folder"
    )


def _c_type(spelling: str) -> Any:
    return _C_TYPES.get(spelling, ctypes.c_void_p if spelling.endswith("*") else ctypes.c_int)


class _Functions:
    """The library's functions as attributes. Each is bound on first use, to keep import quick."""

    def __init__(self, use_errno: bool = False) -> None:
        try:
            self._library = ctypes.CDLL(library_path(), use_errno=use_errno)
        except OSError as cause:
            raise ImportError(f"cannot load the lazytensor library: {cause}") from None

    def __getattr__(self, name: str) -> Any:
        signature = _op_signatures.SIGNATURES.get(name) or _signatures.SIGNATURES.get(name)
        if signature is None:
            raise AttributeError(name)
        result, *parameters = signature
        function = self._library[name]
        function.restype = _RESULT_TYPES.get(result) or _c_type(result)
        # Handles need no conversion, and ctypes is quicker without one.
        if any(parameter != "lt_tensor *" for parameter in parameters):
            function.argtypes = [_c_type(parameter) for parameter in parameters]
        setattr(self, name, function)
        return function

    def unconverted(self, name: str) -> Any:
        """A quicker form of a function that returns a status. It takes only ctypes values."""
        return self._library[name]


c = _Functions()
c_with_errno = _Functions(use_errno=True)  # For the calls that can fail with LT_ERROR_FILE.


def python_api(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the interpreter's C API, with types that no other package can change."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


# A finalizer written in Python would swallow a Ctrl-C that arrived while it ran.
_as_method = python_api("PyInstanceMethod_New", ctypes.py_object, ctypes.py_object)
Handle.__del__ = _as_method(c.lt_release)  # type: ignore[attr-defined]
QuantizedHandle.__del__ = _as_method(c.lt_quantized_release)  # type: ignore[attr-defined]
Pullback.__del__ = _as_method(c.lt_pullback_release)  # type: ignore[attr-defined]
Program.__del__ = _as_method(c.lt_program_release)  # type: ignore[attr-defined]


def last_error() -> Exception:
    """The exception for this thread's last failure."""
    status, message = c.lt_last_status(), c.lt_last_error().decode(errors="replace")
    if status == _ERROR_FILE:
        return OSError(ctypes.get_errno(), message)
    return _EXCEPTIONS.get(status, RuntimeError)(message)


def check(status: int) -> None:
    if status:
        raise last_error()


def checked(handle: Handle) -> Handle:
    if not handle:
        raise last_error()
    return handle


def read_text(function: Callable[..., int], *arguments: object, expected: int = 4096) -> str:
    """Calls a function that writes text, with more room until the text fits."""
    length = ctypes.c_size_t(expected)
    while True:
        capacity = 2 * length.value  # A report may grow between two calls.
        buffer = ctypes.create_string_buffer(capacity)
        status = function(*arguments, buffer, capacity, ctypes.byref(length))
        if length.value < capacity:
            check(status)
            return buffer.value.decode(errors="surrogateescape")
