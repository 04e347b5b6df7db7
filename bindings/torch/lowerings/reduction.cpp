// Reductions, scans and sorts.
#include "lowerings/table.h"

namespace lt {
namespace {

// No dimensions means all of them, and a 0-d tensor has a dimension 0 and -1.
Ints axes_of(Value x, const Ints &dims) {
  bool is_the_only_one = x.rank() == 0 && dims.size() == 1 && (dims[0] == 0 || dims[0] == -1);
  return dims.empty() || is_the_only_one ? range(0, x.rank()) : dims;
}

template <auto op> Value reduce(Value x, const Ints &dims, bool keepdim) {
  Ints axes = axes_of(x, dims);
  return op(x, LIST(axes), keepdim);
}

template <auto op> Value reduce_all(Value x) {
  return reduce<op>(x, {}, false);
}

// Every integer dtype is summed as int64, unsigned ones too.
lt_dtype total_dtype(Value x, lt_dtype asked) {
  return asked != LT_DTYPE_DEFAULT || x.is_inexact() ? asked : LT_INT64;
}

template <auto op> Value total(Value x, const Ints &dims, bool keepdim, lt_dtype dtype) {
  Ints axes = axes_of(x, dims);
  return op(x, LIST(axes), keepdim, total_dtype(x, dtype));
}

Value product_of_all(Value x, lt_dtype dtype) {
  return total<lt_prod>(x, {}, false, dtype);
}

Value average(Value x, const Ints &dims, bool keepdim, lt_dtype dtype) {
  x = cast(x, dtype);
  require(x.is_inexact());
  return reduce<lt_mean>(x, dims, keepdim);
}

template <auto op> Value truth(Value x, const std::optional<Ints> &dims, bool keepdim) {
  Value result =
      dims && dims->empty() ? cast(x, LT_BOOL) : reduce<op>(x, dims.value_or(Ints()), keepdim);
  return x.dtype() == LT_UINT8 ? cast(result, LT_UINT8) : result;
}

template <auto op> Value truth_of_all(Value x) {
  return truth<op>(x, std::nullopt, false);
}

template <auto extreme, auto position> Values with_indices(Value x, const Ints &dim, bool keepdim) {
  return {reduce<extreme>(x, dim, keepdim), reduce<position>(x, dim, keepdim)};
}

Values minimum_and_maximum(Value x, const Ints &dim, bool keepdim) {
  return {reduce<lt_min>(x, dim, keepdim), reduce<lt_max>(x, dim, keepdim)};
}

template <auto op>
Value spread(Value x, const Ints &dims, std::optional<double> correction, bool keepdim) {
  Ints axes = axes_of(x, dims);
  require(x.is_inexact() && correction.value_or(1) <= 1);
  return op(x, LIST(axes), keepdim, correction.value_or(1));
}

template <auto op>
Values spread_and_mean(Value x, const Ints &dims, std::optional<double> correction, bool keepdim) {
  return {spread<op>(x, dims, correction, keepdim), reduce<lt_mean>(x, dims, keepdim)};
}

Value count_nonzero(Value x, const Ints &dims) {
  return reduce<lt_count_nonzero>(x, dims, false);
}

Value norm_of_magnitudes(Value x, double order, const Ints &dims, bool keepdim) {
  auto add_up = [&](Value terms) { return total<lt_sum>(terms, dims, keepdim, x.dtype()); };
  if (std::isinf(order)) return (order > 0 ? reduce<lt_max> : reduce<lt_min>)(x, dims, keepdim);
  if (order == 0) return add_up(x != 0);
  if (order == 1) return add_up(x);
  if (order == 2) return lt_sqrt(add_up(x * x));
  return lt_pow(add_up(lt_pow(x, Value(order))), Value(1 / order));
}

Value vector_norm(Value x, double order, const Ints &dims, bool keepdim, lt_dtype dtype) {
  require(x.is_inexact() && x.size() > 0);
  Value magnitudes = lt_abs(cast(x, dtype));
  return cast(norm_of_magnitudes(widened(magnitudes), order, dims, keepdim), magnitudes.dtype());
}

Value distances(Value a, Value b, double order) {
  require(a.extent(-1) == b.extent(-1));
  return vector_norm(unsqueeze(a, -2) - unsqueeze(b, -3), order, {-1}, false, LT_DTYPE_DEFAULT);
}

template <auto op> Value running(Value x, int64_t dim, lt_dtype dtype) {
  return back_to_0d(op(at_least_1d(x), dim, false, total_dtype(x, dtype)), x);
}

// The index is that of the latest element which is the extreme so far, or is a NaN.
template <auto op> Values running_extreme(Value x, int64_t dim) {
  Value line = at_least_1d(x), extremes = op(line, dim);
  Value places = along(arange(line.extent(dim)), line.axis(dim), line.rank());
  Value indices = lt_cumulative_max(where((line == extremes) | (line != line), places, 0), dim);
  return {back_to_0d(extremes, x), back_to_0d(indices, x)};
}

Values sort(Value x, Ignored, int64_t dim, bool descending) {
  Value keys = at_least_1d(x);
  return {back_to_0d(lt_sort(keys, dim, descending), x),
          back_to_0d(lt_argsort(keys, dim, descending), x)};
}

Values topk(Value x, int64_t k, int64_t dim, bool largest) {
  lt_tensor *values, *indices;
  require(x.rank() > 0 || k == 1);
  check(lt_topk(at_least_1d(x), k, dim, largest, &values, &indices));
  return {back_to_0d(values, x), back_to_0d(indices, x)};
}

Value searchsorted(Value sorted, Value values, bool is_int32, bool right, const std::string &side,
                   Value sorter) {
  require(side.empty() || side == "right" || (side == "left" && !right));
  Value places = lt_searchsorted(sorted, values, right || side == "right", sorter);
  return is_int32 ? cast(places, LT_INT32) : places;
}

Value bucketize(Value values, Value boundaries, bool is_int32, bool right) {
  require(boundaries.rank() == 1);
  return searchsorted(boundaries, values, is_int32, right, "", Value());
}

Value isin(Value x, Value candidates, Ignored, bool invert) {
  return lt_isin(x, candidates, invert);
}

// It takes integers too, as a GPU does. Equal bounds stand for the extremes of `x`. For floats
// those are left to the CPU, which has the message for an infinity.
Value histogram(Value x, int64_t bins, double least, double greatest) {
  lt_dtype dtype = x.dtype(), exact = dtype == LT_FLOAT32 ? dtype : LT_FLOAT64;
  bool is_integer = !x.is_inexact() && dtype != LT_BOOL;
  require(bins > 0 && least <= greatest && std::isfinite(float(greatest) - float(least)) &&
          (is_integer || (dtype == exact && float(least) < float(greatest))));
  x = cast(reshape(x, {x.size()}), exact);
  Value low = cast(least, exact), high = cast(greatest, exact);
  if (least == greatest && x.size() > 0) {
    Value lowest = reduce_all<lt_min>(x), highest = reduce_all<lt_max>(x);
    Value margin = cast(lowest == highest, exact);
    low = lowest - margin;
    high = highest + margin;
  }
  Value places =
      lt_clip(cast((x - low) * bins / (high - low), LT_INT64), Value(0), Value(bins - 1));
  Value counts = cast((x >= low) & (x <= high), LT_INT64);
  return cast(lt_scatter_add(zeros({bins}, LT_INT64), places, counts, 0), dtype);
}

} // namespace

Table reduction_table() {
  return {
      {"sum.dim_IntList", total<lt_sum>},
      {"prod.dim_int", total<lt_prod>},
      {"prod", product_of_all},
      {"mean.dim", average},
      {"amax", reduce<lt_max>},
      {"amin", reduce<lt_min>},
      {"max", reduce_all<lt_max>},
      {"min", reduce_all<lt_min>},
      {"max.dim", with_indices<lt_max, lt_argmax>},
      {"min.dim", with_indices<lt_min, lt_argmin>},
      {"aminmax", minimum_and_maximum},
      {"argmax", reduce<lt_argmax>},
      {"argmin", reduce<lt_argmin>},
      {"all.dim all.dims", truth<lt_all>},
      {"any.dim any.dims", truth<lt_any>},
      {"all", truth_of_all<lt_all>},
      {"any", truth_of_all<lt_any>},
      {"var.correction", spread<lt_var>},
      {"std.correction", spread<lt_std>},
      {"var_mean.correction", spread_and_mean<lt_var>},
      {"std_mean.correction", spread_and_mean<lt_std>},
      {"logsumexp", reduce<lt_logsumexp>, TO_FLOAT},
      {"count_nonzero.dim_IntList", count_nonzero},
      {"linalg_vector_norm", vector_norm},
      {"_cdist_forward", distances},
      {"cumsum", running<lt_cumulative_sum>},
      {"cumprod", running<lt_cumulative_prod>},
      {"cummax", running_extreme<lt_cumulative_max>},
      {"cummin", running_extreme<lt_cumulative_min>},
      {"sort.stable", sort},
      {"topk", topk},
      {"searchsorted.Tensor searchsorted.Scalar", searchsorted},
      {"bucketize.Tensor bucketize.Scalar", bucketize},
      {"histc", histogram},
      {"isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", isin},
  };
}

} // namespace lt
