"""PyTorch on lazytensor. Importing this adds the device "lt", as in `model.to("lt")`."""

import torch

from .. import wait as _wait
from . import _decompositions, _device_module, _distributed, _extension

__all__ = ["sync"]

_extension.load()
torch.utils.rename_privateuse1_backend("lt")
torch._register_device_module("lt", _device_module)
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
# Kernels stay registered for as long as their libraries live.
_libraries = [_decompositions.register(), _distributed.register()]


def sync(wait: bool = False) -> None:
    """Ends a step: starts computing every live tensor on the device, as one graph."""
    torch.ops.lazytensor.sync()
    if wait:
        _wait()
