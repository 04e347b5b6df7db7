// One direction of one layer of an LSTM. Only the products with the hidden state are in the loop.
#include "lowerings/table.h"

namespace lt {
namespace {

constexpr int64_t LSTM_MODE = 2;

// Along the last axis of the workspace: the gates before their activations, and then the cell.
enum Part { ADMIT, FORGET, CANDIDATE, EMIT, CELL, GATE_COUNT = CELL, PART_COUNT };

Value at(Value x, int64_t time) {
  return lt_select(x, 0, time);
}

Value parts(Value x, int64_t width, int64_t first, int64_t count = 1) {
  return lt_slice(x, -1, first * width, (first + count) * width, 1);
}

Value empty(const Ints &shape, Value like) {
  return lt_empty(LIST(shape), like.dtype(), device);
}

Value rows_of(Value x) {
  return reshape(x, {-1, x.extent(-1)});
}

struct Gates {
  Value admit, forget, candidate, emit;

  Gates(Value raw, int64_t width)
      : admit(lt_sigmoid(parts(raw, width, ADMIT))), forget(lt_sigmoid(parts(raw, width, FORGET))),
        candidate(lt_tanh(parts(raw, width, CANDIDATE))),
        emit(lt_sigmoid(parts(raw, width, EMIT))) {}
};

Values lstm(Value x, Value input_weight, Value hidden_weight, Value input_bias, Value hidden_bias,
            Value hidden, Value cell, bool is_reversed, const Ints &batch_sizes, int64_t mode,
            int64_t width, Ignored, bool has_biases) {
  require(mode == LSTM_MODE && batch_sizes.empty() && x.rank() == 3 && x.size() > 0);
  lt_dtype dtype = x.dtype();
  int64_t length = x.extent(0), batch = x.extent(1);
  Value from_inputs = lt_linear(widened(x), widened(input_weight),
                                has_biases ? widened(input_bias) + hidden_bias : Value());
  Value outputs = empty({length, batch, width}, from_inputs);
  Value workspace = empty({length, batch, PART_COUNT * width}, from_inputs);
  hidden = widened(hidden), cell = widened(cell), hidden_weight = widened(hidden_weight);
  for (int64_t step = 0; step < length; step++) {
    int64_t time = is_reversed ? length - 1 - step : step;
    Value raw = Value(lt_linear(hidden, hidden_weight, nullptr)) + at(from_inputs, time);
    check(lt_assign(parts(at(workspace, time), width, 0, GATE_COUNT), raw));
    Gates gates(raw, width);
    cell = gates.forget * cell + gates.admit * gates.candidate;
    hidden = gates.emit * Value(lt_tanh(cell));
    check(lt_assign(at(outputs, time), hidden));
    check(lt_assign(parts(at(workspace, time), width, CELL), cell));
  }
  return {cast(outputs, dtype), cast(hidden, dtype), cast(cell, dtype), workspace};
}

// What each step began with, given the first state and what each ended with.
Value earlier_states(Value first, Value states, bool is_reversed) {
  Value others = lt_slice(states, 0, is_reversed, states.extent(0) - !is_reversed, 1);
  lt_tensor *pieces[] = {reshape(widened(first), {1, -1, states.extent(-1)}), widened(others)};
  if (is_reversed) std::swap(pieces[0], pieces[1]);
  return lt_concat(LIST(pieces), 0);
}

Values lstm_backward(Value x, Value input_weight, Value hidden_weight, Value input_bias,
                     Value hidden_bias, Value first_hidden, Value first_cell, Value outputs,
                     Ignored, Ignored, Value outputs_grad, Value hidden_grad, Value cell_grad,
                     bool is_reversed, int64_t mode, int64_t width, Ignored, bool has_biases,
                     Ignored, Ignored, Ignored, Ignored, Value workspace) {
  require(mode == LSTM_MODE && workspace.rank() == 3);
  int64_t length = x.extent(0), batch = x.extent(1);
  Value cells = parts(workspace, width, CELL);
  Value raw_grads = empty({length, batch, GATE_COUNT * width}, workspace);
  Value none = zeros({batch, width}, workspace.dtype());
  hidden_grad = hidden_grad ? widened(hidden_grad) : none;
  cell_grad = cell_grad ? widened(cell_grad) : none;
  for (int64_t step = length - 1; step >= 0; step--) {
    int64_t time = is_reversed ? length - 1 - step : step;
    if (outputs_grad) hidden_grad = hidden_grad + at(outputs_grad, time);
    auto [admit, forget, candidate, emit] = Gates(at(workspace, time), width);
    Value earlier = step == 0 ? widened(first_cell) : at(cells, is_reversed ? time + 1 : time - 1);
    Value shown = lt_tanh(at(cells, time));
    cell_grad = cell_grad + hidden_grad * emit * (1 - shown * shown);
    lt_tensor *grads[] = {
        cell_grad * candidate * admit * (1 - admit), cell_grad * earlier * forget * (1 - forget),
        cell_grad * admit * (1 - candidate * candidate), hidden_grad * shown * emit * (1 - emit)};
    Value raw_grad = lt_concat(LIST(grads), -1);
    check(lt_assign(at(raw_grads, time), raw_grad));
    cell_grad = cell_grad * forget;
    hidden_grad = lt_matmul(raw_grad, widened(hidden_weight));
  }
  auto weight_grad = [&](Value inputs, Value weight) {
    return cast(lt_matmul(lt_matrix_transpose(rows_of(raw_grads)), rows_of(inputs)),
                weight.dtype());
  };
  Value total = sum(raw_grads, {0, 1});
  auto bias_grad = [&](Value bias) {
    return has_biases ? cast(total, bias.dtype()) : zeros(bias.shape(), bias.dtype());
  };
  return {cast(lt_matmul(raw_grads, widened(input_weight)), x.dtype()),
          weight_grad(widened(x), input_weight),
          weight_grad(earlier_states(first_hidden, outputs, is_reversed), hidden_weight),
          bias_grad(input_bias),
          bias_grad(hidden_bias),
          cast(hidden_grad, first_hidden.dtype()),
          cast(cell_grad, first_cell.dtype())};
}

} // namespace

Table recurrent_table() {
  return {{"mkldnn_rnn_layer", lstm}, {"mkldnn_rnn_layer_backward", lstm_backward}};
}

} // namespace lt
