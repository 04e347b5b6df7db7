"""Gives PyTorch's own decompositions to ops that have no lowering, and would else fall back.

A structured op gets only its out= variant so. PyTorch's kernel for any device then checks the
arguments, and chooses the result's dtype and strides.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._prims_common import suggest_memory_format
from torch.utils._pytree import tree_leaves

from .. import debug

_SERVED_BY = (
    "PrivateUse1",
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)
_BEYOND_CORE = ("_addmm_activation",)
# Its decomposition gives another shape than the CPU does.
_LEFT_OUT = ("aten::multilabel_margin_loss_forward",)
# The format of the result for a first operand, where the decomposition has other strides.
_FORMATS: dict[str, Callable[[torch.Tensor], torch.memory_format]] = {
    "aten::channel_shuffle": suggest_memory_format,
    "aten::log_sigmoid_forward": lambda x: torch.contiguous_format,
    "aten::max_unpool2d": suggest_memory_format,
    "aten::pixel_shuffle": suggest_memory_format,
    "aten::pixel_unshuffle": suggest_memory_format,
}


def _has_kernel(name: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(name, key))


def _despite_nan(compute: Callable[[], Any]) -> Any:
    """A decomposition may make a NaN and then discard it, so only one in its results counts."""
    try:
        return compute()
    except RuntimeError as error:
        if "produced a NaN" not in str(error):
            raise
        with debug.settings(LT_CHECK_NAN=False):
            results = compute()
        if any(isinstance(x, torch.Tensor) and x.isnan().any() for x in tree_leaves(results)):
            raise
        return results


def _as_one_op(name: str, decomposition: Callable[..., Any]) -> Callable[..., Any]:
    label = name.partition(".")[0]

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with debug.label(label):
            result = _despite_nan(lambda: decomposition(*args, **kwargs))
        if name not in _FORMATS:
            return result
        first, *others = tree_leaves(result)
        first = first.contiguous(memory_format=_FORMATS[name](args[0]))
        return (first, *others) if others else first

    return kernel


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    others = get_decompositions([getattr(torch.ops.aten, name) for name in _BEYOND_CORE])
    for op, decomposition in {**core_aten_decompositions(), **others}.items():
        if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten" or op.is_view:
            continue
        name = op.name()
        if not torch._C._dispatch_has_kernel(name) or name.startswith(_LEFT_OUT):
            continue
        if name in _FORMATS or not any(_has_kernel(name, key) for key in _SERVED_BY):
            library.impl(op, _as_one_op(name, decomposition), "PrivateUse1")
    return library
