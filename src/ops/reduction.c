/* Reductions. */
#include "ops/reduction.h"

#include "ops/rule.h"
#include "ops/view.h"

#include <float.h>

static lt_tensor *finish_axes(lt_tensor *kept, unsigned axes, bool keep_axes) {
  return keep_axes ? kept : view_drop_axes(kept, axes);
}

lt_tensor *reduction_sum(lt_tensor *x, unsigned axes, bool keep_axes) {
  if (!x) return NULL;
  if (dtype_is(x->dtype, KIND_COMPLEX))
    return record_as_complex(record_reduce(PRIM_ADD, record_as_real(x), axes, keep_axes));
  return record_reduce(combine_for(PRIM_ADD, x->dtype), x, axes, keep_axes);
}

lt_tensor *reduction_mean(lt_tensor *x, unsigned axes, bool keep_axes) {
  return x ? lt_divide(reduction_sum(x, axes, keep_axes), given_int(axes_size(x, axes))) : NULL;
}

lt_tensor *reduction_extreme(Prim combine, lt_tensor *x, unsigned axes, bool keep_axes) {
  if (!x || !check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  if (axes_size(x, axes) == 0)
    return op_fail(LT_ERROR_SHAPE, "%s has no elements along the reduced axes", SHAPE_OF(x));
  return converted(record_reduce(combine, widened(x, x->dtype), axes, keep_axes), x->dtype);
}

lt_tensor *reduction_locate(Prim combine, lt_tensor *x, lt_tensor *labels, unsigned axes,
                            bool keep_axes) {
  lt_tensor *is_extreme = lt_equal(x, reduction_extreme(combine, x, axes, true));
  if (x && dtype_is(x->dtype, KIND_FLOAT)) is_extreme = lt_logical_or(is_extreme, lt_isnan(x));
  if (!labels) return NULL;
  Scalar last = scalar_int((int64_t)promote_integer_range(labels->dtype).max);
  lt_tensor *found = lt_where(is_extreme, labels, record_weak_constant(last));
  return converted(record_reduce(PRIM_MINIMUM, found, axes, keep_axes), LT_INT64);
}

lt_tensor *reduction_finite_peak(lt_tensor *x, unsigned axes) {
  if (!x) return NULL;
  if (x->size == 0) return reduction_sum(x, axes, true);
  lt_tensor *peak = reduction_extreme(PRIM_MAXIMUM, x, axes, true);
  return rule_hold_constant(lt_where(lt_isinf(peak), literal(0), peak));
}

lt_tensor *lt_sum(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                  lt_dtype dtype) {
  TRACK_OP(sum, x);
  Axes over;
  if (!check_axes(axes, axes_count, x, &over) ||
      !check_dtype(&dtype, promote_for_total(x->dtype), KINDS_ALL))
    return NULL;
  bool counts = x->dtype == LT_BOOL && dtype == LT_INT64;
  lt_tensor *terms = counts ? converted(x, promote_for_count(axes_size(x, over.mask)))
                            : widened(converted(x, dtype), dtype);
  return op_return(converted(reduction_sum(terms, over.mask, keepdims), dtype));
}

/* No primitive multiplies complex numbers, so this is the end of their running product. */
static lt_tensor *complex_product(lt_tensor *x, const Axes *axes, bool keep_axes) {
  for (int i = 0; i < axes->count; i++) {
    lt_tensor *running = lt_cumulative_prod(x, axes->list[i], true, LT_DTYPE_DEFAULT);
    x = lt_slice(running, axes->list[i], -1, INT64_MAX, 1);
  }
  return detached(finish_axes(x, axes->mask, keep_axes));
}

lt_tensor *lt_prod(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                   lt_dtype dtype) {
  TRACK_OP(prod, x);
  Axes over;
  if (!check_axes(axes, axes_count, x, &over) ||
      !check_dtype(&dtype, promote_for_total(x->dtype), KINDS_ALL))
    return NULL;
  lt_tensor *factors = widened(converted(x, dtype), dtype);
  if (dtype_is(dtype, KIND_COMPLEX)) return op_return(complex_product(factors, &over, keepdims));
  Prim combine = combine_for(PRIM_MULTIPLY, dtype);
  return op_return(converted(record_reduce(combine, factors, over.mask, keepdims), dtype));
}

lt_tensor *lt_mean(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(mean, x);
  Axes over;
  if (!check_axes(axes, axes_count, x, &over)) return NULL;
  lt_dtype dtype = promote_to_inexact(x->dtype);
  return op_return(converted(reduction_mean(widened(x, dtype), over.mask, keepdims), dtype));
}

/* For each result, a power of two near the largest magnitude in a widened `x`. Both it and its
 * reciprocal are normal numbers. */
static lt_tensor *magnitude_unit(lt_tensor *x, unsigned axes) {
  if (!x) return NULL;
  if (x->size == 0) return literal(1);
  lt_tensor *sizes = dtype_is(x->dtype, KIND_COMPLEX)
                         ? lt_maximum(lt_abs(lt_real(x)), lt_abs(lt_imag(x)))
                         : lt_abs(x);
  lt_dtype part = promote_to_part(x->dtype);
  bool is_double = part == LT_FLOAT64;
  double least = is_double ? DBL_MIN : FLT_MIN;
  lt_tensor *peak =
      lt_clip(record_reduce(PRIM_MAXIMUM, sizes, axes, true), literal(least), literal(1 / least));
  lt_tensor *bits = record_bitcast(peak, is_double ? LT_INT64 : LT_INT32);
  lt_tensor *fraction_bits = literal((is_double ? DBL_MANT_DIG : FLT_MANT_DIG) - 1);
  return record_bitcast(
      lt_bitwise_left_shift(lt_bitwise_right_shift(bits, fraction_bits), fraction_bits), part);
}

/* The mean with its axes kept, from terms that are shrunk so that their sum cannot overflow. */
static lt_tensor *mean_without_overflow(lt_tensor *x, unsigned axes) {
  if (!x) return NULL;
  int exponent;
  double fraction = frexp((double)axes_size(x, axes), &exponent);
  lt_tensor *terms = lt_multiply(x, given_float(ldexp(1, -exponent)));
  return lt_divide(reduction_sum(terms, axes, true), given_float(fraction));
}

/* With no spread, the deviation has a gradient of 0. */
static lt_tensor *deviation_slope(SlopePoint at) {
  lt_tensor *is_flat = lt_equal(at.y, literal(0));
  return lt_where(
      is_flat, literal(0),
      lt_divide(at.cotangent, lt_multiply(lt_where(is_flat, literal(1), at.y), literal(2))));
}

/* In two passes, as the mean of the squares would cancel. Distances are measured in a power of two,
 * which changes no digit, so that their squares neither overflow nor vanish. */
static lt_tensor *spread(lt_tensor *x, const int64_t *axes, size_t count, bool keep_axes,
                         double correction, bool takes_root) {
  Axes over;
  if (!check_axes(axes, count, x, &over)) return NULL;
  double freedom = (double)axes_size(x, over.mask) - correction;
  lt_dtype dtype = promote_to_inexact(x->dtype);
  lt_tensor *wide = widened(x, dtype), *mean = mean_without_overflow(wide, over.mask);
  lt_tensor *unit = magnitude_unit(wide, over.mask), *scale = lt_reciprocal(unit);
  lt_tensor *distance = lt_subtract(lt_multiply(wide, scale), lt_multiply(mean, scale));
  if (dtype_is(dtype, KIND_COMPLEX)) distance = lt_abs(distance);
  lt_tensor *variance = lt_divide(reduction_sum(lt_square(distance), over.mask, true),
                                  given_float(freedom > 0 ? freedom : NAN));
  lt_tensor *result =
      lt_multiply(takes_root ? rule_attach_slope(lt_sqrt(variance), variance, deviation_slope, 0)
                             : lt_multiply(variance, unit),
                  unit);
  return finish_axes(converted(result, promote_to_part(dtype)), over.mask, keep_axes);
}

lt_tensor *lt_var(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                  double correction) {
  TRACK_OP(var, x);
  return op_return(spread(x, axes, axes_count, keepdims, correction, false));
}

lt_tensor *lt_std(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                  double correction) {
  TRACK_OP(std, x);
  return op_return(spread(x, axes, axes_count, keepdims, correction, true));
}

static lt_tensor *extreme(Prim combine, lt_tensor *x, const int64_t *axes, size_t count,
                          bool keep_axes) {
  Axes over;
  if (!check_axes(axes, count, x, &over)) return NULL;
  return reduction_extreme(combine, x, over.mask, keep_axes);
}

static lt_tensor *extreme_position(Prim combine, lt_tensor *x, const int64_t *axes, size_t count,
                                   bool keep_axes) {
  Axes over;
  if (!check_axes(axes, count, x, &over)) return NULL;
  Layout numbering = {.rank = x->layout.rank};
  int64_t stride = 1;
  for (int axis = numbering.rank - 1; axis >= 0; axis--) {
    numbering.shape[axis] = x->layout.shape[axis];
    if (!axes_have(over.mask, axis)) continue;
    numbering.strides[axis] = stride;
    stride *= numbering.shape[axis];
  }
  lt_tensor *labels = converted(record_iota(&numbering), promote_for_count(stride));
  return reduction_locate(combine, x, labels, over.mask, keep_axes);
}

static lt_tensor *truth(Prim combine, lt_tensor *x, const int64_t *axes, size_t count,
                        bool keep_axes) {
  Axes over;
  if (!check_axes(axes, count, x, &over)) return NULL;
  return record_reduce(combine, converted(x, LT_BOOL), over.mask, keep_axes);
}

lt_tensor *lt_max(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(max, x);
  return op_return(extreme(PRIM_MAXIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_min(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(min, x);
  return op_return(extreme(PRIM_MINIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_argmax(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(argmax, x);
  return op_return(extreme_position(PRIM_MAXIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_argmin(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(argmin, x);
  return op_return(extreme_position(PRIM_MINIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_all(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(all, x);
  return op_return(truth(PRIM_MINIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_any(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(any, x);
  return op_return(truth(PRIM_MAXIMUM, x, axes, axes_count, keepdims));
}

lt_tensor *lt_count_nonzero(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(count_nonzero, x);
  return op_return(lt_sum(converted(x, LT_BOOL), axes, axes_count, keepdims, LT_INT64));
}

lt_tensor *lt_logsumexp(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims) {
  TRACK_OP(logsumexp, x);
  Axes over;
  if (!check_kind(x->dtype, KINDS_ORDERED) || !check_axes(axes, axes_count, x, &over)) return NULL;
  lt_dtype dtype = promote_to_inexact(x->dtype);
  lt_tensor *wide = widened(x, dtype), *peak = reduction_finite_peak(wide, over.mask);
  lt_tensor *total = reduction_sum(lt_exp(lt_subtract(wide, peak)), over.mask, true);
  return op_return(finish_axes(converted(lt_add(lt_log(total), peak), dtype), over.mask, keepdims));
}
