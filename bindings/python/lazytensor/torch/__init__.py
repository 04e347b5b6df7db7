"""PyTorch on lazytensor: the device in `model.to("lt")`, and the back end in
`torch.compile(model, backend="lazytensor")`. Importing this module adds both."""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

import torch

from .. import wait as _wait
from . import (
    _autocast,
    _decompositions,
    _device_module,
    _distributed,
    _extension,
    _fused_modules,
    _recurrent,
)

__all__ = ["backend", "sync"]

_extension.load()
_device_module.register()
# Kernels stay registered for as long as their libraries live.
_libraries = [
    _fused_modules.register(),
    _recurrent.register(),
    _decompositions.register(),
    _distributed.register(),
    *_autocast.register(),
]


def sync(wait: bool = False) -> None:
    """Ends a step: starts computing every live tensor on the device, as one graph."""
    torch.ops.lazytensor.sync()
    if wait:
        _wait()


def backend(
    module: torch.fx.GraphModule,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. An installed package offers it without this module's import.

    `options={"freezing": True}` lets inference keep packed weights between calls. `mode` and `name`
    are accepted, and change nothing.
    """
    from ._backend import compile_graph

    return compile_graph(module, examples, options or {})


if not entry_points(group="torch_dynamo_backends", name="lazytensor"):
    torch._dynamo.register_backend(backend, "lazytensor")
