// Gathers, scatters, and indexing by tensors.
#include "lowerings/table.h"

namespace lt {
namespace {

using Subscripts = std::vector<lt_subscript>;

// An absent index keeps its axis, and one of uint8 is a mask.
Subscripts subscripts_of(const Values &indices) {
  Subscripts subscripts;
  for (Value index : indices)
    subscripts.push_back({index ? LT_SUBSCRIPT_TENSOR : LT_SUBSCRIPT_SLICE, 0, INT64_MAX, 1,
                          index.dtype() == LT_UINT8 ? cast(index, LT_BOOL) : index});
  return subscripts;
}

Value index(Value x, const Values &indices) {
  Subscripts subscripts = subscripts_of(indices);
  return lt_index(x, LIST(subscripts));
}

Value index_put(Value x, const Values &indices, Value values, bool accumulate) {
  Subscripts subscripts = subscripts_of(indices);
  return lt_index_put(x, LIST(subscripts), values, accumulate);
}

Value put_along(Value x, int64_t dim, Value indices, Value values, bool accumulate) {
  require(indices.rank() <= 1 && indices.dtype() != LT_BOOL && indices.dtype() != LT_UINT8);
  Values subscripts(at_least_1d(x).axis(dim));
  subscripts.push_back(at_least_1d(indices));
  return back_to_0d(index_put(at_least_1d(x), subscripts, values, accumulate), x);
}

Value index_copy(Value x, int64_t dim, Value indices, Value values) {
  return put_along(x, dim, indices, values, false);
}

Value index_add(Value x, int64_t dim, Value indices, Value values, Value alpha) {
  return put_along(x, dim, indices, alpha.is_number(1) ? values : values * alpha, true);
}

Value index_select(Value x, int64_t dim, Value indices) {
  require(indices.rank() <= 1);
  return back_to_0d(lt_take(at_least_1d(x), at_least_1d(indices), dim), x);
}

Value take(Value x, Value indices) {
  return lt_take(x, indices, LT_AXIS_NONE);
}

Value gather(Value x, int64_t dim, Value indices) {
  if (indices.size() == 0) return zeros(indices.shape(), x.dtype());
  return back_to_0d(lt_gather(at_least_1d(x), at_least_1d(indices), dim), indices);
}

template <auto op, auto... extra> Value scatter(Value x, int64_t dim, Value indices, Value values) {
  if (indices.size() == 0) return x;
  return back_to_0d(op(at_least_1d(x), at_least_1d(indices), values, dim, extra...), x);
}

Value scatter_reduce(Value x, int64_t dim, Value indices, Value values, const std::string &how,
                     bool includes_self) {
  bool is_extreme = how == "amax" || how == "amin";
  Value start = x;
  // An extreme can start from any of its own values.
  if (!includes_self)
    start =
        scatter<lt_scatter>(x, dim, indices, is_extreme ? values : Value(how == "prod" ? 1 : 0));
  if (how == "amax")
    return scatter<lt_scatter_reduce, LT_COMBINE_MAXIMUM>(start, dim, indices, values);
  if (how == "amin")
    return scatter<lt_scatter_reduce, LT_COMBINE_MINIMUM>(start, dim, indices, values);
  if (how == "prod")
    return scatter<lt_scatter_reduce, LT_COMBINE_MULTIPLY>(start, dim, indices, values);
  Value sums = scatter<lt_scatter_add>(start, dim, indices, values);
  if (how == "sum") return sums;
  require(how == "mean");
  Value counts = lt_full_like(x, Value(includes_self), LT_INT64, nullptr);
  counts = lt_maximum(scatter<lt_scatter_add>(counts, dim, indices, 1), Value(1));
  return cast(x.is_inexact() ? sums / counts : Value(lt_floor_divide(sums, counts)), x.dtype());
}

Value embedding_backward(Value grad, Value indices, int64_t rows, int64_t padding_index,
                         bool scales_by_frequency) {
  Value wide = where(unsqueeze(cast(indices, LT_INT64) == padding_index, -1), 0, widened(grad));
  if (scales_by_frequency) {
    Value counts = index_put(zeros({rows}, LT_INT64), {indices}, 1, true);
    wide = wide / unsqueeze(take(counts, indices), -1);
  }
  return cast(index_put(zeros({rows, grad.extent(-1)}, wide.dtype()), {indices}, wide, true),
              grad.dtype());
}

Value nonzero(Value x) {
  Value positions = lt_matrix_transpose(lt_nonzero(at_least_1d(x)));
  return narrow(positions, 1, x.rank());
}

Values broadcast_together(Value a, Value b) {
  lt_tensor *tensors[] = {a, b}, *results[2];
  check(lt_broadcast_arrays(LIST(tensors), LIST(results)));
  return {results[0], results[1]};
}

Value masked_select(Value x, Value mask) {
  require(mask.dtype() == LT_BOOL);
  Values both = broadcast_together(x, mask);
  return index(both[0], {both[1]});
}

// The values are taken in order, so no count is needed, and no sync.
Value masked_scatter(Value x, Value mask, Value values) {
  require(mask.dtype() == LT_BOOL && values.size() > 0);
  mask = broadcast_together(x, mask)[1];
  Value ordinals = reshape(lt_cumulative_sum(mask, LT_AXIS_NONE, false, LT_INT64), mask.shape());
  return where(mask, take(values, where(mask, ordinals - 1, 0)), x);
}

Values unique(Value x, Ignored, bool wants_inverse, bool wants_counts) {
  lt_tensor *values, *firsts, *inverse, *counts;
  check(lt_unique_all(x, &values, &firsts, &inverse, &counts));
  return {values, wants_inverse || wants_counts ? Value(inverse) : zeros({0}, LT_INT64),
          wants_counts ? Value(counts) : zeros({0}, LT_INT64)};
}

} // namespace

Table indexing_table() {
  return {
      {"index.Tensor", index},
      {"index_put _index_put_impl_", index_put},
      {"index_copy index_fill.int_Scalar index_fill.int_Tensor", index_copy},
      {"index_add", index_add},
      {"index_select", index_select},
      {"take", take},
      {"gather", gather},
      {"scatter.src scatter.value", scatter<lt_scatter>},
      {"scatter_add", scatter<lt_scatter_add>},
      {"scatter_reduce.two", scatter_reduce},
      {"embedding_dense_backward", embedding_backward},
      {"nonzero", nonzero},
      {"masked_select", masked_select},
      {"masked_scatter", masked_scatter},
      {"_unique2", unique},
  };
}

} // namespace lt
