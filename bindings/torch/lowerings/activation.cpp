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
  return cast(grad * slope(widened(x)), x.dtype());
}

Value silu_backward(Value grad, Value x) {
  Value wide = widened(x), gate = lt_sigmoid(wide);
  return cast(grad * gate * (1 + wide * (1 - gate)), x.dtype());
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
  Value wide = widened(x);
  return cast(where(wide > 0, wide, Value(lt_expm1(wide * input_scale)) * alpha) * scale,
              x.dtype());
}

Values dropout(Value x, double p, std::optional<bool> is_training) {
  if (!is_training.value_or(true)) return {x, lt_ones_like(x, LT_BOOL, nullptr)};
  Ints shape = x.shape();
  Value is_kept = Value(lt_random_uniform(LIST(shape), 0, 1, LT_FLOAT32, device, nullptr)) >= p;
  return {cast(widened(x) * is_kept * (p < 1 ? 1 / (1 - p) : 0), x.dtype()), is_kept};
}

Value dropout_backward(Value grad, Value is_kept, double scale) {
  return cast(widened(grad) * is_kept * scale, grad.dtype());
}

} // namespace

Table activation_table() {
  return {
      {"relu", lt_relu},
      {"gelu", gelu},
      {"gelu_backward", gelu_backward},
      {"silu", lt_silu},
      {"silu_backward", silu_backward},
      {"sigmoid", lt_sigmoid},
      {"sigmoid_backward", sigmoid_backward},
      {"tanh_backward", tanh_backward},
      {"threshold", threshold},
      {"threshold_backward", threshold_backward},
      {"leaky_relu", lt_leaky_relu},
      {"leaky_relu_backward", leaky_relu_backward},
      {"hardtanh", hardtanh},
      {"hardtanh_backward", hardtanh_backward},
      {"elu", elu},
      {"softplus", lt_softplus},
      {"mish", lt_mish},
      {"hardsigmoid", lt_hardsigmoid},
      {"hardswish", lt_hardswish},
      {"native_dropout", dropout},
      {"native_dropout_backward", dropout_backward},
  };
}

} // namespace lt
