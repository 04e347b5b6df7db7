// Ops that PyTorch composes of others, taken whole when no gradient is needed. That saves the
// dispatch of each part, and recording what only a backward pass would read. A lowering takes just
// the common case: for any other, and for every error, PyTorch's composition runs.
#include "lowerings/indices.h"
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

// Tensors that are left out do not count.
void require_one_float_dtype(Value x, std::initializer_list<Value> others) {
  require(x.is_inexact() && !x.is_complex() && x.size() > 0);
  for (Value other : others)
    require(!other || (other.dtype() == x.dtype() && other.size() > 0));
}

Value linear(Value x, Value weight, Value bias) {
  require_one_float_dtype(x, {weight, bias});
  require(x.rank() >= 2 && weight.rank() == 2 && (!bias || bias.rank() == 1));
  return lt_linear(x, weight, bias);
}

template <int rank>
Value whole_convolution(Value x, Value weight, Value bias, const Ints &stride, const Ints &padding,
                        const Ints &dilation, int64_t groups) {
  require_one_float_dtype(x, {weight, bias});
  require(x.rank() == rank + 2 && weight.rank() == rank + 2);
  for (const Ints *list : {&stride, &padding, &dilation})
    require(list->size() == rank);
  return lt_conv(x, weight, bias, LIST(stride), LIST(padding), LIST(dilation), groups);
}

Value max_pool2d(Value x, const Ints &size, const Ints &stride, const Ints &padding,
                 const Ints &dilation, bool ceil_mode) {
  require_one_float_dtype(x, {});
  require(x.rank() == 4 && size.size() == 2);
  return lt_max_pool(x, LIST(size), LIST(stride), LIST(padding), LIST(dilation), ceil_mode);
}

Value whole_layer_norm(Value x, const Ints &shape, Value weight, Value bias, double eps) {
  require_one_float_dtype(x, {weight, bias});
  int64_t axis = x.rank() - std::ssize(shape);
  require(!shape.empty() && axis >= 0 &&
          std::equal(shape.begin(), shape.end(), lt_tensor_shape(x) + axis));
  return lt_layer_norm(x, axis, weight, bias, eps);
}

Value whole_group_norm(Value x, int64_t groups, Value weight, Value bias, double eps) {
  require_one_float_dtype(x, {weight, bias});
  return lt_group_norm(x, groups, weight, bias, eps);
}

Value whole_batch_norm(Value x, Value weight, Value bias, Value mean, Value variance,
                       bool is_training, Ignored, double eps) {
  require(!is_training && mean && variance);
  require_one_float_dtype(x, {weight, bias, mean, variance});
  return lt_batch_norm(x, mean, variance, weight, bias, eps);
}

Value attention(Value query, Value key, Value value, Value mask, double dropout, bool is_causal,
                std::optional<double> scale, bool allows_groups) {
  require_one_float_dtype(query, {key, value});
  require(dropout == 0 && query.rank() == 4 && key.rank() == 4 && key.shape() == value.shape() &&
          query.extent(0) == key.extent(0) && !std::isnan(scale.value_or(1)));
  require(allows_groups ? query.extent(1) % key.extent(1) == 0 : query.extent(1) == key.extent(1));
  require(!mask || (!is_causal && mask.rank() >= 2 &&
                    (mask.dtype() == LT_BOOL || mask.dtype() == query.dtype())));
  return lt_scaled_dot_product_attention(query, key, value, mask, is_causal, scale.value_or(NAN));
}

// The composition leaves the check to scatter, which counts a negative class from the end.
Value one_hot(Value classes, int64_t count) {
  require(classes.dtype() == LT_INT64 && classes.size() > 0 && (count > 0 || count == -1));
  if (count == -1) {
    check(lt_to_host(lt_max(classes, nullptr, 0, false), &count, sizeof count));
    count = std::max<int64_t>(count + 1, 1);
  }
  Value checked = lt_take(arange(count), classes_within(classes, count), 0);
  return cast(unsqueeze(checked, -1) == arange(count), LT_INT64);
}

} // namespace

Table composite_table() {
  return {
      {"linear", linear},
      {"conv1d", whole_convolution<1>, CONVOLVES},
      {"conv2d", whole_convolution<2>, CONVOLVES},
      {"conv3d", whole_convolution<3>, CONVOLVES},
      {"max_pool2d", max_pool2d, FORMAT_OF_FIRST},
      {"layer_norm", whole_layer_norm},
      {"group_norm", whole_group_norm, FORMAT_OF_FIRST},
      {"batch_norm", whole_batch_norm, FORMAT_OF_FIRST},
      {"one_hot", one_hot, CHECKS_INDICES},
      {"scaled_dot_product_attention", attention, LIKE_QUERY},
  };
}

} // namespace lt
