"""The attention ops of a graph that was traced on CUDA, in terms of the device's own.

Their results have the shapes and dtypes of CUDA's. Our seed takes the place of CUDA's.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

_attend = torch.ops.aten._scaled_dot_product_fused_attention_overrideable
_differentiate = torch.ops.aten._scaled_dot_product_fused_attention_overrideable_backward
_EFFICIENT_ROW_MULTIPLE = 32
_NO_BIAS_GRADIENT = [True, True, True, False]


def _forward(*arguments: Any, scale: float | None, debugs: bool = False) -> list[Tensor]:
    """The result, the logarithm of each row's total, the seed and an offset."""
    if debugs:
        raise NotImplementedError("lazytensor's attention has no debug mask")
    results = _attend(*arguments, scale=scale)
    return [*results[:2], *results[6:8]]


def _backward(
    operands: tuple[Tensor | None, ...],
    wanted: list[bool],
    saved: tuple[Tensor, Tensor, Tensor],
    dropout: float,
    is_causal: bool,
    scale: float | None,
) -> Any:
    """`operands` are the result's gradient, the query, the key, the value and the bias."""
    result, log_totals, seed = saved
    lengths = None, None, 0, 0
    return _differentiate(
        *operands, wanted, result, log_totals, *lengths, dropout, is_causal, seed, seed, scale=scale
    )


def _flash_mask(query: Tensor, key: Tensor, is_causal: bool) -> Tensor | None:
    """This op lets the last query see the last key. The others let the first see only the first."""
    if not is_causal:
        return None
    rows, keys = (torch.arange(x.size(2), device=x.device) for x in (query, key))
    return keys <= rows[:, None] + (key.size(2) - query.size(2))


def _flash(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    is_causal: bool = False,
    debugs: bool = False,
    *,
    scale: float | None = None,
) -> Any:
    mask = _flash_mask(query, key, is_causal)
    result, log_totals, seed, offset = _forward(
        query, key, value, mask, dropout, scale=scale, debugs=debugs
    )
    state = torch.stack([seed, offset]).to(torch.uint64), offset.to(torch.uint64)
    return result, log_totals, None, None, query.size(2), key.size(2), *state, query.new_empty(0)


def _flash_backward(*arguments: Any, scale: float | None = None) -> Any:
    grad, query, key, value, result, log_totals, *_, dropout, is_causal, state, _ = arguments
    operands = grad, query, key, value, _flash_mask(query, key, is_causal)
    saved = result, log_totals, state[0].to(torch.int64)
    return _backward(operands, _NO_BIAS_GRADIENT, saved, dropout, False, scale)[:3]


def _efficient(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    wants_totals: bool,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Any:
    result, log_totals, *state = _forward(query, key, value, bias, dropout, is_causal, scale=scale)
    if not wants_totals:
        return result, log_totals.new_empty(*query.shape[:2], 0), *state
    return result, pad(log_totals, (0, -query.size(2) % _EFFICIENT_ROW_MULTIPLE)), *state


def _efficient_backward(*arguments: Any, scale: float | None = None) -> Any:
    result, log_totals, seed, _, dropout, wanted, *is_causal = arguments[5:]
    saved = result, log_totals[..., : result.size(2)], seed
    return _backward(arguments[:5], wanted, saved, dropout, any(is_causal), scale)


def _cudnn(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    wants_totals: bool,
    dropout: float = 0.0,
    is_causal: bool = False,
    debugs: bool = False,
    *,
    scale: float | None = None,
) -> Any:
    result, log_totals, *state = _forward(
        query, key, value, bias, dropout, is_causal, scale=scale, debugs=debugs
    )
    return result, log_totals[..., None], None, None, query.size(2), key.size(2), *state, None


def _cudnn_backward(*arguments: Any, scale: float | None = None) -> Any:
    result, log_totals, seed, _, bias, *_, dropout, is_causal = arguments[4:]
    operands, saved = (*arguments[:4], bias), (result, log_totals[..., 0], seed)
    return _backward(operands, _NO_BIAS_GRADIENT, saved, dropout, is_causal, scale)[:3]


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for name, forward, backward in [
        ("flash", _flash, _flash_backward),
        ("efficient", _efficient, _efficient_backward),
        ("cudnn", _cudnn, _cudnn_backward),
    ]:
        library.impl(f"_scaled_dot_product_{name}_attention", forward, "PrivateUse1")
        library.impl(f"_scaled_dot_product_{name}_attention_backward", backward, "PrivateUse1")
    return library
