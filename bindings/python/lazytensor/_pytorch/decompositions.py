"""Gives PyTorch's own decompositions to ops that have no lowering, and would else fall back."""

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

_SERVED_BY = ("PrivateUse1", "CompositeImplicitAutograd", "CompositeExplicitAutograd")
_BEYOND_CORE = (
    "_addmm_activation",
    "_batch_norm_with_update",
    "grid_sampler_2d",
    "upsample_bicubic2d",
)


def _has_kernel(name: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(name, key))


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    others = get_decompositions([getattr(torch.ops.aten, name) for name in _BEYOND_CORE])
    for op, decomposition in {**core_aten_decompositions(), **others}.items():
        if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten" or op.is_view:
            continue
        name = op.name()
        if torch._C._dispatch_has_kernel(name) and not any(
            _has_kernel(name, k) for k in _SERVED_BY
        ):
            library.impl(op, decomposition, "PrivateUse1")
    return library
