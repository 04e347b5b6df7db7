/* Ops that make tensors from shapes and numbers. */
#include "ops/formula.h"
#include "ops/view.h"
#include "support/integers.h"

#include <inttypes.h>

static bool check_new_tensor(const int64_t *shape, size_t rank, lt_dtype *dtype, lt_dtype fallback,
                             lt_device *device) {
  op_use_device(device);
  return check_dtype(dtype, fallback, KINDS_ALL) && shape_check(shape, rank, *dtype) == LT_OK;
}

static lt_tensor *filled(int value, const int64_t *shape, size_t rank, lt_dtype dtype,
                         lt_dtype fallback, lt_device *device) {
  if (!check_new_tensor(shape, rank, &dtype, fallback, device)) return NULL;
  return record_constant(scalar_int(value), dtype, shape, (int)rank);
}

lt_tensor *lt_empty(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device) {
  TRACK_OP(empty);
  if (!check_new_tensor(shape, rank, &dtype, LT_FLOAT32, device)) return NULL;
  return op_return(record_empty(dtype, shape, (int)rank));
}

lt_tensor *lt_zeros(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device) {
  TRACK_OP(zeros);
  return op_return(filled(0, shape, rank, dtype, LT_FLOAT32, device));
}

lt_tensor *lt_ones(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device) {
  TRACK_OP(ones);
  return op_return(filled(1, shape, rank, dtype, LT_FLOAT32, device));
}

lt_tensor *lt_full(const int64_t *shape, size_t rank, lt_tensor *value, lt_dtype dtype,
                   lt_device *device) {
  TRACK_OP(full, value);
  if (!check_new_tensor(shape, rank, &dtype, value->dtype, device)) return NULL;
  if (tensor_is_weak(value)) return op_return(record_full(value->scalar, dtype, shape, (int)rank));
  if (device && device != value->device) value = lt_to_device(value, device);
  return op_return(record_cast(record_broadcast(value, shape, (int)rank), dtype));
}

lt_tensor *lt_empty_like(lt_tensor *x, lt_dtype dtype, lt_device *device) {
  TRACK_OP(empty_like, x);
  return op_return(lt_empty(x->layout.shape, x->layout.rank, dtype ? dtype : x->dtype, device));
}

lt_tensor *lt_zeros_like(lt_tensor *x, lt_dtype dtype, lt_device *device) {
  TRACK_OP(zeros_like, x);
  return op_return(filled(0, x->layout.shape, x->layout.rank, dtype, x->dtype, device));
}

lt_tensor *lt_ones_like(lt_tensor *x, lt_dtype dtype, lt_device *device) {
  TRACK_OP(ones_like, x);
  return op_return(filled(1, x->layout.shape, x->layout.rank, dtype, x->dtype, device));
}

lt_tensor *lt_full_like(lt_tensor *x, lt_tensor *value, lt_dtype dtype, lt_device *device) {
  TRACK_OP(full_like, x, value);
  return op_return(
      lt_full(x->layout.shape, x->layout.rank, value, dtype ? dtype : x->dtype, device));
}

/* start + step * i, computed in `compute`. `last` is its value at the last of `count` positions. */
static lt_tensor *progression(Scalar start, Scalar step, Scalar last, int64_t count,
                              lt_dtype compute, lt_dtype dtype) {
  uint64_t bits;
  if (count > 0 && dtype_is(dtype, KIND_INTEGER) &&
      (scalar_to_bits(&start, dtype, &bits) || scalar_to_bits(&last, dtype, &bits)))
    return NULL;
  lt_tensor *steps = lt_multiply(converted(positions(count, 0), compute), record_weak(step));
  return converted(lt_add(steps, record_weak(start)), dtype);
}

lt_tensor *lt_arange(int64_t start, int64_t stop, int64_t step, lt_dtype dtype, lt_device *device) {
  TRACK_OP(arange);
  op_use_device(device);
  if (!check_dtype(&dtype, LT_INT64, KINDS_NUMERIC)) return NULL;
  if (step == 0) return op_fail(LT_ERROR_ARGUMENT, "the step cannot be 0");
  uint64_t distance = step > 0 ? (uint64_t)stop - start : (uint64_t)start - stop;
  uint64_t pace = step > 0 ? (uint64_t)step : -(uint64_t)step;
  uint64_t count = (step > 0 ? start < stop : start > stop) ? (distance - 1) / pace + 1 : 0;
  if (count > SHAPE_MAX_SIZE)
    return op_fail(LT_ERROR_LIMIT, "%" PRIu64 " elements are too many", count);
  Scalar last = scalar_int((int64_t)(start + (count - 1) * step));
  return op_return(
      progression(scalar_int(start), scalar_int(step), last, (int64_t)count, LT_INT64, dtype));
}

/* The dtype in which fractions are computed on the way to `dtype`. */
static lt_dtype fraction_dtype(lt_dtype dtype) {
  return dtype_is(dtype, KINDS_INEXACT) ? promote_for_compute(dtype) : LT_FLOAT64;
}

lt_tensor *lt_arange_f64(double start, double stop, double step, lt_dtype dtype,
                         lt_device *device) {
  TRACK_OP(arange_f64);
  op_use_device(device);
  if (!check_dtype(&dtype, LT_FLOAT32, KINDS_NUMERIC)) return NULL;
  double count = ceil((stop - start) / step);
  if (step == 0 || isnan(count))
    return op_fail(LT_ERROR_ARGUMENT, "cannot go from %g to %g by %g", start, stop, step);
  if (count > (double)SHAPE_MAX_SIZE)
    return op_fail(LT_ERROR_LIMIT, "%g elements are too many", count);
  /* The quotient may have underflowed, and a step that is never taken may overflow. */
  if (count <= 1) {
    count = step > 0 ? start < stop : start > stop;
    step = 0;
  }
  return op_return(progression(scalar_float(start), scalar_float(step),
                               scalar_float(start + (count - 1) * step), (int64_t)count,
                               promote_to_part(fraction_dtype(dtype)), dtype));
}

lt_tensor *lt_linspace(lt_tensor *start, lt_tensor *stop, int64_t count, bool endpoint,
                       lt_dtype dtype, lt_device *device) {
  TRACK_OP(linspace, start, stop);
  lt_dtype common = promote_to_inexact(promote_pair(start, stop, KINDS_ALL));
  if (!common || !check_new_tensor(&count, 1, &dtype, common, device)) return NULL;
  if (start->layout.rank || stop->layout.rank)
    return op_fail(LT_ERROR_SHAPE, "the ends are %s and %s, and should be 0-d", SHAPE_OF(start),
                   SHAPE_OF(stop));
  lt_dtype compute = fraction_dtype(dtype), part = promote_to_part(compute);
  start = lt_full(NULL, 0, start, compute, device);
  stop = lt_full(NULL, 0, stop, compute, device);
  /* Each value is counted from the nearer end, so both ends are exact. Halves cannot overflow. */
  int64_t steps = max_i64(count - endpoint, 1);
  lt_tensor *half_span =
      lt_subtract(lt_multiply(stop, literal(0.5)), lt_multiply(start, literal(0.5)));
  lt_tensor *i = positions(count, 0), *is_early = lt_less_equal(i, given_int(steps / 2));
  lt_tensor *from_end = converted(lt_where(is_early, i, lt_subtract(i, given_int(steps))), part);
  lt_tensor *half = lt_multiply(lt_divide(half_span, given_int(steps)), from_end);
  return op_return(converted(lt_add(lt_where(is_early, start, stop), lt_add(half, half)), dtype));
}

/* Which diagonal each element of a matrix is on. */
static lt_tensor *diagonal_numbers(const int64_t *shape) {
  return record_iota(&(Layout){.rank = 2, .shape = {shape[0], shape[1]}, .strides = {-1, 1}});
}

lt_tensor *lt_eye(int64_t rows, int64_t columns, int64_t k, lt_dtype dtype, lt_device *device) {
  TRACK_OP(eye);
  int64_t shape[] = {rows, columns};
  if (!check_new_tensor(shape, 2, &dtype, LT_FLOAT32, device)) return NULL;
  return op_return(converted(lt_equal(diagonal_numbers(shape), given_int(k)), dtype));
}

static lt_tensor *triangle(lt_tensor *x, lt_tensor *(*keeps)(lt_tensor *, lt_tensor *), int64_t k) {
  if (!check_min_rank(x, 2)) return NULL;
  lt_tensor *numbers = diagonal_numbers(x->layout.shape + x->layout.rank - 2);
  return lt_where(keeps(numbers, given_int(k)), x, record_weak_constant(scalar_bool(false)));
}

lt_tensor *lt_tril(lt_tensor *x, int64_t k) {
  TRACK_OP(tril, x);
  return op_return(triangle(x, lt_less_equal, k));
}

lt_tensor *lt_triu(lt_tensor *x, int64_t k) {
  TRACK_OP(triu, x);
  return op_return(triangle(x, lt_greater_equal, k));
}

static int grid_axis(size_t vector, size_t count, bool cartesian) {
  return (int)(cartesian && count > 1 && vector < 2 ? 1 - vector : vector);
}

lt_status lt_meshgrid(lt_tensor *const *tensors, size_t count, bool cartesian, lt_tensor **results,
                      size_t results_count) {
  TRACK_OP_STATUS(meshgrid);
  if (!check_result_rank(count) || !check_results(results, results_count, count) ||
      !op_accept_list(tensors, count))
    return error_status();
  int64_t shape[LT_MAX_RANK];
  for (size_t i = 0; i < count; i++)
    shape[grid_axis(i, count, cartesian)] = tensors[i]->size;
  for (size_t i = 0; i < count; i++) {
    int axis = grid_axis(i, count, cartesian);
    lt_tensor *line = view_place(view_flatten(tensors[i]), &axis, (int)count);
    results[i] = detached(lt_broadcast_to(line, shape, count));
  }
  return op_return_many(results, count);
}
