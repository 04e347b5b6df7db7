"""The state that a function reads besides its arguments, and whether it has changed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._tree import constant_key, summary

MISSING = object()
# What reading gives when an item, a variable, an attribute or a weakly held object has gone.
_GONE = (LookupError, ValueError, AttributeError, ReferenceError)


class Surroundings:
    """Slots must hold the same objects as they did, and measures must stay equal.

    Instances must keep their class, their __dict__ and its size. A model has many, so they have a
    quicker loop of their own.
    """

    def __init__(self) -> None:
        self._slots: list[tuple[Callable[[Any, Any], object], object, object, object]] = []
        self._measures: list[tuple[Callable[[Any], object], object, object]] = []
        self._instances: list[tuple[object, type, dict[str, object], int]] = []
        self._instance_paths: list[str] = []
        self._slot_paths: list[str] = []
        self._measure_paths: list[str] = []
        self.arrays: list[object] = []  # Those of other libraries.

    def __len__(self) -> int:
        return len(self._slots) + len(self._measures) + len(self._instances)

    def add_slot(
        self, path: str, read: Callable[[Any, Any], object], a: object, b: object, held: object
    ) -> None:
        """`read(a, b)` must give `held`."""
        self._slots.append((read, a, b, held))
        self._slot_paths.append(path)

    def add_measure(self, path: str, measure: Callable[[Any], object], subject: object) -> None:
        self._measures.append((measure, subject, measure(subject)))
        self._measure_paths.append(path)

    def add_instance(self, path: str, instance: object) -> None:
        attributes = instance.__dict__
        self._instances.append((instance, instance.__class__, attributes, len(attributes)))
        self._instance_paths.append(path)

    def unchanged(self) -> bool:
        """Runs before every replay."""
        try:
            for x, cls, attributes, size in self._instances:
                if (
                    x.__class__ is not cls
                    or x.__dict__ is not attributes
                    or len(attributes) != size
                ):
                    return False
            for measure, subject, measured in self._measures:
                if measure(subject) != measured:
                    return False
            for read, a, b, held in self._slots:
                if read(a, b) is not held and not _is_same_constant(read(a, b), held):
                    return False
        except _GONE:
            return False
        return True

    def change(self) -> str | None:
        """The first change, in words."""
        path = ""
        try:
            for path, (read, a, b, held) in zip(self._slot_paths, self._slots, strict=True):
                if (now := read(a, b)) is not held and not _is_same_constant(now, held):
                    was, is_now = _shown(held), _shown(now)
                    if was == is_now:
                        return f"{path} is now another object"
                    return f"{path} was {was}, is now {is_now}"
            for path, (measure, subject, measured) in zip(
                self._measure_paths, self._measures, strict=True
            ):
                if measure(subject) != measured:
                    return f"{path} changed"
            for path, (x, cls, attributes, size) in zip(
                self._instance_paths, self._instances, strict=True
            ):
                if x.__class__ is not cls:
                    return f"the class of {path} changed"
                if x.__dict__ is not attributes or len(attributes) != size:
                    return f"the attributes of {path} changed"
        except _GONE:
            return f"{path} is gone"
        return None


def _is_same_constant(a: object, b: object) -> bool:
    return (key := constant_key(a)) is not None and key == constant_key(b)


def _shown(value: object) -> str:
    return "not set" if value is MISSING else summary(value)
