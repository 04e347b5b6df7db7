"""`torch.lt`, which has to be two things. PyTorch looks for a device's functions in the attribute
of `torch` that has the device's name, and that one is already the comparison "less than"."""

import contextlib
import functools
import sys
from typing import Any

import torch

from .. import wait


def _generator() -> torch.Generator:
    return torch._C._accelerator_getDefaultGenerator(0)


class DeviceModule:
    """Calls, hashes and compares as the comparison does. There is one device, with index 0."""

    _initialized = True  # or checkpointing would not restore the generator

    def __init__(self) -> None:
        self._less = torch.lt
        functools.update_wrapper(self, torch.lt)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._less(*arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._less

    def __hash__(self) -> int:
        return hash(self._less)

    def __reduce__(self) -> str:
        return "lt"

    def is_available(self) -> bool:
        return True

    def is_initialized(self) -> bool:
        return True

    def _is_in_bad_fork(self) -> bool:
        return False

    def device_count(self) -> int:
        return 1

    def current_device(self) -> int:
        return 0

    def set_device(self, device: object) -> None:
        pass

    def device(self, device: object) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def current_stream(self, device: object = None) -> torch.Stream:
        return torch.accelerator.current_stream()

    def synchronize(self, device: object = None) -> None:
        torch.ops.lazytensor.sync()
        wait()

    def get_amp_supported_dtype(self) -> list[torch.dtype]:
        return [torch.float16, torch.bfloat16]

    def manual_seed_all(self, seed: int) -> None:
        _generator().manual_seed(seed)

    manual_seed = manual_seed_all

    def get_rng_state(self, device: object = None) -> torch.Tensor:
        return _generator().get_state()

    def set_rng_state(self, state: torch.Tensor, device: object = None) -> None:
        _generator().set_state(state)


def register() -> None:
    module: Any = DeviceModule()
    torch.utils.rename_privateuse1_backend("lt")
    torch.lt = sys.modules["torch.lt"] = module
    # PyTorch's helper for this would also replace the method Tensor.lt.
    for kind in torch.Tensor, torch.UntypedStorage, torch.TypedStorage:
        kind.is_lt = property(lambda self: self.device.type == "lt")
