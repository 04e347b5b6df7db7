"""nn.LSTM and nn.GRU as one op for each layer and direction, where PyTorch would record every cell.

The op's tensors are the input, two weights, two biases and two states, whichever a layer has.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_LSTM_MODE, _GRU_MODE = 2, 3
_COMPOSED = torch._C.DispatchKey.CompositeImplicitAutograd
aten = torch.ops.aten


def _run_layer(mode: int, is_reversed: bool, *tensors: Tensor) -> Any:
    width = tensors[-1].size(-1)
    return aten.mkldnn_rnn_layer(
        *tensors, is_reversed, [], mode, width, 1, True, False, False, True
    )


def _lstm_layer(is_reversed: bool, *tensors: Tensor) -> Any:
    return _run_layer(_LSTM_MODE, is_reversed, *tensors)[:3]


class _GruLayer(torch.autograd.Function):  # type: ignore[misc]
    """PyTorch's own derivatives of the op know only the LSTM."""

    @staticmethod
    def forward(context: Any, is_reversed: bool, *tensors: Tensor) -> Any:
        outputs, last, _, workspace = _run_layer(_GRU_MODE, is_reversed, *tensors, tensors[-1])
        context.is_reversed = is_reversed
        context.save_for_backward(*tensors, outputs, workspace)
        return outputs, last

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> Any:
        *tensors, outputs, workspace = context.saved_tensors
        if torch.is_grad_enabled():
            return None, *_GruLayer.differentiable_gradients(context.is_reversed, tensors, grads)
        first = tensors[-1]
        settings: tuple[Any, ...] = _GRU_MODE, first.size(-1), 1, True, True, False, [], False
        arguments = *tensors, first, outputs, first, first, *grads, None, context.is_reversed
        return None, *aten.mkldnn_rnn_layer_backward(*arguments, *settings, workspace)[:-1]

    @staticmethod
    def differentiable_gradients(
        is_reversed: bool, tensors: Sequence[Tensor], grads: Sequence[Tensor]
    ) -> Any:
        x, *weights, hidden = inputs = [t.view_as(t).requires_grad_() for t in tensors]
        outputs = list(x.unbind())
        for time in range(len(x))[:: -1 if is_reversed else 1]:
            outputs[time] = hidden = torch.gru_cell(outputs[time], hidden, *weights)
        return torch.autograd.grad((torch.stack(outputs), hidden), inputs, grads, create_graph=True)


def _is_plain(x: Tensor, states: Sequence[Tensor], weights: Sequence[Tensor]) -> bool:
    """The op has no projection, no casts, no forward derivative and no batching rule."""
    return bool(
        states[0].shape == states[-1].shape
        and x.numel() > 0
        and x.is_floating_point()
        and all(tensor.dtype == x.dtype for tensor in (*states, *weights))
        and not torch.is_autocast_enabled("lt")
        and torch.autograd.forward_ad._current_level < 0
        and not torch._C._are_functorch_transforms_active()
    )


def _run_layers(
    run: Callable[..., Any],
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    options: Sequence[Any],
) -> Any:
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = options
    count, directions = 4 if has_biases else 2, 2 if is_bidirectional else 1
    zero_biases = [] if has_biases else [x.new_zeros(len(weights[0]))] * 2
    x = x.transpose(0, 1) if is_batch_first else x
    results: list[Any] = []
    for layer in range(layers):
        x = functional.dropout(x, dropout, is_training) if layer else x
        for direction in range(directions):
            index = len(results)
            own = *weights[index * count : (index + 1) * count], *zero_biases
            results.append(run(direction == 1, x, *own, *(state[index] for state in states)))
        x = torch.cat([outputs for outputs, *_ in results[-directions:]], -1)
    _, *last_states = zip(*results, strict=True)
    return x.transpose(0, 1) if is_batch_first else x, *map(torch.stack, last_states)


def _lstm(x: Tensor, states: Sequence[Tensor], weights: Sequence[Tensor], *options: Any) -> Any:
    if len(states) == 2 and _is_plain(x, states, weights):
        return _run_layers(_lstm_layer, x, states, weights, options)
    return aten.lstm.input._op_dk(_COMPOSED, x, states, weights, *options)


def _gru(x: Tensor, state: Tensor, weights: Sequence[Tensor], *options: Any) -> Any:
    if _is_plain(x, [state], weights):
        return _run_layers(_GruLayer.apply, x, [state], weights, options)
    return aten.gru.input._op_dk(_COMPOSED, x, state, weights, *options)


def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for key in "PrivateUse1", "AutogradPrivateUse1":
        library.impl("lstm.input", _lstm, key)
        library.impl("gru.input", _gru, key)
    return library
