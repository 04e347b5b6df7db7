/* Random tensors. Each element is a function of the op's key and its own row-major position. */
#include "ops/formula.h"

#include <float.h>
#include <inttypes.h>

/* Call it after every other check, so that an op that fails draws nothing. */
static lt_tensor *resolve_key(lt_tensor *key) {
  if (!key) return record_random_key();
  if (!op_accept_optional(key)) return NULL;
  if (!dtype_is(key->dtype, KIND_INTEGER) || key->layout.rank != 0)
    return op_fail(LT_ERROR_ARGUMENT, "the key is %s %s, and should be a 0-d integer",
                   dtype_name(key->dtype), SHAPE_OF(key));
  return converted(converted(key, key->dtype), LT_UINT64);
}

/* 64 bits for each element. An op that needs more takes them from another `round`. */
static lt_tensor *random_bits(lt_tensor *key, const int64_t *shape, size_t rank, int round) {
  Layout counters = layout_dense(shape, (int)rank);
  counters.offset = round * SHAPE_MAX_SIZE;
  return record_elementwise(PRIM_RANDOM, 0, LT_UINT64, key, record_iota(&counters), NULL);
}

/* The top bits, as a float32 or float64 in [0, 1). */
static lt_tensor *unit_interval(lt_tensor *bits, lt_dtype dtype) {
  int digits = dtype == LT_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG;
  lt_tensor *top = lt_bitwise_right_shift(bits, literal(64 - digits));
  top = converted(top, dtype == LT_FLOAT64 ? LT_INT64 : LT_INT32);
  return lt_multiply(converted(top, dtype), literal(ldexp(1, -digits)));
}

static lt_tensor *unit_uniform(lt_tensor *key, const int64_t *shape, size_t rank, lt_dtype dtype) {
  return unit_interval(random_bits(resolve_key(key), shape, rank, 0), promote_for_compute(dtype));
}

static bool check_draw(const int64_t *shape, size_t rank, lt_dtype *dtype, lt_dtype fallback,
                       unsigned kinds, lt_device *device, lt_tensor *key) {
  op_use_device(device);
  if (key && key->device && device && key->device != device)
    return !error_set(LT_ERROR_ARGUMENT, "the key is on another device");
  return (!key || op_accept_optional(key)) && check_dtype(dtype, fallback, kinds) &&
         shape_check(shape, rank, *dtype) == LT_OK;
}

lt_tensor *lt_random_uniform(const int64_t *shape, size_t rank, double low, double high,
                             lt_dtype dtype, lt_device *device, lt_tensor *key) {
  TRACK_OP(random_uniform);
  if (!check_draw(shape, rank, &dtype, LT_FLOAT32, KIND_FLOAT, device, key)) return NULL;
  if (!(low <= high) || !isfinite(high - low))
    return op_fail(LT_ERROR_ARGUMENT, "cannot draw from %g to %g", low, high);
  lt_tensor *spread = lt_multiply(unit_uniform(key, shape, rank, dtype), given_float(high - low));
  lt_tensor *result = converted(lt_add(spread, given_float(low)), dtype);
  /* Rounding can reach the end that is left out. */
  return op_return(lt_where(lt_less(result, given_float(high)), result, given_float(low)));
}

/* By the Box-Muller transform. */
lt_tensor *lt_random_normal(const int64_t *shape, size_t rank, double mean, double std,
                            lt_dtype dtype, lt_device *device, lt_tensor *key) {
  TRACK_OP(random_normal);
  if (!check_draw(shape, rank, &dtype, LT_FLOAT32, KIND_FLOAT, device, key)) return NULL;
  if (!(std >= 0)) return op_fail(LT_ERROR_ARGUMENT, "the standard deviation cannot be %g", std);
  lt_dtype compute = promote_for_compute(dtype);
  key = resolve_key(key);
  lt_tensor *bits = random_bits(key, shape, rank, 0);
  lt_tensor *more_bits = compute == LT_FLOAT64 ? random_bits(key, shape, rank, 1)
                                               : lt_bitwise_left_shift(bits, literal(32));
  lt_tensor *above_zero = lt_subtract(literal(1), unit_interval(bits, compute));
  lt_tensor *radius = lt_sqrt(lt_multiply(lt_log(above_zero), literal(-2)));
  lt_tensor *angle = lt_multiply(unit_interval(more_bits, compute), literal(2 * M_PI));
  lt_tensor *deviation = lt_multiply(lt_multiply(radius, lt_cos(angle)), given_float(std));
  return op_return(converted(lt_add(deviation, given_float(mean)), dtype));
}

static bool check_holds(lt_dtype dtype, int64_t low, int64_t high) {
  IntegerRange range = dtype == LT_BOOL ? (IntegerRange){0, 1} : promote_integer_range(dtype);
  return REQUIRE(dtype_is(dtype, KIND_FLOAT) ||
                     (low >= range.min && (high < 0 || (uint64_t)high <= range.max)),
                 LT_ERROR_OVERFLOW, "%s does not hold %" PRId64 " to %" PRId64, dtype_name(dtype),
                 low, high);
}

lt_tensor *lt_random_integers(const int64_t *shape, size_t rank, int64_t low, int64_t high,
                              lt_dtype dtype, lt_device *device, lt_tensor *key) {
  TRACK_OP(random_integers);
  if (!check_draw(shape, rank, &dtype, LT_INT64, KINDS_ORDERED, device, key) ||
      !REQUIRE(low < high, LT_ERROR_ARGUMENT, "cannot draw from %" PRId64 " to %" PRId64, low,
               high) ||
      !check_holds(dtype, low, high - 1))
    return NULL;
  lt_tensor *choices = record_weak(scalar_unsigned((uint64_t)high - (uint64_t)low));
  lt_tensor *choice = lt_remainder(random_bits(resolve_key(key), shape, rank, 0), choices);
  return op_return(converted(lt_add(converted(choice, LT_INT64), given_int(low)), dtype));
}

lt_tensor *lt_random_bernoulli(lt_tensor *probability, lt_tensor *key) {
  TRACK_OP(random_bernoulli, probability);
  if (!check_kind(probability->dtype, KIND_FLOAT)) return NULL;
  const Layout *layout = &probability->layout;
  return op_return(
      lt_less(unit_uniform(key, layout->shape, layout->rank, probability->dtype), probability));
}

lt_tensor *lt_random_permutation(int64_t count, lt_dtype dtype, lt_device *device, lt_tensor *key) {
  TRACK_OP(random_permutation);
  if (!check_draw(&count, 1, &dtype, LT_INT64, KINDS_REAL, device, key) ||
      !check_holds(dtype, 0, count - 1))
    return NULL;
  lt_tensor *order = lt_argsort(random_bits(resolve_key(key), &count, 1, 0), 0, false);
  return op_return(converted(order, dtype));
}

lt_tensor *lt_dropout(lt_tensor *x, double p, lt_tensor *key) {
  TRACK_OP(dropout, x);
  if (!check_kind(x->dtype, KIND_FLOAT)) return NULL;
  if (!(p >= 0 && p <= 1)) return op_fail(LT_ERROR_ARGUMENT, "p is %g, and should be 0 to 1", p);
  lt_tensor *draws = unit_uniform(key, x->layout.shape, x->layout.rank, LT_FLOAT32);
  lt_tensor *kept = lt_multiply(widened_float(x), given_float(1 / (1 - p)));
  return op_return(converted(lt_where(lt_less(draws, given_float(p)), literal(0), kept), x->dtype));
}
