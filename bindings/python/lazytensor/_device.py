"""Devices."""

from __future__ import annotations

from itertools import count, takewhile
from typing import TypeAlias

from ._arguments import string
from ._library import c, check, last_error

# Values of lt_device_property.
_MEMORY_PROPERTIES = {"live": 1, "cached": 2, "peak": 3}


class Device:
    """A place where tensors live: `Device("cpu")`, `Device("gpu:1")`, or `Device()`, the default.

    Every `device=` parameter also takes the name alone.
    """

    __module__ = "lazytensor"
    __slots__ = ("_pointer",)

    def __init__(self, name: str | None = None) -> None:
        self._pointer: int = c.lt_device_get(None if name is None else string(name))
        if not self._pointer:
            raise last_error()

    @property
    def name(self) -> str:
        return str(c.lt_device_name(self._pointer), "utf-8")

    def memory(self) -> dict[str, int]:
        """The bytes that are "live" in tensors, "cached" for reuse, and the "peak" of the live."""
        return {
            name: c.lt_device_query(self._pointer, code)
            for name, code in _MEMORY_PROPERTIES.items()
        }

    def trim(self) -> None:
        """Waits for the device's work, and frees the memory that it keeps for reuse."""
        check(c.lt_device_trim(self._pointer))

    def __eq__(self, other: object) -> bool:
        return self._pointer == other._pointer if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return self._pointer

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __reduce__(self) -> tuple[type[Device], tuple[str]]:
        return Device, (self.name,)


DeviceLike: TypeAlias = Device | str | None


def device_at(pointer: int) -> Device:
    device = object.__new__(Device)
    device._pointer = pointer
    return device


def device_pointer(device: DeviceLike) -> int | None:
    if device is None:
        return None
    if isinstance(device, Device):
        return device._pointer
    if isinstance(device, str):
        return Device(device)._pointer
    raise TypeError(f"expected a Device or the name of one, not {device!r}")


def devices() -> tuple[Device, ...]:
    """The devices that can be used."""
    return tuple(map(device_at, takewhile(bool, map(c.lt_device_at, count()))))
