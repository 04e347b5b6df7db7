// One direction of one layer of an LSTM or a GRU. Only the products with the hidden state are in
// the loop: those with the inputs, and the gradients of the weights, take all times at once.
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

// Its workspace has the gates before their activations, and then the cell.
struct Lstm {
  enum Part { ADMIT, FORGET, CANDIDATE, EMIT, CELL, GATE_COUNT = CELL, PART_COUNT };

  Value admit, forget, candidate, emit;

  Lstm(const Layer &layer, Value raw)
      : admit(lt_sigmoid(layer.parts(raw, ADMIT))), forget(lt_sigmoid(layer.parts(raw, FORGET))),
        candidate(lt_tanh(layer.parts(raw, CANDIDATE))), emit(lt_sigmoid(layer.parts(raw, EMIT))) {}

  static Values forward(const Layer &layer, Value hidden, Value cell) {
    Value bias = layer.input_bias ? layer.input_bias + layer.hidden_bias : Value();
    Value from_inputs = lt_linear(layer.x, layer.input_weight, bias);
    Value outputs = layer.series(1), workspace = layer.series(PART_COUNT);
    for (int64_t step = 0; step < layer.length(); step++) {
      int64_t time = layer.time_of(step);
      Value raw = Value(lt_linear(hidden, layer.hidden_weight, nullptr)) + at(from_inputs, time);
      check(lt_assign(layer.parts(at(workspace, time), 0, GATE_COUNT), raw));
      Lstm gates(layer, raw);
      cell = gates.forget * cell + gates.admit * gates.candidate;
      hidden = gates.emit * Value(lt_tanh(cell));
      check(lt_assign(at(outputs, time), hidden));
      check(lt_assign(layer.parts(at(workspace, time), CELL), cell));
    }
    return {outputs, hidden, cell, workspace};
  }

  // The gradients of the last states become those of the first.
  static Values backward(const Layer &layer, Value workspace, Value earlier, Value first_cell,
                         Value outputs_grad, Value &hidden_grad, Value &cell_grad) {
    Value cells = layer.parts(workspace, CELL), raw_grads = layer.series(GATE_COUNT);
    for (int64_t step = layer.length() - 1; step >= 0; step--) {
      int64_t time = layer.time_of(step);
      if (outputs_grad) hidden_grad = hidden_grad + at(outputs_grad, time);
      auto [admit, forget, candidate, emit] = Lstm(layer, at(workspace, time));
      Value old_cell = step == 0 ? first_cell : at(cells, layer.time_of(step - 1));
      Value shown = lt_tanh(at(cells, time));
      cell_grad = cell_grad + hidden_grad * emit * (1 - shown * shown);
      Value raw_grad = joined({cell_grad * candidate * admit * (1 - admit),
                               cell_grad * old_cell * forget * (1 - forget),
                               cell_grad * admit * (1 - candidate * candidate),
                               hidden_grad * shown * emit * (1 - emit)},
                              -1);
      check(lt_assign(at(raw_grads, time), raw_grad));
      cell_grad = cell_grad * forget;
      hidden_grad = lt_matmul(raw_grad, layer.hidden_weight);
    }
    return layer.gradients(raw_grads, raw_grads, earlier);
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
    Value from_hidden_grads = layer.series(GATE_COUNT), candidate_grads = layer.series(1);
    for (int64_t step = layer.length() - 1; step >= 0; step--) {
      int64_t time = layer.time_of(step);
      if (outputs_grad) hidden_grad = hidden_grad + at(outputs_grad, time);
      Value saved = at(workspace, time);
      auto [reset, update, remembered, candidate] =
          Gru(layer, saved, layer.parts(saved, GATE_COUNT, GATE_COUNT));
      Value candidate_grad = hidden_grad * (1 - update) * (1 - candidate * candidate);
      Value grad = joined({candidate_grad * remembered * reset * (1 - reset),
                           hidden_grad * (at(earlier, time) - candidate) * update * (1 - update),
                           candidate_grad * reset},
                          -1);
      check(lt_assign(at(candidate_grads, time), candidate_grad));
      check(lt_assign(at(from_hidden_grads, time), grad));
      hidden_grad = Value(lt_matmul(grad, layer.hidden_weight)) + hidden_grad * update;
    }
    Value shared = layer.parts(from_hidden_grads, 0, CANDIDATE);
    return layer.gradients(joined({shared, candidate_grads}, -1), from_hidden_grads, earlier);
  }
};

Values forward(Value x, Value input_weight, Value hidden_weight, Value input_bias,
               Value hidden_bias, Value hidden, Value cell, bool is_reversed,
               const Ints &batch_sizes, int64_t mode, Ignored, Ignored, bool has_biases) {
  require((mode == LSTM_MODE || mode == GRU_MODE) && batch_sizes.empty() && hidden.rank() == 2);
  Layer layer({x, input_weight, hidden_weight, input_bias, hidden_bias}, has_biases, is_reversed);
  Values results =
      (mode == LSTM_MODE ? Lstm::forward : Gru::forward)(layer, widened(hidden), widened(cell));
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
