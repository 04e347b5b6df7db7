"""`torch.lt`, which has to be two things. PyTorch looks for a device's functions in the attribute
of `torch` that has the device's name, and that one is already the comparison "less than"."""

import contextlib
import functools
import sys
from typing import Any

import torch

from .. import random, wait
from .._pytorch.dispatch_key import NAME


def _use_as_default(generator: torch.Generator) -> None:
    """The default generator is the library's stream, and not every PyTorch hands it to Python."""
    random.set_state((generator.initial_seed(), generator.get_offset()))


class DeviceModule:
    """Calls, hashes and compares as the comparison does. There is one device, with index 0."""

    _initialized = True  # or checkpointing would not restore the generator

    # The names are those of torch.cuda, as code that serves any device expects.
    Event = torch.Event
    Stream = torch.Stream
    empty_cache = staticmethod(torch.accelerator.empty_cache)
    max_memory_allocated = staticmethod(torch.accelerator.max_memory_allocated)
    max_memory_reserved = staticmethod(torch.accelerator.max_memory_reserved)
    mem_get_info = staticmethod(torch.accelerator.get_memory_info)
    memory_allocated = staticmethod(torch.accelerator.memory_allocated)
    memory_reserved = staticmethod(torch.accelerator.memory_reserved)
    memory_stats = staticmethod(torch.accelerator.memory_stats)
    reset_peak_memory_stats = staticmethod(torch.accelerator.reset_peak_memory_stats)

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

    def _lazy_init(self) -> None:
        pass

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

    default_stream = current_stream

    def set_stream(self, stream: torch.Stream | None) -> None:
        pass

    def stream(self, stream: torch.Stream | None) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def synchronize(self, device: object = None) -> None:
        torch.ops.lazytensor.sync()
        wait()  # Unlike the next, this can be interrupted.
        torch.accelerator.synchronize()

    def recover(self, *tensors: torch.Tensor) -> None:
        """Makes these tensors usable again after an index out of range: see lazytensor.recover."""
        for tensor in tensors:
            if tensor.device.type == NAME:
                torch.ops.lazytensor.recover(tensor)

    def get_amp_supported_dtype(self) -> list[torch.dtype]:
        return [torch.float16, torch.bfloat16]

    def is_bf16_supported(self) -> bool:
        return True

    def manual_seed_all(self, seed: int) -> None:
        _use_as_default(torch.Generator(NAME).manual_seed(seed))

    manual_seed = manual_seed_all

    def initial_seed(self) -> int:
        return random.get_state()[0]

    def get_rng_state(self, device: object = None) -> torch.Tensor:
        generator = torch.Generator(NAME)
        seed, draws = random.get_state()
        return generator.manual_seed(seed).set_offset(draws).get_state()

    def set_rng_state(self, state: torch.Tensor, device: object = None) -> None:
        _use_as_default(torch.Generator(NAME).set_state(state))


def register() -> None:
    module: Any = DeviceModule()
    torch.ops.lazytensor.announce_device()
    torch.utils.rename_privateuse1_backend(NAME)
    torch.lt = sys.modules["torch.lt"] = module
    torch.get_device_module.cache_clear()  # It remembers the accelerator of before.
    # PyTorch's helper for this would also replace the method Tensor.lt.
    for kind in torch.Tensor, torch.UntypedStorage, torch.TypedStorage:
        kind.is_lt = property(lambda self: self.device.type == "lt")
