"""Captures functions, and saves them as programs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _saved_trees
from ._arguments import string
from ._convert import handles_of
from ._creation import asarray
from ._files import PathLike, metadata_pairs, texts
from ._library import Program, c, c_with_errno, check, last_error
from ._record import adopt, pointer_array
from ._stream import CapturedStream, capturing
from ._tensor import Tensor
from ._tree import is_foreign_array, map_leaves

DEFAULT_NAME = "main"
VARIANT_MARK = "#"


class Call(NamedTuple):
    function: Callable[..., object]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def _own_copy(value: Any) -> Any:
    """A saved program's arguments are contiguous, and share no storage."""
    if type(value) is not Tensor and not is_foreign_array(value):
        return value
    return asarray(value.detach() if hasattr(value, "detach") else value, copy=True)


def _capture(call: Call) -> tuple[Program, dict[str, Any]]:
    examples = map_leaves(_own_copy, (call.args, call.kwargs))
    tensors: list[Tensor] = []
    results: list[Tensor] = []
    trees = {"arguments": _saved_trees.describe(examples, tensors)}
    pointers = pointer_array(len(tensors))
    check(c.lt_capture_begin(*handles_of(tensors), pointers))
    capturing.stream = CapturedStream()
    try:
        stand_ins = dict(zip(map(id, tensors), adopt(pointers), strict=True))
        args, kwargs = map_leaves(lambda leaf: stand_ins.get(id(leaf), leaf), examples)
        trees["results"] = _saved_trees.describe(call.function(*args, **kwargs), results)
        results = list(map(asarray, results))
        program: Program = c.lt_capture_end(*handles_of(results))
        if not program:
            raise last_error()
    finally:
        capturing.stream = None
        c.lt_capture_cancel()
    return program, trees


class _Calls:
    """Makes calls of what `export` is given. PyTorch modules share the weights that they share."""

    def __init__(self) -> None:
        self._weights: dict[object, Any] = {}

    def make(self, function: Any, examples: Sequence[Any]) -> Call:
        torch = sys.modules.get("torch")
        if torch and isinstance(function, torch.nn.Module | torch.export.ExportedProgram):
            from ._pytorch.export import as_function

            return Call(*as_function(function, tuple(examples), self._weights))
        if not callable(function):
            raise TypeError(f"export: expected a function, not {type(function).__name__!r}")
        return Call(function, tuple(examples), {})


def _variants(name: object, given: object) -> list[tuple[Any, ...]]:
    variants: list[Any] = given if isinstance(given, list) else [given]
    if not isinstance(name, str) or not name or VARIANT_MARK in name:
        raise ValueError(f"export: a name is a string with no {VARIANT_MARK!r}, not {name!r}")
    if not variants or not all(isinstance(each, tuple) and each for each in variants):
        raise TypeError(f"export: {name!r} needs a tuple (function, *examples), or a list of them")
    return variants


def export(
    path: PathLike,
    function: Any,
    /,
    *examples: object,
    more_examples: Iterable[tuple[object, ...]] = (),
    kernels: str = "native",
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves a function, with the tensors that it uses, for `load_program` or for C.

    The function is captured on the examples, as by `compile`, and serves their shapes and dtypes.
    Each tuple of `more_examples` adds other shapes. It may also be a PyTorch module, which goes
    through `torch.export`, or an `ExportedProgram`, which needs no examples.

    For several entry points, which share their weights, pass a dict in place of the function:
    `{"encode": (f, x), "decode": [(g, short), (g, long)]}`.

    `kernels` says which CPUs then need no compiler: "native", "all", "none", or some of "sse",
    "avx2" and "avx512", with commas.
    """
    import json

    more = list(more_examples)
    if not all(isinstance(each, tuple) for each in more):
        raise TypeError("export: more_examples needs a tuple of arguments for each call")
    if not isinstance(function, Mapping):
        function = {DEFAULT_NAME: [(function, *each) for each in (examples, *more)]}
    elif examples or more:
        raise TypeError("export: with a dict, each entry point has its own examples")
    calls, programs, trees = _Calls(), {}, {}
    for entry, given in function.items():
        for number, (callee, *arguments) in enumerate(_variants(entry, given), 1):
            name = entry if number == 1 else f"{entry}{VARIANT_MARK}{number}"
            programs[name], trees[name] = _capture(calls.make(callee, arguments))
    pairs = metadata_pairs("export", metadata, _saved_trees.METADATA_KEY, json.dumps(trees))
    handles = (Program * len(programs))(*programs.values())
    names = texts("export", "names", list(programs))
    check(
        c_with_errno.lt_program_save(
            string(path), names, handles, len(handles), pairs, string(kernels)
        )
    )
