"""PyTorch on lazytensor: the device in `model.to("lt")`, and the back end in
`torch.compile(model, backend="lazytensor")`. Importing this module adds both."""

from importlib.metadata import entry_points

import torch

from .. import wait as _wait
from .._pytorch import backend
from .._pytorch import dispatch_key as _dispatch_key
from .._pytorch import load_kernels as _load_kernels
from . import _autocast, _device_module, _distributed, _hugging_face, _recurrent, _steps

__all__ = ["backend", "sync"]

if _owner := _dispatch_key.other_owner():
    raise ImportError(
        f'cannot add the device "lt": PyTorch allows one out-of-tree device, and has "{_owner}"'
    )

_load_kernels()
_hugging_face.register()
_device_module.register()
_steps.register()
# Kernels stay registered for as long as their libraries live.
_libraries = [_recurrent.register(), _distributed.register(), *_autocast.register()]


def sync(wait: bool = False) -> None:
    """Ends a step: starts computing every live tensor on the device, as one graph."""
    torch.ops.lazytensor.sync()
    if wait:
        _wait()


if not entry_points(group="torch_dynamo_backends", name="lazytensor"):
    torch._dynamo.register_backend(backend, "lazytensor")
