"""nn.LSTM as one op for each layer and direction, where PyTorch would record every cell."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_LSTM_MODE = 2
aten = torch.ops.aten


def _layer(x: Tensor, weights: Sequence[Tensor], states: Sequence[Tensor], reverse: bool) -> Any:
    has_biases = len(weights) == 4
    placeholders = [] if has_biases else [x.new_zeros(len(weights[0]))] * 2
    settings = reverse, [], _LSTM_MODE, states[0].size(-1), 1, has_biases, False, False, True
    return aten.mkldnn_rnn_layer(x, *weights, *placeholders, *states, *settings)[:3]


def _is_plain(x: Tensor, states: Sequence[Tensor], weights: Sequence[Tensor]) -> bool:
    """The layer's op has no projection, no casts, no forward derivative and no batching rule."""
    return bool(
        len(states) == 2
        and states[0].shape == states[1].shape
        and x.numel() > 0
        and x.is_floating_point()
        and all(tensor.dtype == x.dtype for tensor in (*states, *weights))
        and torch.autograd.forward_ad._current_level < 0
        and not torch._C._are_functorch_transforms_active()
    )


def _lstm(x: Tensor, states: Sequence[Tensor], weights: Sequence[Tensor], *options: Any) -> Any:
    if not _is_plain(x, states, weights):
        composed = torch._C.DispatchKey.CompositeImplicitAutograd
        return aten.lstm.input._op_dk(composed, x, states, weights, *options)
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = options
    count, directions = 4 if has_biases else 2, 2 if is_bidirectional else 1
    x = x.transpose(0, 1) if is_batch_first else x
    results: list[Any] = []
    for layer in range(layers):
        x = functional.dropout(x, dropout, is_training) if layer else x
        for direction in range(directions):
            index = len(results)
            own = weights[index * count : (index + 1) * count]
            results.append(_layer(x, own, [state[index] for state in states], direction == 1))
        x = torch.cat([outputs for outputs, _, _ in results[-directions:]], -1)
    _, hiddens, cells = zip(*results, strict=True)
    return x.transpose(0, 1) if is_batch_first else x, torch.stack(hiddens), torch.stack(cells)


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for key in "PrivateUse1", "AutogradPrivateUse1":
        library.impl("lstm.input", _lstm, key)
    return library
