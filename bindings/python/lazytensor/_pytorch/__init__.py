"""The torch.compile back end, and the kernels that it shares with the device.

Importing this package leaves the process as it was. `lazytensor.torch` makes "lt" a device.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from . import decompositions, extension, fused_modules


@functools.cache
def load_kernels() -> list[torch.library.Library]:
    """Kernels stay registered for as long as their libraries live, so the cache holds them."""
    extension.load()
    return [fused_modules.register(), decompositions.register()]


def backend(
    module: torch.fx.GraphModule,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. An installed package offers it without any import.

    `options={"freezing": True}` lets inference keep packed weights between calls. `mode` and `name`
    are accepted, and change nothing.
    """
    load_kernels()
    from .graphs import compile_graph

    return compile_graph(module, examples, options or {})
