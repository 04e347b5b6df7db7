"""Keeps the settings that a captured program depends on where a replay can check them cheaply."""

from __future__ import annotations

import sys
from collections.abc import Callable
from operator import getitem
from typing import Any

from .._library import c, read_text

_CAPTURED = ("LT_DEVICE", "LT_WINOGRAD", "LT_BFLOAT16_DOTS", "LT_EAGER", "LT_CHECK_NAN")
_current = [""]


def _refresh() -> None:
    values = ((name, read_text(c.lt_setting_get, name.encode())) for name in _CAPTURED)
    text = " ".join(f"{name}={value}" for name, value in values if value) or "the defaults"
    _current[0] = sys.intern(text)


def _after_setting(status: int, *_: object) -> int:
    _refresh()
    return status


c.lt_setting_set.errcheck = _after_setting


def captured_settings() -> str:
    if not _current[0]:
        _refresh()
    return _current[0]


def captured_slot() -> tuple[Callable[[Any, Any], object], object, object, object]:
    """A function, its two arguments, and what it gives for as long as the settings stay."""
    _refresh()
    return getitem, _current, 0, _current[0]
