// Gathers, scatters, and indexing by tensors.
#include "lowerings/indices.h"
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

using Subscripts = std::vector<lt_subscript>;

bool is_mask(Value index) {
  return index.dtype() == LT_BOOL || index.dtype() == LT_UINT8;
}

// PyTorch takes no other dtype for positions.
Value positions(Value indices, int64_t extent) {
  require(indices.dtype() == LT_INT64 || indices.dtype() == LT_INT32);
  return within(indices, extent);
}

// An absent index keeps its axis.
Subscripts subscripts_of(Value x, const Values &indices) {
  Subscripts subscripts;
  bool picks_nothing = std::ranges::any_of(indices, [](Value i) { return i && i.size() == 0; });
  for (int64_t axis = 0; Value index : indices) {
    if (index && is_mask(index))
      index = cast(index, LT_BOOL);
    else if (index && !picks_nothing)
      positions(index, x.extent(axis));
    subscripts.push_back(
        {index ? LT_SUBSCRIPT_TENSOR : LT_SUBSCRIPT_SLICE, 0, INT64_MAX, 1, index});
    axis += index && is_mask(index) ? index.rank() : 1;
  }
  return subscripts;
}

Value index(Value x, const Values &indices) {
  Subscripts subscripts = subscripts_of(x, indices);
  return lt_index(x, LIST(subscripts));
}

Value index_put(Value x, const Values &indices, Value values, bool accumulate) {
  require(values.is_weak() || values.dtype() == x.dtype());
  Subscripts subscripts = subscripts_of(x, indices);
  return lt_index_put(x, LIST(subscripts), values, accumulate);
}

Value put_along(Value x, int64_t dim, Value indices, Value values, bool accumulate) {
  require(indices.rank() <= 1);
  Values subscripts(at_least_1d(x).axis(dim));
  subscripts.push_back(at_least_1d(positions(indices, at_least_1d(x).extent(dim))));
  return back_to_0d(index_put(at_least_1d(x), subscripts, values, accumulate), x);
}

Value index_fill(Value x, int64_t dim, Value indices, Value value) {
  require(value.rank() == 0 && (x.is_complex() || !value.is_complex()));
  return put_along(x, dim, indices, cast(value, x.dtype()), false);
}

Value index_copy(Value x, int64_t dim, Value indices, Value values) {
  return put_along(x, dim, indices, values, false);
}

Value index_add(Value x, int64_t dim, Value indices, Value values, Value alpha) {
  if (!alpha.is_number(1)) values = values * cast(alpha, values.dtype());
  return put_along(x, dim, indices, values, true);
}

Value index_select(Value x, int64_t dim, Value indices) {
  require(indices.rank() <= 1 && (x.rank() > 0 || indices.size() == 1));
  positions(indices, at_least_1d(x).extent(dim));
  return back_to_0d(lt_take(at_least_1d(x), at_least_1d(indices), dim), x);
}

Value embedding(Value weight, Value indices) {
  require(weight.rank() == 2);
  return lt_take(weight, positions(indices, weight.extent(0)), 0);
}

Value take(Value x, Value indices) {
  require(indices.dtype() == LT_INT64);
  return lt_take(x, within(indices, x.size()), LT_AXIS_NONE);
}

Value gather(Value x, int64_t dim, Value indices) {
  if (indices.size() == 0) return zeros(indices.shape(), x.dtype());
  positions(indices, at_least_1d(x).extent(dim));
  return back_to_0d(lt_gather(at_least_1d(x), at_least_1d(indices), dim), indices);
}

template <auto op, auto... extra> Value scatter(Value x, int64_t dim, Value indices, Value values) {
  if (indices.size() == 0) return x;
  positions(indices, at_least_1d(x).extent(dim));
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
    wide = wide / unsqueeze(index(counts, {indices}), -1);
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
  require(mask.dtype() == LT_BOOL && values.size() > 0 && values.dtype() == x.dtype());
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
      {"index.Tensor", index, INDEXES},
      {"index_put _index_put_impl_", index_put, LIKE_FIRST | CHECKS_INDICES},
      {"index_copy", index_copy, INDEXES},
      {"index_fill.int_Scalar index_fill.int_Tensor", index_fill, LIKE_FIRST | CHECKS_INDICES},
      {"embedding", embedding, INDEXES},
      {"index_add", index_add, INDEXES},
      {"index_select", index_select, INDEXES},
      {"take", take, INDEXES},
      {"gather", gather, INDEXES},
      {"scatter.src scatter.value", scatter<lt_scatter>, INDEXES},
      {"scatter_add", scatter<lt_scatter_add>, INDEXES},
      {"scatter_reduce.two", scatter_reduce, INDEXES},
      {"embedding_dense_backward", embedding_backward},
      {"nonzero", nonzero, AS_GIVEN},
      {"masked_select", masked_select, INDEXES},
      {"masked_scatter", masked_scatter, CHECKS_VALUES},
      {"_unique2", unique},
  };
}

} // namespace lt
