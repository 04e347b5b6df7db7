"""Tells the library which line of the user's code is running, when it has something to explain."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from ._library import c

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def is_user_module(name: str) -> bool:
    """Whether a module is neither ours, nor NumPy's, nor the standard library's."""
    package = name.partition(".")[0]
    if package in ("lazytensor", "numpy"):
        return False
    if package == "__main__" or package not in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is not None and not file.startswith(_STANDARD_LIBRARY)


class _ThreadState(threading.local):
    place = ""


_thread = _ThreadState()


@contextmanager
def standing_at(place: str) -> Iterator[None]:
    """For code that runs on behalf of a line which is not on the stack."""
    outer, _thread.place = _thread.place, place
    try:
        yield
    finally:
        _thread.place = outer


def _package_of(file: str) -> str:
    """Empty unless the file is installed."""
    return file.partition(f"-packages{os.sep}")[2].partition(os.sep)[0]


def describe(lines: Iterable[tuple[str, object]]) -> str:
    """The first line outside PyTorch, from the innermost. If that is in an installed package, also
    the first one that is not."""
    installed = ""
    for file, line in lines:
        package = _package_of(file)
        if not package and not file.startswith("<eval_with_key>"):
            return f"{installed}, from {file}:{line}" if installed else f"{file}:{line}"
        if package not in ("", "torch"):
            installed = installed or f"{file}:{line}"
    return installed


def _lines(frame: FrameType | None) -> Iterator[tuple[str, int]]:
    while frame:
        name = frame.f_globals.get("__name__", "")
        if is_user_module(name) and name.partition(".")[0] != "torch":
            yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def write_location(buffer: int, capacity: int, context: None) -> None:
    place = os.fsencode(_thread.place or describe(_lines(sys._getframe())))
    text = (place + b"\0")[-capacity:]
    ctypes.memmove(buffer, text, len(text))


def install() -> None:
    c.lt_location_set_callback(write_location, None)
    atexit.register(c.lt_location_set_callback, None, None)
