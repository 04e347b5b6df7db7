"""The attributes of one object, class, function or module, of which only some are watched."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from types import MappingProxyType, ModuleType
from typing import Any

from .surroundings import MISSING, Surroundings

# The interpreter adds these to a class on first use.
_CACHES = frozenset({"__slotnames__", "__annotations__"})


def _size_of_class(attributes: Mapping[str, object]) -> int:
    return len(attributes) - sum(name in attributes for name in _CACHES)


class Namespace:
    """`inherited` names are not in the mapping, and would hide another's if they came to be."""

    def __init__(
        self,
        path: str,
        mapping: Mapping[Any, object],
        inherited: Collection[str] = (),
        *,
        is_users: bool = True,
        is_measured: bool = False,
    ) -> None:
        self._path = path
        self._mapping = mapping
        self._is_users = is_users
        self._first_names = {*mapping, *inherited}
        self._watched = set(_CACHES)
        self._is_measured = is_measured

    def measure(self, surroundings: Surroundings) -> None:
        """Notices when any attribute is added."""
        if self._is_users and not self._is_measured:
            self._is_measured = True
            size = _size_of_class if type(self._mapping) is MappingProxyType else len
            surroundings.add_measure(f"the attributes of {self._path}", size, self._mapping)

    def watch(
        self, surroundings: Surroundings, names: Set[str], everything: bool = False
    ) -> list[tuple[str, object]]:
        """Adds slots for the attributes that are newly named, and returns what they hold."""
        candidates = (self._mapping.keys() | self._first_names) - self._watched
        wanted = candidates & names
        if everything and self._is_users:
            wanted |= {name for name in candidates if not str(name).startswith("__")}
        self._watched |= wanted
        found = []
        for name in sorted(wanted, key=str):
            path, value = f"{self._path}.{name}", self._mapping.get(name, MISSING)
            # The function itself has added it, unless an import did.
            if self._is_users and name not in self._first_names and type(value) is not ModuleType:
                value = MISSING
            surroundings.add_slot(path, self._mapping.get, name, MISSING, value)
            found.append((path, value))
        return found
