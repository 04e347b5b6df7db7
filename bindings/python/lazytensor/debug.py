"""Settings, and ways to see what the library does and why."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from ._arguments import choice, string
from ._convert import handles_of
from ._library import Handle, c, check, read_text
from ._tensor import wrap
from ._tree import map_leaves, tensors_in

__all__ = [
    "cache_report",
    "chrome_trace",
    "clear_cache",
    "device_report",
    "explain",
    "get_setting",
    "graph",
    "kernel_report",
    "label",
    "set_log_callback",
    "set_setting",
    "settings",
]

_Value: TypeAlias = str | int | os.PathLike[str] | None
_LogCallback: TypeAlias = Callable[[str, str], object]

# Values of lt_report_kind.
_KERNELS, _TRACE, _DEVICES, _CACHE = range(3, 7)

_log_callback: _LogCallback | None = None


def get_setting(name: str) -> str:
    """The value of a setting such as "LT_DEVICE". It is empty at its default."""
    return read_text(c.lt_setting_get, string(name))


def set_setting(name: str, value: _Value) -> None:
    """Overrides an LT_ environment variable for the whole process. None gives its default."""
    text = f"{value:d}" if isinstance(value, int) else value
    check(c.lt_setting_set(string(name), None if text is None else string(text)))


@contextmanager
def settings(**values: _Value) -> Iterator[None]:
    """Overrides settings within a `with` block: `settings(LT_EAGER=True, LT_CHECK_NAN=True)`."""
    previous = {name: get_setting(name) for name in values}
    try:
        for name, value in values.items():
            set_setting(name, value)
        yield
    finally:
        for name, value in previous.items():
            set_setting(name, value)


def _print_log_line(topic: str, message: str) -> None:
    print(f"lazytensor {topic}: {message}", file=sys.stderr)


def _forward_log_line(topic: bytes, message: bytes, context: None) -> None:
    (_log_callback or _print_log_line)(os.fsdecode(topic), os.fsdecode(message))


# One C callback serves for good, as another thread may be inside it when the Python one changes.
_c_log_callback = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)(
    _forward_log_line
)


def set_log_callback(callback: _LogCallback | None) -> None:
    """Sends the lines of the topics in LT_LOG to `callback(topic, message)`, or None to stderr.

    It may run on any thread, and must not use lazytensor.
    """
    global _log_callback
    _log_callback = callback
    c.lt_log_set_callback(None if callback is None else _c_log_callback, None)
    atexit.unregister(set_log_callback)
    if callback is not None:
        atexit.register(set_log_callback, None)


@contextmanager
def explain() -> Iterator[list[str]]:
    """Collects a line for each compile, new plan, forced sync, fallback and recapture in a block.

    Each says why it happened, and at which file and line. LT_LOG=explain prints the same lines.
    """
    lines: list[str] = []
    outer = _log_callback

    def collect(topic: str, message: str) -> None:
        if topic == "explain":
            lines.append(message)
        else:
            (outer or _print_log_line)(topic, message)

    set_log_callback(collect)
    try:
        with settings(LT_LOG=f"{get_setting('LT_LOG')},explain".lstrip(",")):
            yield lines
    finally:
        set_log_callback(outer)


@contextmanager
def label(text: str) -> Iterator[None]:
    """Names this thread's work within a `with` block, for the lines of `explain`."""
    check(c.lt_label_push(string(text)))
    try:
        yield
    finally:
        check(c.lt_label_pop())


def _from_pytorch(value: object) -> object:
    """The library's tensor behind one on PyTorch's "lt" device. Anything else stays as it is."""
    torch = sys.modules.get("torch")
    if not torch or not isinstance(value, torch.Tensor):
        return value
    if value.device.type != "lt":
        raise TypeError(f"a PyTorch tensor on {value.device} has no graph; only those on lt do")
    return wrap(Handle(torch.ops.lazytensor.handle_of(value.detach())))


def graph(*tensors: object, format: Literal["text", "dot"] = "text") -> str:
    """The graph that `eval` of these tensors would run, with its fused kernels marked.

    They may be PyTorch's, on the "lt" device.
    """
    tensors = map_leaves(_from_pytorch, tensors)
    code = choice("format", format, ("text", "dot"))
    return read_text(c.lt_graph_describe, *handles_of(tensors_in(tensors)), code)


def kernel_report() -> str:
    """The time of each kernel that ran while LT_PROFILE was set, and the ops inside it."""
    return read_text(c.lt_report, _KERNELS)


def chrome_trace() -> str:
    """The compiles, transfers and kernels while LT_PROFILE was set, as a Chrome trace in JSON."""
    return read_text(c.lt_report, _TRACE)


def device_report() -> str:
    """Each device, and why any driver was passed over."""
    return read_text(c.lt_report, _DEVICES)


def cache_report() -> str:
    """The disk cache's folder and size, or why it is not used."""
    return read_text(c.lt_report, _CACHE)


def clear_cache() -> None:
    """Deletes the compiled kernels in the disk cache."""
    check(c.lt_cache_clear())
