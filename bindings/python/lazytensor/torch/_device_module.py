"""What PyTorch expects to find in `torch.lt`. There is one device, so indices are ignored."""

import contextlib

import torch

from .. import wait


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device: object) -> None:
    pass


def device(device: object) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def current_stream(device: object = None) -> torch.Stream:
    return torch.accelerator.current_stream()


def synchronize(device: object = None) -> None:
    torch.ops.lazytensor.sync()
    wait()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def _generator() -> torch.Generator:
    return torch._C._accelerator_getDefaultGenerator(0)


def manual_seed_all(seed: int) -> None:
    _generator().manual_seed(seed)


manual_seed = manual_seed_all


def get_rng_state(device: object = None) -> torch.Tensor:
    return _generator().get_state()


def set_rng_state(state: torch.Tensor, device: object = None) -> None:
    _generator().set_state(state)
