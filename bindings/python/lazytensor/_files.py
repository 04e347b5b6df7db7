"""Files of weights: safetensors, sharded or not, and GGUF."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count
from typing import Any, TypeAlias

from ._arguments import HandleArray, integer, string
from ._convert import NotATensorError, handle_of
from ._device import DeviceLike, device_pointer
from ._library import Handle, c, c_with_errno, check, last_error, read_text
from ._quantized import Quantized
from ._tensor import Operand, Tensor, wrap

PathLike: TypeAlias = "str | os.PathLike[str]"

# Values of lt_entry_kind.
_QUANTIZED, _UNSUPPORTED, PROGRAM = 2, 3, 4

# Room for the metadata of most files, vocabulary included, so that it is written only once.
_METADATA_BYTES = 2 << 20


@contextmanager
def opened(path: PathLike) -> Iterator[int]:
    file = c_with_errno.lt_file_open(string(path))
    if not file:
        raise last_error()
    try:
        yield file
    finally:
        c.lt_file_close(file)


def _decode(text: bytes) -> str:
    """GGUF does not always hold to UTF-8. Other bytes are kept, as Python keeps them in paths."""
    return text.decode(errors="surrogateescape")


def _take(file: int, name: bytes, kind: int, device: int | None) -> Tensor | Quantized:
    if kind == _QUANTIZED:
        return Quantized._adopt(c.lt_file_quantized(file, name, device))
    return wrap(c.lt_file_tensor(file, name, device))


def entry_kinds(file: int) -> dict[bytes, int]:
    places = count()
    names = iter(lambda: c.lt_file_name_at(file, next(places)), None)
    return {name: c.lt_file_entry_kind(file, name) for name in names}


def load(path: PathLike, *, device: DeviceLike = None) -> dict[str, Tensor | Quantized]:
    """The entries of a safetensors or GGUF file, of an index of shards, or of a folder with one.

    On the CPU, tensors share the file's memory. Do not truncate the file, or write to it in place,
    while they are in use. It is safe to delete it, or to `save` over it.
    """
    pointer = device_pointer(device)
    with opened(path) as file:
        kinds = entry_kinds(file)
        if PROGRAM in kinds.values():
            raise ValueError(f"load: {str(path)!r} holds programs, which `load_program` reads")
        for name, kind in kinds.items():
            if kind == _UNSUPPORTED:  # This raises, before anything has been repacked.
                _take(file, name, kind, pointer)
        return {_decode(name): _take(file, name, kind, pointer) for name, kind in kinds.items()}


def metadata_of(file: int) -> dict[str, Any]:
    import json

    return dict(json.loads(read_text(c.lt_file_metadata, file, None, expected=_METADATA_BYTES)))


def load_metadata(path: PathLike) -> dict[str, Any]:
    """The metadata of what `load` takes, as strings, numbers, bools and lists."""
    with opened(path) as file:
        return metadata_of(file)


def texts(function: str, what: str, items: list[str]) -> ctypes.Array[ctypes.c_char_p]:
    """A C array of strings, with NULL after the last."""
    for text in items:
        if not isinstance(text, str):
            raise TypeError(f"{function}: {what} must be strings, not {type(text).__name__!r}")
        if "\0" in text:
            raise ValueError(f"{function}: embedded null character in {text!r}")
    return (ctypes.c_char_p * (len(items) + 1))(*(text.encode() for text in items))


def metadata_pairs(function: str, metadata: object, *more: str) -> ctypes.Array[ctypes.c_char_p]:
    if not isinstance(metadata, Mapping | None):
        kind = type(metadata).__name__
        raise TypeError(f"{function}: the metadata must be a dict, not {kind!r}")
    items = [*chain(*(metadata or {}).items()), *more]
    return texts(function, "the metadata's keys and values", items)


def _handle(name: str, value: object) -> Handle:
    if isinstance(value, Quantized):
        raise TypeError(f"save: {name!r} is quantised, which safetensors lacks: dequantize it")
    try:
        return handle_of(value)
    except NotATensorError as cause:
        raise TypeError(f"save: {name!r}: {cause}") from None


def save(
    path: PathLike,
    tensors: Mapping[str, Operand],
    metadata: Mapping[str, str] | None = None,
    *,
    shard_bytes: int | None = None,
) -> None:
    """Writes tensors by name as safetensors, atomically.

    With `shard_bytes`, the path is that of an index, such as "model.safetensors.index.json", and
    the tensors go beside it in shards of at most that size.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"save: expected a dict of tensors by name, not {type(tensors).__name__!r}")
    pairs = metadata_pairs("save", metadata)
    if shard_bytes is not None and integer(shard_bytes) < 1:
        raise ValueError(f"save: shard_bytes must be positive, not {shard_bytes}")
    names = texts("save", "names", list(tensors))
    handles = HandleArray([_handle(name, value) for name, value in tensors.items()])
    limit = integer(shard_bytes or 0)
    check(c_with_errno.lt_file_save(string(path), names, handles, len(tensors), pairs, limit))
