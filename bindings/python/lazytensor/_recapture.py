"""Says why a compiled function is captured again, for the explain mode."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import debug
from ._location import is_user_module
from ._tree import named_leaves, summary

_EXPLAINING_TOPICS = {"explain", "all", "debug"}


def is_explaining() -> bool:
    topics = debug.get_setting("LT_LOG").lower().replace(",", " ").split()
    return not _EXPLAINING_TOPICS.isdisjoint(topics)


def explain(function_name: str, reason: str) -> None:
    if not is_explaining():
        return
    frame: Any = sys._getframe()
    while frame and not is_user_module(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    place = f"; at {frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
    log = debug._log_callback or debug._print_log_line
    log("explain", f"recapture of {function_name} by lt.compile: {reason}{place}")


def named_arguments(function: object, args: Any, kwargs: Any) -> Iterator[tuple[str, object]]:
    """The leaves of a call's arguments, named after the function's parameters."""
    code = getattr(function, "__code__", None)
    names = code.co_varnames[: code.co_argcount] if type(code) is CodeType else ()
    names = names[hasattr(function, "__self__") :]
    for place, value in enumerate(args):
        yield from named_leaves(names[place] if place < len(names) else f"#{place}", value)
    for name, value in kwargs.items():
        yield from named_leaves(name, value)


def describe(arguments: list[tuple[str, object]]) -> dict[str, tuple[str, int]]:
    """The summary of each, and its id if that does not tell it from others."""
    summaries = ((name, summary(value), id(value)) for name, value in arguments)
    return {name: (text, number * text.startswith("<")) for name, text, number in summaries}


def difference(before: dict[str, tuple[str, int]], now: dict[str, tuple[str, int]]) -> str | None:
    for name in before | now:
        was, is_now = before.get(name, ("not given", 0)), now.get(name, ("not given", 0))
        if was[0] != is_now[0]:
            return f"argument {name} was {was[0]}, is now {is_now[0]}"
        if was != is_now and was[0] != "<method>":
            return f"argument {name} is now another object"
    return None
