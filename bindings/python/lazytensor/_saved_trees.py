"""The nesting of a saved program's arguments and results, as JSON in its file's metadata.

A description is "tensor", or a pair of a kind and its contents: ["tuple", [...]], ["list", [...]],
["dict", [[key, ...], ...]] or ["constant", value].
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any

from ._tensor import Tensor
from ._tree import is_foreign_array

METADATA_KEY = "python.trees"
TENSOR = "tensor"
_CONSTANTS = (NoneType, bool, int, float, str)


def _is_tensor(value: object) -> bool:
    return type(value) is Tensor or is_foreign_array(value)


def describe(tree: Any, tensors: list[Any]) -> Any:
    """Appends the tree's tensors and arrays. Any mapping counts as a dict."""
    if _is_tensor(tree):
        tensors.append(tree)
        return TENSOR
    if type(tree) in _CONSTANTS:
        return ["constant", tree]
    if isinstance(tree, tuple | list):
        kind = "tuple" if isinstance(tree, tuple) else "list"
        return [kind, [describe(item, tensors) for item in tree]]
    if isinstance(tree, Mapping) and all(type(key) in _CONSTANTS for key in tree):
        return ["dict", [[key, describe(item, tensors)] for key, item in tree.items()]]
    raise TypeError(
        "export: arguments and results are tensors, numbers, strings and None, in lists, tuples "
        f"and dicts, not {type(tree).__name__!r}"
    )


def match(description: Any, tree: Any, tensors: list[Any]) -> bool:
    """Whether the tree is like the one described. It appends the tensors in that one's order."""
    if description == TENSOR:
        tensors.append(tree)
        return _is_tensor(tree)
    kind, contents = description
    if kind == "constant":
        return type(tree) is type(contents) and repr(tree) == repr(contents)
    if not isinstance(tree, Mapping if kind == "dict" else tuple | list):
        return False
    if len(tree) != len(contents):
        return False
    pairs = contents if kind == "dict" else enumerate(contents)
    return all(
        (kind != "dict" or key in tree) and match(part, tree[key], tensors) for key, part in pairs
    )


def build(description: Any, leaves: Iterator[Any]) -> Any:
    if description == TENSOR:
        return next(leaves)
    kind, contents = description
    if kind == "constant":
        return contents
    if kind == "dict":
        return {key: build(part, leaves) for key, part in contents}
    items = [build(part, leaves) for part in contents]
    return tuple(items) if kind == "tuple" else items
