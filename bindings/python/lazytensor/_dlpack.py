"""Wraps DLPack's structs in capsules, and takes them out of other libraries' capsules."""

from __future__ import annotations

import ctypes
import gc
import sys
from collections import deque
from typing import Any

from ._library import Handle, c, last_error, python_api
from ._read import wait_for

# Values of DLDeviceType.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
HOST_DEVICE = (_CPU, 0)
_CUDA_DEFAULT_STREAM = 1

_VERSIONED, _LEGACY = b"dltensor_versioned", b"dltensor"
# A capsule keeps a pointer to its name, and may outlive this module: these are never freed.
_duplicate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("strdup", ctypes.CDLL(None)))
_FRESH_NAMES = {name: _duplicate(name) for name in (_VERSIONED, _LEGACY)}
_USED_NAMES = {name: _duplicate(b"used_" + name) for name in (_VERSIONED, _LEGACY)}
# Where DLManagedTensorVersioned and DLManagedTensor have their deleters.
_DELETER_OFFSETS = {_VERSIONED: 16, _LEGACY: 56}
_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_COPY_MODES = {None: 0, True: 1, False: 2}

_object, _pointer = ctypes.py_object, ctypes.c_void_p
_new_capsule = python_api("PyCapsule_New", _object, _pointer, _pointer, _pointer)
_is_capsule = python_api("PyCapsule_IsValid", ctypes.c_int, _object, _pointer)
_capsule_pointer = python_api("PyCapsule_GetPointer", _pointer, _object, _pointer)
_rename_capsule = python_api("PyCapsule_SetName", ctypes.c_int, _object, _pointer)

# A capsule's destructor may run while an exception is being raised, which Python code cannot. So
# ours have none. They wait here, and one that was dropped unused is deleted by the next sweep.
_offered: deque[tuple[object, bytes]] = deque()


def _sweep(*_: object) -> None:
    for _turn in range(len(_offered)):
        try:
            capsule, name = _offered.popleft()
        except IndexError:  # Another thread is sweeping too.
            return
        is_held = sys.getrefcount(capsule) > _references_of_a_local()
        if not _is_capsule(capsule, name):
            continue
        if is_held:
            _offered.append((capsule, name))
        else:
            managed = _capsule_pointer(capsule, name)
            _Deleter.from_address(managed + _DELETER_OFFSETS[name])(managed)


def _references_of_a_local() -> int:
    local = object()
    return sys.getrefcount(local)


def _failure() -> Exception:
    error = last_error()
    return BufferError(*error.args) if isinstance(error, NotImplementedError) else error


def dlpack_device(name: str) -> tuple[int, int]:
    """Where a tensor on this device is exported: in place on CUDA, and otherwise on the host."""
    kind, _, ordinal = name.partition(":")
    return (_CUDA, int(ordinal or 0)) if kind == "cuda" else HOST_DEVICE


def check_stream(stream: object, device: tuple[int, int]) -> None:
    """An export waits for the tensor, so every valid stream of the consumer finds it ready."""
    if device == HOST_DEVICE and stream is not None:
        raise ValueError("stream must be None for host memory")
    if stream is not None and not (isinstance(stream, int) and (stream > 0 or stream == -1)):
        raise ValueError(f"{stream!r} is not a CUDA stream")


def export_dlpack(handle: Handle, is_versioned: bool, copy: bool | None) -> object:
    if _sweep not in gc.callbacks:
        gc.callbacks.append(_sweep)
    _sweep()
    wait_for(handle)
    name = _VERSIONED if is_versioned else _LEGACY
    export = c.lt_to_dlpack if is_versioned else c.lt_to_dlpack_legacy
    managed = export(handle, _COPY_MODES[copy])
    if not managed:
        raise _failure()
    capsule = _new_capsule(managed, _FRESH_NAMES[name], None)
    _offered.append((capsule, name))
    return capsule


def _request_capsule(source: Any, copy: bool | None) -> object:
    options: dict[str, object] = {"max_version": (1, 0)}
    if copy is False:
        options["copy"] = False
    kind = source.__dlpack_device__()[0]
    stream = {"stream": _CUDA_DEFAULT_STREAM} if kind in (_CUDA, _CUDA_MANAGED) else {}
    if not stream and kind not in (_CPU, _CUDA_HOST):
        options["dl_device"] = HOST_DEVICE
    try:
        return source.__dlpack__(**stream, **options)
    except TypeError:  # A producer from before DLPack 1.0.
        return source.__dlpack__(**stream)


def import_dlpack(source: Any, device: int | None, copy: bool | None) -> Handle:
    capsule = _request_capsule(source, copy)
    name = _VERSIONED if _is_capsule(capsule, _VERSIONED) else _LEGACY
    managed = _capsule_pointer(capsule, name)
    take = c.lt_from_dlpack if name is _VERSIONED else c.lt_from_dlpack_legacy
    # Marked first, so that an interrupt can only leak the memory and never free it twice.
    _rename_capsule(capsule, _USED_NAMES[name])
    handle: Handle = take(managed, _COPY_MODES[copy], device)
    if not handle:
        error = _failure()
        _rename_capsule(capsule, _FRESH_NAMES[name])
        raise error
    return handle
