// One direction of one layer of an LSTM or a GRU. Only the products with the hidden state are in
// the loop: those with the inputs, the slopes of the gates and the gradients of the weights take
// all times at once.
#include "lowerings/table.h"

namespace lt {
namespace {

// As PyTorch numbers them.
constexpr int64_t LSTM_MODE = 2, GRU_MODE = 3;

Value at(Value x, int64_t time) {
  return lt_select(x, 0, time);
}

Value rows_of(Value x) {
  return reshape(x, {-1, x.extent(-1)});
}

Value joined(std::initializer_list<lt_tensor *> pieces, int64_t axis) {
  return lt_concat(LIST(pieces), axis);
}

// Its tensors are widened. The biases may be absent.
struct Layer {
  Value x, input_weight, hidden_weight, input_bias, hidden_bias;
  bool is_reversed;

  Layer(const Values &tensors, bool has_biases, bool reverses)
      : x(widened(tensors[0])), input_weight(widened(tensors[1])),
        hidden_weight(widened(tensors[2])), input_bias(has_biases ? widened(tensors[3]) : Value()),
        hidden_bias(has_biases ? widened(tensors[4]) : Value()), is_reversed(reverses) {
    require(x.rank() == 3 && x.size() > 0);
  }

  int64_t length() const {
    return x.extent(0);
  }
  int64_t width() const {
    return hidden_weight.extent(1);
  }
  int64_t time_of(int64_t step) const {
    return is_reversed ? length() - 1 - step : step;
  }

  // Room for so many times the width, at each time.
  Value series(int64_t count) const {
    Ints shape = {length(), x.extent(1), count * width()};
    return lt_empty(LIST(shape), x.dtype(), device);
  }
  Value parts(Value whole, int64_t first, int64_t count = 1) const {
    return lt_slice(whole, -1, first * width(), (first + count) * width(), 1);
  }

  // A view of a series, with an axis for its parts.
  Value by_part(Value whole) const {
    return reshape(whole, {length(), x.extent(1), -1, width()});
  }

  // What each step began with, given the first state and what each ended with.
  Value earlier_states(Value first, Value states) const {
    Value others = widened(lt_slice(states, 0, is_reversed, length() - !is_reversed, 1));
    first = unsqueeze(widened(first), 0);
    return is_reversed ? joined({others, first}, 0) : joined({first, others}, 0);
  }

  // Of the input, the weights and the biases, from those of the two products.
  Values gradients(Value from_inputs, Value from_hidden, Value earlier) const {
    auto summed = [](Value grads, Value inputs) {
      return Value(lt_matmul(lt_matrix_transpose(rows_of(grads)), rows_of(inputs)));
    };
    return {lt_matmul(from_inputs, input_weight), summed(from_inputs, x),
            summed(from_hidden, earlier), sum(from_inputs, {0, 1}), sum(from_hidden, {0, 1})};
  }
};

// Its workspace has the gates, and then the cell.
struct Lstm {
  enum Part { ADMIT, FORGET, CANDIDATE, EMIT, CELL, GATE_COUNT = CELL, PART_COUNT };

  Value admit, forget, candidate, emit;

  Lstm(const Layer &layer, Value gates)
      : admit(layer.parts(gates, ADMIT)), forget(layer.parts(gates, FORGET)),
        candidate(layer.parts(gates, CANDIDATE)), emit(layer.parts(gates, EMIT)) {}

  // As sigmoid(x) is tanh(x / 2) / 2 + 1 / 2, all gates are one epilogue of their product.
  static Values forward(const Layer &layer, Value hidden, Value cell) {
    Value bias = layer.input_bias ? layer.input_bias + layer.hidden_bias : Value();
    Value from_inputs = lt_linear(layer.x, layer.input_weight, bias);
    Value outputs = layer.series(1), workspace = layer.series(PART_COUNT);
    Value saved_gates = layer.parts(workspace, 0, GATE_COUNT), cells = layer.parts(workspace, CELL);
    Value one = zeros({layer.width()}, layer.x.dtype()) + 1, half = one / 2;
    Value scale = joined({half, half, one, half}, 0), shift = 1 - scale;
    for (int64_t step = 0; step < layer.length(); step++) {
      int64_t time = layer.time_of(step);
      Value raw = Value(lt_linear(hidden, layer.hidden_weight, nullptr)) + at(from_inputs, time);
      check(lt_assign(at(saved_gates, time), Value(lt_tanh(raw * scale)) * scale + shift));
      Lstm gates(layer, at(saved_gates, time));
      cell = gates.forget * cell + gates.admit * gates.candidate;
      hidden = gates.emit * Value(lt_tanh(cell));
      check(lt_assign(at(outputs, time), hidden));
      check(lt_assign(at(cells, time), cell));
    }
    return {outputs, hidden, cell, workspace};
  }

  // The gradients of the last states become those of the first.
  static Values backward(const Layer &layer, Value workspace, Value earlier, Value first_cell,
                         Value outputs_grad, Value &hidden_grad, Value &cell_grad) {
    auto [admit, forget, candidate, emit] = Lstm(layer, workspace);
    Value cells = layer.parts(workspace, CELL), shown = lt_tanh(cells);
    Value cell_slopes = emit * (1 - shown * shown);
    // The slopes of the gates, until each time's become its gradients.
    Value grads = joined({candidate * admit * (1 - admit),
                          layer.earlier_states(first_cell, cells) * forget * (1 - forget),
                          admit * (1 - candidate * candidate), shown * emit * (1 - emit)},
                         -1);
    Value by_gate = layer.by_part(grads), is_emit = unsqueeze(arange(GATE_COUNT) == int(EMIT), 1);
    for (int64_t step = layer.length() - 1; step >= 0; step--) {
      int64_t time = layer.time_of(step);
      if (outputs_grad) hidden_grad = hidden_grad + at(outputs_grad, time);
      cell_grad = cell_grad + hidden_grad * at(cell_slopes, time);
      Value slopes = at(by_gate, time);
      check(lt_assign(slopes,
                      slopes * where(is_emit, unsqueeze(hidden_grad, 1), unsqueeze(cell_grad, 1))));
      cell_grad = cell_grad * at(forget, time);
      hidden_grad = lt_matmul(at(grads, time), layer.hidden_weight);
    }
    return layer.gradients(grads, grads, earlier);
  }
};

// Its workspace has the products with the inputs, and then those with the hidden state.
struct Gru {
  enum Part { RESET, UPDATE, CANDIDATE, GATE_COUNT };

  Value reset, update, remembered, candidate;

  Gru(const Layer &layer, Value from_inputs, Value from_hidden)
      : reset(lt_sigmoid(layer.parts(from_inputs, RESET) + layer.parts(from_hidden, RESET))),
        update(lt_sigmoid(layer.parts(from_inputs, UPDATE) + layer.parts(from_hidden, UPDATE))),
        remembered(layer.parts(from_hidden, CANDIDATE)),
        candidate(lt_tanh(layer.parts(from_inputs, CANDIDATE) + reset * remembered)) {}

  static Values forward(const Layer &layer, Value hidden, Value unused_cell) {
    Value from_inputs = lt_linear(layer.x, layer.input_weight, layer.input_bias);
    Value outputs = layer.series(1), products = layer.series(GATE_COUNT);
    for (int64_t step = 0; step < layer.length(); step++) {
      int64_t time = layer.time_of(step);
      Value from_hidden = lt_linear(hidden, layer.hidden_weight, layer.hidden_bias);
      check(lt_assign(at(products, time), from_hidden));
      Gru gates(layer, at(from_inputs, time), from_hidden);
      hidden = gates.candidate + gates.update * (hidden - gates.candidate);
      check(lt_assign(at(outputs, time), hidden));
    }
    return {outputs, hidden, unused_cell, joined({from_inputs, products}, -1)};
  }

  static Values backward(const Layer &layer, Value workspace, Value earlier, Value outputs_grad,
                         Value &hidden_grad) {
    auto [reset, update, remembered, candidate] =
        Gru(layer, workspace, layer.parts(workspace, GATE_COUNT, GATE_COUNT));
    Value candidate_slopes = (1 - update) * (1 - candidate * candidate);
    // The slopes of the gates, until each time's become its gradients.
    Value grads = joined({candidate_slopes * remembered * reset * (1 - reset),
                          (earlier - candidate) * update * (1 - update), candidate_slopes * reset},
                         -1);
    Value by_gate = layer.by_part(grads), hidden_grads = layer.series(1);
    for (int64_t step = layer.length() - 1; step >= 0; step--) {
      int64_t time = layer.time_of(step);
      if (outputs_grad) hidden_grad = hidden_grad + at(outputs_grad, time);
      check(lt_assign(at(hidden_grads, time), hidden_grad));
      Value slopes = at(by_gate, time);
      check(lt_assign(slopes, slopes * unsqueeze(hidden_grad, 1)));
      hidden_grad =
          Value(lt_matmul(at(grads, time), layer.hidden_weight)) + hidden_grad * at(update, time);
    }
    Value shared = layer.parts(grads, 0, CANDIDATE);
    return layer.gradients(joined({shared, hidden_grads * candidate_slopes}, -1), grads, earlier);
  }
};

Values forward(Value x, Value input_weight, Value hidden_weight, Value input_bias,
               Value hidden_bias, Value hidden, Value cell, bool is_reversed,
               const Ints &batch_sizes, int64_t mode, Ignored, Ignored, bool has_biases, Ignored,
               Ignored, bool is_training) {
  require((mode == LSTM_MODE || mode == GRU_MODE) && batch_sizes.empty());
  // Traced inference gives the states an axis for the one layer.
  require(hidden.rank() == 2 || (hidden.rank() == 3 && hidden.extent(0) == 1 && !is_training));
  Ints state_shape = hidden.shape();
  Layer layer({x, input_weight, hidden_weight, input_bias, hidden_bias}, has_biases, is_reversed);
  Values results = (mode == LSTM_MODE ? Lstm::forward : Gru::forward)(
      layer, widened(rows_of(hidden)), widened(rows_of(cell)));
  results[1] = reshape(results[1], state_shape);
  results[2] = reshape(results[2], state_shape);
  for (size_t i = 0; i + 1 < results.size(); i++)
    results[i] = cast(results[i], x.dtype());
  return results;
}

// A layer without biases still has two arguments for them, of any shape.
Values backward(Value x, Value input_weight, Value hidden_weight, Value input_bias,
                Value hidden_bias, Value hidden, Value cell, Value outputs, Ignored, Ignored,
                Value outputs_grad, Value hidden_grad, Value cell_grad, bool is_reversed,
                int64_t mode, Ignored, Ignored, bool has_biases, Ignored, Ignored, Ignored, Ignored,
                Value workspace) {
  require(workspace.rank() == 3);
  Layer layer({x, input_weight, hidden_weight, input_bias, hidden_bias}, has_biases, is_reversed);
  Value earlier = layer.earlier_states(hidden, outputs);
  hidden_grad = hidden_grad ? widened(hidden_grad) : zeros(hidden.shape(), workspace.dtype());
  cell_grad = cell_grad ? widened(cell_grad) : zeros(cell.shape(), workspace.dtype());
  Values grads = mode == LSTM_MODE
                     ? Lstm::backward(layer, workspace, earlier, widened(cell), outputs_grad,
                                      hidden_grad, cell_grad)
                     : Gru::backward(layer, workspace, earlier, outputs_grad, hidden_grad);
  if (!has_biases) {
    grads.resize(grads.size() - 2);
    for (Value bias : {input_bias, hidden_bias})
      grads.push_back(zeros(bias.shape(), x.dtype()));
  }
  grads.insert(grads.end(), {hidden_grad, cell_grad});
  for (Value &grad : grads)
    grad = cast(grad, x.dtype());
  return grads;
}

} // namespace

Table recurrent_table() {
  return {{"mkldnn_rnn_layer", forward}, {"mkldnn_rnn_layer_backward", backward}};
}

} // namespace lt
