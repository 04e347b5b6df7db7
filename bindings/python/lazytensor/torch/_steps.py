"""Tells the device of each optimiser step, so that a training loop needs no sync()."""

import torch
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook
from torch.utils.weak import WeakIdKeyDictionary

from .._pytorch.dispatch_key import NAME

_last_notes = WeakIdKeyDictionary()


def _is_on_device(optimizer: Optimizer) -> bool:
    firsts = (x for group in optimizer.param_groups for x in group["params"][:1])
    return any(x.device.type == NAME for x in firsts)


def _note_step(optimizer: Optimizer, *_: object) -> None:
    if not torch.compiler.is_compiling() and _is_on_device(optimizer):
        last_note = _last_notes.get(optimizer, -1)
        _last_notes[optimizer] = torch.ops.lazytensor.note_optimizer_step(last_note)


def register() -> None:
    register_optimizer_step_post_hook(_note_step)
