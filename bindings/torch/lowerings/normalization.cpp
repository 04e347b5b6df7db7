// Softmax and the norms, with the statistics that PyTorch saves for their gradients.
#include "lowerings/table.h"

namespace lt {
namespace {

template <auto op> Value softmax(Value x, int64_t dim, bool gives_float32) {
  return back_to_0d(op(at_least_1d(gives_float32 ? widened(x) : x), dim), x);
}

Value row_sums(Value x, int64_t dim) {
  return x.rank() ? sum(x, {dim}, true) : x;
}

Value softmax_backward(Value grad, Value y, int64_t dim, lt_dtype dtype) {
  Value wide = widened(grad);
  return cast(y * (wide - row_sums(wide * y, dim)), dtype);
}

Value log_softmax_backward(Value grad, Value y, int64_t dim, lt_dtype dtype) {
  Value wide = widened(grad);
  return cast(wide - Value(lt_exp(widened(y))) * row_sums(wide, dim), dtype);
}

// Of a widened tensor over some axes, which they keep.
struct Statistics {
  Value mean, variance, scale;

  Statistics(Value x, const Ints &axes, double eps) : mean(lt::mean(x, axes)) {
    variance = lt::mean(lt_square(x - mean), axes);
    scale = lt_rsqrt(variance + eps);
  }
};

Value affine(Value x, Value weight, Value bias) {
  if (weight) x = x * weight;
  return bias ? x + bias : x;
}

// The gradient of standardizing over `axes`, from that of its result `unit`.
Value standardize_backward(Value grad, Value unit, Value scale, const Ints &axes) {
  return (grad - mean(grad, axes) - unit * mean(grad * unit, axes)) * scale;
}

// The gradients of the input, the weight and the bias that the mask asks for.
Values masked_gradients(Value x_grad, Value weight_grad, Value bias_grad, Value x, Value weight,
                        const Ints &mask) {
  lt_dtype dtype = (weight ? weight : x).dtype();
  return {mask[0] ? cast(reshape(x_grad, x.shape()), x.dtype()) : Value(),
          mask[1] ? cast(weight_grad, dtype) : Value(), mask[2] ? cast(bias_grad, dtype) : Value()};
}

Values norm_gradients(Value x_grad, Value grad, Value unit, const Ints &shared_axes, Value x,
                      Value weight, const Ints &mask) {
  return masked_gradients(x_grad, sum(grad * unit, shared_axes), sum(grad, shared_axes), x, weight,
                          mask);
}

Values layer_norm(Value x, const Ints &shape, Value weight, Value bias, double eps) {
  Ints whole = x.shape();
  require(!shape.empty() && shape.size() <= whole.size() && x.size() > 0 &&
          std::equal(shape.rbegin(), shape.rend(), whole.rbegin()));
  int64_t axis = x.rank() - std::ssize(shape);
  // Inference drops the statistics, so they are computed only for training.
  Statistics statistics(widened(x), range(axis, x.rank()), eps);
  lt_dtype dtype = (weight ? weight : x).dtype();
  return {lt_layer_norm(x, axis, weight, bias, eps), cast(statistics.mean, dtype),
          cast(statistics.scale, dtype)};
}

Values layer_norm_backward(Value grad, Value x, const Ints &shape, Value mean, Value scale,
                           Value weight, Ignored, const Ints &mask) {
  int64_t axis = x.rank() - std::ssize(shape);
  Value unit = (widened(x) - mean) * scale;
  grad = widened(grad);
  Value x_grad = standardize_backward(affine(grad, weight, {}), unit, scale, range(axis, x.rank()));
  return norm_gradients(x_grad, grad, unit, range(0, axis), x, weight, mask);
}

Value per_channel(Value vector, Value x) {
  require(!vector || vector.size() == x.extent(1));
  return vector ? along(widened(vector), 1, x.rank()) : vector;
}

Ints all_but_channels(Value x) {
  Ints axes = range(2, x.rank());
  axes.insert(axes.begin(), 0);
  return axes;
}

void update_running(Value running, Value batch, double momentum) {
  if (running)
    check(lt_assign(running, running * (1 - momentum) + reshape(batch, {-1}) * momentum));
}

Values batch_norm(Value x, Value weight, Value bias, Value running_mean, Value running_variance,
                  bool is_training, double momentum, double eps) {
  lt_dtype dtype = (weight ? weight : x).dtype();
  require(x.size() > 0 && (is_training || (running_mean && running_variance)));
  if (!is_training)
    return {lt_batch_norm(x, running_mean, running_variance, weight, bias, eps), zeros({0}, dtype),
            zeros({0}, dtype)};
  Statistics batch(widened(x), all_but_channels(x), eps);
  Value result =
      affine((x - batch.mean) * batch.scale, per_channel(weight, x), per_channel(bias, x));
  double count = double(x.size() / x.extent(1));
  update_running(running_mean, batch.mean, momentum);
  update_running(running_variance, batch.variance * (count / (count - 1)), momentum);
  return {cast(result, x.dtype()), cast(reshape(batch.mean, {-1}), dtype),
          cast(reshape(batch.scale, {-1}), dtype)};
}

Values batch_norm_without_running(Value x, Value weight, Value bias, bool is_training,
                                  double momentum, double eps) {
  return batch_norm(x, weight, bias, {}, {}, is_training, momentum, eps);
}

// Its last result is a workspace of cuDNN's.
Values batch_norm_with_update(Value x, Value weight, Value bias, Value running_mean,
                              Value running_variance, double momentum, double eps) {
  Values results = batch_norm(x, weight, bias, running_mean, running_variance, true, momentum, eps);
  results.push_back(zeros({0}, LT_UINT8));
  return results;
}

Values batch_norm_backward(Value grad, Value x, Value weight, Value running_mean,
                           Value running_variance, Value mean, Value scale, bool is_training,
                           double eps, const Ints &mask) {
  mean = per_channel(is_training ? mean : running_mean, x);
  scale = per_channel(is_training ? scale : Value(lt_rsqrt(running_variance + eps)), x);
  Value unit = (widened(x) - mean) * scale, gain = affine(scale, per_channel(weight, x), {});
  grad = widened(grad);
  Ints axes = all_but_channels(x);
  Value weight_grad = sum(grad * unit, axes, true), bias_grad = sum(grad, axes, true);
  double share = double(x.extent(1)) / double(x.size());
  if (is_training) grad = grad - bias_grad * share - unit * (weight_grad * share);
  return masked_gradients(grad * gain, reshape(weight_grad, {-1}), reshape(bias_grad, {-1}), x,
                          weight, mask);
}

// Splits the channels into groups. No axes are joined, so the channels can stay last in memory.
Value grouped(Value x, int64_t groups) {
  Ints shape = x.shape();
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  return reshape(x, shape);
}

Values group_norm(Value x, Value weight, Value bias, int64_t batch, int64_t channels, Ignored,
                  int64_t groups, double eps) {
  require(x.size() > 0 && x.rank() >= 2 && x.extent(0) == batch && x.extent(1) == channels);
  Value result = lt_group_norm(x, groups, weight, bias, eps);
  Statistics statistics(grouped(widened(x), groups), range(2, x.rank() + 1), eps);
  lt_dtype dtype = (weight ? weight : x).dtype();
  return {result, cast(reshape(statistics.mean, {batch, groups}), dtype),
          cast(reshape(statistics.scale, {batch, groups}), dtype)};
}

Values group_norm_backward(Value grad, Value x, Value mean, Value scale, Value weight,
                           int64_t batch, int64_t channels, Ignored, int64_t groups,
                           const Ints &mask) {
  require(x.size() > 0 && groups > 0 && x.rank() >= 2 && x.extent(0) == batch &&
          x.extent(1) == channels);
  Ints per_group(x.rank() + 1, 1);
  per_group[0] = batch;
  per_group[1] = groups;
  scale = reshape(scale, per_group);
  Value unit = (grouped(widened(x), groups) - reshape(mean, per_group)) * scale;
  grad = reshape(widened(grad), x.shape());
  Value weighted = grouped(affine(grad, per_channel(weight, x), {}), groups);
  return norm_gradients(standardize_backward(weighted, unit, scale, range(2, x.rank() + 1)), grad,
                        reshape(unit, x.shape()), all_but_channels(x), x, weight, mask);
}

} // namespace

Table normalization_table() {
  return {
      {"_softmax", softmax<lt_softmax>},
      {"_softmax_backward_data", softmax_backward},
      {"_log_softmax", softmax<lt_log_softmax>},
      {"_log_softmax_backward_data", log_softmax_backward},
      {"native_layer_norm", layer_norm},
      {"native_layer_norm_backward", layer_norm_backward},
      {"native_batch_norm _native_batch_norm_legit", batch_norm, FORMAT_OF_FIRST},
      {"_native_batch_norm_legit.no_stats", batch_norm_without_running, FORMAT_OF_FIRST},
      {"_batch_norm_with_update", batch_norm_with_update, FORMAT_OF_FIRST},
      {"native_batch_norm_backward", batch_norm_backward, FORMAT_OF_SECOND},
      {"native_group_norm", group_norm, FORMAT_OF_FIRST},
      {"native_group_norm_backward", group_norm_backward, FORMAT_OF_SECOND},
  };
}

} // namespace lt
