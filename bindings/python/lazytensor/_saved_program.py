"""Loads saved programs, and calls them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import Any

from . import _saved_trees
from ._convert import handles_of
from ._creation import asarray
from ._device import DeviceLike, device_at, device_pointer
from ._dtype import BY_CODE
from ._export import DEFAULT_NAME, VARIANT_MARK
from ._files import PROGRAM, PathLike, entry_kinds, metadata_of, opened
from ._foreign_arguments import ForeignArguments, was_written
from ._library import ERROR_MISMATCH, Program, c, c_with_errno, check, last_error
from ._record import adopt, pointer_array
from ._tensor import Tensor
from ._tree import map_leaves, summary

# Values of lt_load_flag.
_NATIVE_CODE, _UNCHECKED_WEIGHTS = 1, 2
_MISMATCH = object()


def _forms(describe: Callable[..., int], program: Program) -> list[str]:
    def form(index: int) -> str:
        shape, rank = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_size_t()
        code = describe(program, index, ctypes.byref(shape), ctypes.byref(rank))
        extents = ",".join(map(str, shape[: rank.value])) if code else ""
        return f"{BY_CODE[code].name} [{extents}]" if code else ""

    return list(takewhile(bool, map(form, count())))


def _plain_trees(arguments: int, results: int) -> dict[str, Any]:
    """For a program that was saved from C."""
    tensor = _saved_trees.TENSOR
    return {
        "arguments": ["tuple", [["tuple", [tensor] * arguments], ["dict", []]]],
        "results": tensor if results == 1 else ["tuple", [tensor] * results],
    }


def _call_text(args: Any, kwargs: Any) -> str:
    parts = [*map(str, args), *(f"{key}={value}" for key, value in kwargs.items())]
    return f"({', '.join(parts)})"


class _Variant:
    """One entry point, for one set of shapes."""

    def __init__(self, program: Program, trees: dict[str, Any] | None, device: int) -> None:
        self._program, self._device = program, device_at(device)
        self._forms = _forms(c.lt_program_argument, program)
        self._result_count = len(_forms(c.lt_program_result, program))
        self._trees = trees or _plain_trees(len(self._forms), self._result_count)
        self._is_written: dict[int, bool] = {}  # For each place where an array has been given.

    def signature(self) -> str:
        return _call_text(*_saved_trees.build(self._trees["arguments"], iter(self._forms)))

    def run(self, args: Any, kwargs: Any) -> Any:
        given: list[Any] = []
        if not _saved_trees.match(self._trees["arguments"], (args, kwargs), given):
            return _MISMATCH
        foreign = ForeignArguments("a saved program", self._device)
        tensors: list[Any] = list(map(foreign.copy_in, given))
        places = foreign.mutable_places(tensors)
        unknown = {i: asarray(tensors[i], copy=True) for i in places if i not in self._is_written}
        results = pointer_array(self._result_count)
        status = c.lt_program_run(self._program, *handles_of(tensors), results, len(results))
        if status == ERROR_MISMATCH:
            return _MISMATCH
        check(status)
        result = _saved_trees.build(self._trees["results"], iter(adopt(results)))
        self._is_written |= {i: was_written(tensors[i], copy) for i, copy in unknown.items()}
        if written := [tensors[i] for i in places if self._is_written[i]]:
            foreign.check_writable(written, ())
            foreign.copy_back(written)
        return result


def _argument_text(value: Any) -> str:
    if type(value) is Tensor:
        return f"{summary(value)} on {value.device.name}"
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"{str(value.dtype).rpartition('.')[2]} [{','.join(map(str, value.shape))}]"
    return summary(value)


class SavedProgram:
    """What `load_program` gives. A call runs the entry point "main", or the only one, and
    `program["name"]` is any other. Iterating gives the names. Many threads may call it at once,
    unless it writes to tensors of its own."""

    __module__ = "lazytensor"

    def __init__(self, entries: dict[str, list[_Variant]]) -> None:
        self._entries = entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> SavedProgram:
        if name not in self._entries:
            raise KeyError(f"there is no entry point {name!r}, only {list(self)}")
        return SavedProgram({name: self._entries[name]})

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        name = next(iter(self)) if len(self._entries) == 1 else DEFAULT_NAME
        if name not in self._entries:
            raise TypeError(f"choose one of the entry points {list(self)}, as program[name](...)")
        for variant in self._entries[name]:
            if (result := variant.run(args, kwargs)) is not _MISMATCH:
                return result
        saved = " or ".join(variant.signature() for variant in self._entries[name])
        given = _call_text(*map_leaves(_argument_text, (args, kwargs)))
        raise ValueError(f"the saved program {name!r} takes {saved}, not {given}")

    def __repr__(self) -> str:
        calls = (name + each.signature() for name in self for each in self._entries[name])
        return f"<SavedProgram {', '.join(calls)}>"


def load_program(
    path: PathLike,
    /,
    *,
    device: DeviceLike = None,
    native_code: bool = True,
    check_weights: bool = True,
) -> SavedProgram:
    """Loads what `export` saved, as a function of tensors or of other libraries' arrays.

    With `native_code`, the file's kernels run where they fit, so the file is trusted as a shared
    library would be. Without `check_weights`, loading reads none of them. As for `load`, do not
    truncate the file or write to it in place while the program is in use.
    """
    import json

    pointer = device_pointer(device) or c.lt_device_get(None)
    if not pointer:
        raise last_error()
    flags = _NATIVE_CODE * bool(native_code) + _UNCHECKED_WEIGHTS * (not check_weights)
    entries: dict[str, list[_Variant]] = {}
    with opened(path) as file:
        trees = json.loads(metadata_of(file).get(_saved_trees.METADATA_KEY, "{}"))
        for raw_name in (name for name, kind in entry_kinds(file).items() if kind == PROGRAM):
            program = c_with_errno.lt_file_program(file, raw_name, pointer, flags)
            if not program:
                raise last_error()
            name = raw_name.decode()
            variant = _Variant(program, trees.get(name), pointer)
            entries.setdefault(name.partition(VARIANT_MARK)[0], []).append(variant)
    if not entries:
        raise ValueError(f"load_program: {str(path)!r} holds no program; `load` reads its tensors")
    return SavedProgram(entries)
