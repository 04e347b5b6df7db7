"""PrivateUse1, the one dispatch key that PyTorch has for all devices outside its own tree."""

import sys
import types
from typing import Any

import torch

NAME = "lt"
_UNNAMED = "privateuseone"

# PyTorch imports the module of a device when it first makes a tensor there. This one stands in
# while the key has no name. It is no attribute of `torch`, where PyTorch looks for devices.
_stand_in: Any = types.ModuleType(f"torch.{_UNNAMED}")
_stand_in._lazy_init = lambda: None


def _is_claimed() -> bool:
    return sys.modules.get(_stand_in.__name__) is _stand_in


def claim() -> None:
    sys.modules[_stand_in.__name__] = _stand_in


def other_owner() -> str | None:
    """The name of the device that has the key, unless it is free or ours."""
    name: str = torch._C._get_privateuse1_backend_name()
    if _is_claimed():
        return None if name in (NAME, _UNNAMED) else name
    has_kernels = torch._C._dispatch_has_backend_fallback(
        torch._C.DispatchKey.PrivateUse1
    ) or torch._C._dispatch_has_kernel_for_dispatch_key("aten::empty.memory_format", "PrivateUse1")
    is_taken = name not in (NAME, _UNNAMED) or hasattr(torch, _UNNAMED) or has_kernels
    return name if is_taken else None
