"""Takes nested lists, tuples and dicts of tensors apart, and puts them together again."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator
from types import EllipsisType, MethodType, NoneType
from typing import Any

from ._convert import is_numpy_scalar
from ._device import Device
from ._dtype import DType
from ._tensor import Tensor

_EXACT_CONSTANTS = frozenset({NoneType, EllipsisType, bool, int, str, bytes, range, DType, Device})
_MAPPINGS = (dict, OrderedDict)
_LONGEST_SUMMARY = 60


def constant_key(value: Any) -> object:
    """What tells an immutable value from all others, even 1 from 1.0. None for any other value."""
    kind = type(value)
    if kind in _EXACT_CONSTANTS:
        return kind, value
    if kind is float:
        return value.hex()
    if kind is complex or is_numpy_scalar(value):
        return kind, repr(value)
    return None


def is_foreign_array(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") and type(value) is not Tensor


def summary(value: Any) -> str:
    """A few words for a value, found without running its code or reading a tensor."""
    if type(value) is Tensor:
        return f"{value.dtype.name} [{','.join(map(str, value.shape))}]"
    if constant_key(value) is None or (type(value) is int and value.bit_length() > 128):
        return f"<{type(value).__name__}>"
    text = repr(value[:_LONGEST_SUMMARY] if type(value) in (str, bytes) else value)
    return text if len(text) <= _LONGEST_SUMMARY else f"{text[:_LONGEST_SUMMARY]}..."


def _is_sequence(value: object) -> bool:
    kind = type(value)
    return kind is tuple or kind is list or (isinstance(value, tuple) and hasattr(kind, "_make"))


def flatten(tree: Any, structure: list[object], tensors: list[Tensor], others: list[Any]) -> None:
    """Appends a comparable description of a container, its tensors, and its other objects."""
    structure += type(tree), len(tree)
    items = tree
    if type(tree) in _MAPPINGS:
        structure += [key if type(key) is str else constant_key(key) or key for key in tree]
        items = tree.values()
    for item in items:
        kind = type(item)
        if kind is Tensor:
            structure.append(Tensor)
            tensors.append(item)
        elif kind is tuple or kind is list or kind in _MAPPINGS:
            flatten(item, structure, tensors, others)
        elif (key := constant_key(item)) is not None:
            structure.append(key)
        elif _is_sequence(item):
            flatten(item, structure, tensors, others)
        else:
            # Each look-up of a method makes a new object, equal to the others.
            structure.append(item if kind is MethodType else id(item))
            others.append(item)


def named_leaves(path: str, tree: Any) -> Iterator[tuple[str, object]]:
    """Each leaf, with the subscripts that lead to it."""
    if type(tree) in _MAPPINGS or _is_sequence(tree):
        for key, item in tree.items() if type(tree) in _MAPPINGS else enumerate(tree):
            yield from named_leaves(f"{path}[{summary(key)}]", item)
    else:
        yield path, tree


def map_leaves(function: Callable[[Any], object], tree: Any) -> Any:
    """A tree of new containers, with the function's result for each leaf."""
    kind = type(tree)
    if kind in _MAPPINGS:
        return kind(zip(tree, [map_leaves(function, item) for item in tree.values()], strict=True))
    if _is_sequence(tree):
        return getattr(kind, "_make", kind)([map_leaves(function, item) for item in tree])
    return function(tree)


def builder(tree: Any) -> Callable[[Iterator[Tensor]], Any]:
    """A function that makes trees like this one, with the tensors that it is given."""
    kind = type(tree)
    if kind is Tensor:
        return next
    if kind in _MAPPINGS:
        keys, build_values = list(tree), builder(list(tree.values()))
        return lambda tensors: kind(zip(keys, build_values(tensors), strict=True))
    if not _is_sequence(tree):
        return lambda tensors: tree
    make, parts = getattr(kind, "_make", kind), list(map(builder, tree))
    return lambda tensors: make([part(tensors) for part in parts])


def tensors_in(tree: tuple[object, ...], skipped: type | tuple[()] = ()) -> list[Tensor]:
    """The tensors of a tree that holds nothing else but constants, and objects to be skipped."""
    tensors: list[Tensor] = []
    others: list[object] = []
    flatten(tree, [], tensors, others)
    for other in others:
        if not isinstance(other, skipped):
            raise TypeError(
                f"expected tensors in lists, tuples and dicts, not {type(other).__name__!r}"
            )
    return tensors
