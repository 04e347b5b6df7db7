"""Lets unchanged scripts of transformers and accelerate run beside the device, and on it.

Both libraries know devices from fixed lists. Nothing of theirs is patched: each step here sets a
default that they read, or a hook of PyTorch's, and only once the module that needs it is imported.
"""

import os
import sys
from collections.abc import Callable

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from .._pytorch.dispatch_key import NAME

_DEVICE_VARIABLE = "ACCELERATE_TORCH_DEVICE"


def _keep_trainer_on_one_device() -> None:
    """Else Trainer puts its inputs on the CPU, and accelerate the model on the accelerator."""
    os.environ.setdefault(_DEVICE_VARIABLE, "cpu")


def _turn_hub_kernels_off() -> None:
    """Else a pretrained model raises when it is loaded on the device, or changes its mode there."""
    hub_kernels = sys.modules.get("transformers.integrations.hub_kernels")
    # A model that already has such kernels would raise without them, even on the CPU.
    if getattr(hub_kernels, "_KERNEL_MAPPING_CACHE", None) is None:
        os.environ.setdefault("USE_HUB_KERNELS", "0")


def _end_step(*_: object) -> None:
    if not torch.compiler.is_compiling() and os.getenv(_DEVICE_VARIABLE) in (NAME, f"{NAME}:0"):
        torch.ops.lazytensor.sync()


def _end_steps_with_the_optimizer() -> None:
    """The training loop is not the user's own, or was written for any device."""
    register_optimizer_step_post_hook(_end_step)


class _ImportWatcher:
    """A finder that finds nothing, but acts when a module is first looked for."""

    def __init__(self, actions: dict[str, Callable[[], None]]) -> None:
        self._actions = actions

    def notice(self, name: str) -> None:
        if action := self._actions.pop(name, None):
            action()

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        self.notice(name)


def register() -> None:
    """Must run while PyTorch still tells of the machine's own accelerators."""
    actions = {
        "accelerate.state": _end_steps_with_the_optimizer,
        "transformers.modeling_utils": _turn_hub_kernels_off,
    }
    # Trainer takes a GPU whatever the variable says, and child processes would inherit "cpu".
    if not torch.accelerator.device_count():
        actions["transformers.training_args"] = _keep_trainer_on_one_device
    watcher = _ImportWatcher(actions)
    for name in actions.keys() & sys.modules.keys():
        watcher.notice(name)
    sys.meta_path.insert(0, watcher)
