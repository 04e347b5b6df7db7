"""Keeps attention with dropout fused in a compiled graph, where the CPU would store its scores."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_seeded_attention = torch.ops.aten._scaled_dot_product_fused_attention_overrideable


def _describe_gradients(grad: Tensor, *operands: Any, scale: float | None = None) -> Any:
    return tuple(x if x is None else torch.empty_like(x) for x in operands[:4])


def register() -> torch.library.Library:
    """PyTorch 2.11 lacks the meta function with which to trace the backward op."""
    library = torch.library.Library("aten", "IMPL", "Meta")
    name = "aten::_scaled_dot_product_fused_attention_overrideable_backward"
    if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "Meta"):
        library.impl(name, _describe_gradients)
    return library


def _are_plain(query: Tensor, key: Tensor, value: Tensor, allows_groups: bool) -> bool:
    """Whether nothing is broadcast or cast. PyTorch serves other operands, or has the message."""
    return bool(
        all(x.is_cpu and x.ndim == 4 and x.numel() > 0 for x in (query, key, value))
        and query.dtype == key.dtype == value.dtype
        and not torch.is_autocast_enabled("cpu")
        and key.shape == value.shape
        and query.shape[::3] == key.shape[::3]
        and (query.size(1) % key.size(1) == 0 if allows_groups else query.size(1) == key.size(1))
    )


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Stands in for `scaled_dot_product_attention`."""
    arguments = query, key, value, attn_mask, dropout_p, is_causal
    mask_fits = attn_mask is None or (
        attn_mask.dtype in (torch.bool, query.dtype)
        and attn_mask.shape[-1:] == key.shape[-2:-1]
        and not (is_causal or attn_mask.requires_grad)
    )
    if dropout_p > 0 and mask_fits and _are_plain(query, key, value, enable_gqa):
        return _seeded_attention(*arguments, scale=scale)[0]
    return scaled_dot_product_attention(*arguments, scale=scale, enable_gqa=enable_gqa)
