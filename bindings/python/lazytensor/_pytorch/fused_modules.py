"""The fused ops that torch.nn's recurrent and transformer modules expect of any accelerator.

They are written out, since the library fuses them again, and autograd can then see through them.
"""

import torch
from torch import Tensor
from torch.nn import functional


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    reset, update, candidate = _biased(input_gates, input_bias).chunk(3, 1)
    old_reset, old_update, old_candidate = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    candidate = (candidate + (reset + old_reset).sigmoid() * old_candidate).tanh()
    return candidate + (update + old_update).sigmoid() * (hidden - candidate), hidden.new_empty(0)


_KEY_PADDING_MASK = 1


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    needs_weights: bool = True,
    averages_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    query, key, value = (
        functional.linear(*parts).unflatten(-1, (heads, -1)).transpose(1, 2)
        for parts in zip((query, key, value), weight.chunk(3), bias.chunk(3), strict=True)
    )
    scores = (query * (width // heads) ** -0.5) @ key.mT
    if mask is not None:
        mask = mask[:, None, None] if mask_type == _KEY_PADDING_MASK else mask
        scores = scores.masked_fill(mask.bool(), -torch.inf)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ value).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not needs_weights:
        return result, None
    return result, weights.mean(1) if averages_weights else weights


def _suits_nested_tensors(tensor: Tensor, mask: Tensor) -> bool:
    """The device has none, and this keeps TransformerEncoder from making one."""
    return False


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for key in "PrivateUse1", "AutogradPrivateUse1":
        library.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        library.impl("_thnn_fused_gru_cell", _gru_cell, key)
    library.impl("_native_multi_head_attention", _attention, "PrivateUse1")
    library.impl("_nested_tensor_from_mask_left_aligned", _suits_nested_tensors, "PrivateUse1")
    return library
