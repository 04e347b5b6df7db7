"""Tells the library which line of the user's code is running, when it has something to explain."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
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


def _user_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not is_user_module(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return frame


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _write_location(buffer: int, capacity: int, context: None) -> None:
    frame = _user_frame(sys._getframe())
    place = os.fsencode(f"{frame.f_code.co_filename}:{frame.f_lineno}") if frame else b""
    text = (place + b"\0")[-capacity:]
    ctypes.memmove(buffer, text, len(text))


def install() -> None:
    c.lt_location_set_callback(_write_location, None)
    atexit.register(c.lt_location_set_callback, None, None)
