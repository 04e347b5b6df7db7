"""The torch.compile back end, and the kernels that it shares with the device.

Using this package gives the process no device. `lazytensor.torch` makes "lt" a device.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 11):  # The imports below need it too.
    raise ImportError(f"lazytensor needs PyTorch 2.11 or later, and this is {torch.__version__}")

from .. import metrics
from ..linalg import _use_installed_lapack
from . import attention, cuda_attention, decompositions, dispatch_key, extension, fused_modules
from .options import wants_freezing


@functools.cache
def load_kernels() -> list[torch.library.Library]:
    """Kernels stay registered for as long as their libraries live, so the cache holds them."""
    extension.load()
    dispatch_key.claim()
    _use_installed_lapack()
    return [
        attention.register(),
        fused_modules.register(),
        decompositions.register(),
        cuda_attention.register(),
    ]


def backend(
    module: torch.fx.GraphModule,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. An installed package offers it without any import.

    `options={"freezing": True}` lets inference keep packed weights between calls. `mode`, `name`
    and Inductor's options are accepted, and change nothing.
    """
    freezes = wants_freezing(options or {})
    if dispatch_key.other_owner():
        metrics.increment_counter("UncompiledGraphs")
        return module.forward  # type: ignore[no-any-return]
    load_kernels()
    from .graphs import compile_graph

    return compile_graph(module, examples, freezes)
