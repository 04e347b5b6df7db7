"""Lets torch.distributed's CPU back ends, such as gloo, take tensors on the device.

Each collective copies its tensors to the CPU, runs there, waits, and copies them back.
"""

import functools
import warnings
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

_COLLECTIVES = [
    "allreduce_",
    "allreduce_coalesced_",
    "broadcast_",
    "reduce_",
    "allgather_",
    "_allgather_base_",
    "gather_",
    "scatter_",
    "reduce_scatter_",
    "_reduce_scatter_base_",
    "alltoall_",
    "alltoall_base_",
    "barrier",
    "send",
    "recv_",
]


def _through_cpu(op: Any, *arguments: Any) -> Any:
    originals: dict[torch.Tensor, torch.Tensor] = {}

    def stage(tensor: torch.Tensor) -> torch.Tensor:
        copy = tensor.detach().cpu()
        originals[copy] = tensor
        return copy

    result = op(*tree_map_only(torch.Tensor, stage, arguments))
    work = result[-1] if isinstance(result, tuple) else result
    torch.distributed.Work.unbox(work).wait()
    for copy, original in originals.items():
        original.detach().copy_(copy)
    return tree_map_only(torch.Tensor, originals.__getitem__, result)


def register() -> torch.library.Library:
    library = torch.library.Library("c10d", "IMPL")
    with warnings.catch_warnings():
        # PyTorch's own kernels look for a back end that belongs to the device.
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name in _COLLECTIVES if torch.distributed.is_available() else ():
            kernel = functools.partial(_through_cpu, getattr(torch.ops.c10d, name).default)
            library.impl(name, kernel, "PrivateUse1")
    return library
