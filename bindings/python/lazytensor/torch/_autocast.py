"""`torch.autocast("lt")`, which casts the arguments of the ops that CUDA's autocast does."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

_KEY = "AutocastPrivateUse1"
_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)

# Any other op of CUDA's list needs range or precision, and runs in float32.
_PRODUCTS = (
    "_convolution _thnn_fused_gru_cell _thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm bmm "
    "chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
    "convolution einsum gru_cell linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv "
    "prelu rnn_relu_cell rnn_tanh_cell scaled_dot_product_attention"
)
_PROMOTING = (
    "addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot"
)

_Policy = Callable[[list[torch.Tensor]], torch.dtype]


def _lower(tensors: list[torch.Tensor]) -> torch.dtype:
    return torch.get_autocast_dtype("lt")


def _widest(tensors: list[torch.Tensor]) -> torch.dtype:
    return reduce(torch.promote_types, (tensor.dtype for tensor in tensors))


def _single(tensors: list[torch.Tensor]) -> torch.dtype:
    return torch.float32


def _is_eligible(value: object) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.device.type == "lt"
        and value.dtype in (torch.float16, torch.bfloat16, torch.float32)
    )


def _cast_and_call(name: str, policy: _Policy, /, *args: Any, **kwargs: Any) -> Any:
    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.aten, packet), overload or "default")
    with torch._C._ExcludeDispatchKeyGuard(_KEYS):
        if tensors := list(filter(_is_eligible, tree_leaves((args, kwargs)))):
            dtype = policy(tensors)
            args, kwargs = tree_map_only(_is_eligible, lambda x: x.to(dtype), (args, kwargs))
        return op(*args, **kwargs)


def register() -> list[torch.library.Library]:
    others, library = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    others.fallback(torch.library.fallthrough_kernel, _KEY)
    policies: dict[str, _Policy] = dict.fromkeys(_PRODUCTS.split(), _lower)
    policies |= dict.fromkeys(_PROMOTING.split(), _widest)
    for qualified in torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCUDA"):
        namespace, _, name = qualified.partition("::")
        if namespace == "aten":
            policy = policies.get(name.partition(".")[0], _single)
            library.impl(name, partial(_cast_and_call, name, policy), _KEY)
    return [others, library]
