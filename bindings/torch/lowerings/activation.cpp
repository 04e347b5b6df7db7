// Activations, and the gradients that training meets most.
#include "lowerings/table.h"

namespace lt {
namespace {

bool is_tanh_form(const std::string &approximation) {
  require(approximation == "none" || approximation == "tanh");
  return approximation == "tanh";
}

Value gelu(Value x, const std::string &approximation) {
  return lt_gelu(x, is_tanh_form(approximation));
}

Value gelu_slope(Value x) {
  Value distribution = 0.5 * (1 + Value(lt_erf(x * M_SQRT1_2)));
  return distribution + x * Value(lt_exp(x * x * -0.5)) * (0.5 * M_2_SQRTPI * M_SQRT1_2);
}

Value approximate_gelu_slope(Value x) {
  const double slope = M_2_SQRTPI * M_SQRT1_2, cubic = slope * 0.044715;
  Value square = x * x, odd = lt_tanh(x * (slope + cubic * square));
  return 0.5 * (1 + odd + x * (1 - odd * odd) * (slope + 3 * cubic * square));
}

Value gelu_backward(Value grad, Value x, const std::string &approximation) {
  auto slope = is_tanh_form(approximation) ? approximate_gelu_slope : gelu_slope;
  return grad * slope(x);
}

Value silu_backward(Value grad, Value x) {
  Value gate = lt_sigmoid(x);
  return grad * gate * (1 + x * (1 - gate));
}

Value sigmoid_backward(Value grad, Value y) {
  return grad * Value(lt_conj((1 - y) * y));
}

Value tanh_backward(Value grad, Value y) {
  return grad * Value(lt_conj(1 - y * y));
}

Value threshold(Value x, Value limit, Value value) {
  return where(x <= limit, cast(value, x.dtype()), x);
}

Value threshold_backward(Value grad, Value x, Value limit) {
  return where(x <= limit, 0, grad);
}

Value leaky_relu_backward(Value grad, Value x, Value slope) {
  return where(x > 0, grad, grad * slope);
}

Value hardtanh(Value x, Value low, Value high) {
  return lt_clip(x, cast(low, x.dtype()), cast(high, x.dtype()));
}

Value hardtanh_backward(Value grad, Value x, Value low, Value high) {
  return where((x <= low) | (x >= high), 0, grad);
}

Value elu(Value x, double alpha, double scale, double input_scale) {
  return where(x > 0, x, Value(lt_expm1(x * input_scale)) * alpha) * scale;
}

Values dropout(Value x, double p, std::optional<bool> is_training) {
  require(x.is_inexact());
  if (!is_training.value_or(true)) return {x, lt_ones_like(x, LT_BOOL, nullptr)};
  Ints shape = x.shape();
  Value is_kept = Value(lt_random_uniform(LIST(shape), 0, 1, LT_FLOAT32, device, nullptr)) >= p;
  return {x * is_kept * (p < 1 ? 1 / (1 - p) : 0), is_kept};
}

Value dropout_backward(Value grad, Value is_kept, double scale) {
  return grad * is_kept * scale;
}

} // namespace

Table activation_table() {
  return {
      {"relu", lt_relu, LIKE_OPERANDS},
      {"gelu", gelu, PROMOTES},
      {"gelu_backward", gelu_backward, WIDENS},
      {"silu", lt_silu, PROMOTES},
      {"silu_backward", silu_backward, WIDENS},
      {"sigmoid", lt_sigmoid, PROMOTES},
      {"sigmoid_backward", sigmoid_backward, WIDENS},
      {"tanh_backward", tanh_backward, WIDENS},
      {"threshold", threshold, PROMOTES},
      {"threshold_backward", threshold_backward, PROMOTES},
      {"leaky_relu", lt_leaky_relu, WIDENS},
      {"leaky_relu_backward", leaky_relu_backward, WIDENS},
      {"hardtanh", hardtanh, LIKE_FIRST},
      {"hardtanh_backward", hardtanh_backward, PROMOTES | LIKE_OPERANDS},
      {"elu", elu, WIDENS},
      {"softplus", lt_softplus, WIDENS},
      {"mish", lt_mish, PROMOTES},
      {"hardsigmoid", lt_hardsigmoid, PROMOTES},
      {"hardswish", lt_hardswish, LIKE_OPERANDS},
      {"native_dropout", dropout, WIDENS | LIKE_FIRST},
      {"native_dropout_backward", dropout_backward, WIDENS | LIKE_OPERANDS},
  };
}

} // namespace lt
