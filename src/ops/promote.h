/* Which dtype an op gives, and which it computes in. LT_DTYPE_DEFAULT, which is 0, means failure.
 */
#pragma once

#include "ops/arguments.h"

/* The dtype that holds both: as in the Array API, and across kinds as in PyTorch. */
lt_dtype promote_dtypes(lt_dtype a, lt_dtype b);

/* The same for at least one tensor, where a weak scalar gives only its kind. Fails unless the
 * result is of one of `kinds`. */
lt_dtype promote_list(lt_tensor *const *tensors, size_t count, unsigned kinds);

static inline lt_dtype promote_pair(lt_tensor *a, lt_tensor *b, unsigned kinds) {
  if (a->dtype == b->dtype && dtype_is(a->dtype, kinds)) return a->dtype;
  return promote_list((lt_tensor *[]){a, b}, 2, kinds);
}

/* What a tensor's dtype becomes when it meets a weak scalar. */
lt_dtype promote_with_weak(lt_dtype strong, lt_dtype weak);

/* Orders the kinds: bool, integer, float, complex. */
int promote_level(lt_dtype dtype);

/* Bool and the integers become float32. Like those below, it passes a failure on. */
static inline lt_dtype promote_to_inexact(lt_dtype dtype) {
  return dtype_is(dtype, KINDS_BITS) ? LT_FLOAT32 : dtype;
}

/* What sums and compositions are computed in, so that 16-bit floats are rounded only once. */
static inline lt_dtype promote_for_compute(lt_dtype dtype) {
  return dtype == LT_FLOAT16 || dtype == LT_BFLOAT16 ? LT_FLOAT32 : dtype;
}

/* The default dtype of a sum or a product. */
static inline lt_dtype promote_for_total(lt_dtype dtype) {
  if (dtype_is(dtype, KIND_UNSIGNED)) return LT_UINT64;
  return dtype_is(dtype, KINDS_BITS) ? LT_INT64 : dtype;
}

/* The narrower of the two that holds a count or a position, up to `most`. */
static inline lt_dtype promote_for_count(int64_t most) {
  return most <= INT32_MAX ? LT_INT32 : LT_INT64;
}

/* The complex dtype whose parts hold a real one. */
static inline lt_dtype promote_to_complex(lt_dtype dtype) {
  return dtype == LT_FLOAT64 || dtype == LT_COMPLEX128 ? LT_COMPLEX128 : LT_COMPLEX64;
}

/* The dtype of a complex number's parts; any other as it is. */
static inline lt_dtype promote_to_part(lt_dtype dtype) {
  if (dtype == LT_COMPLEX128) return LT_FLOAT64;
  return dtype == LT_COMPLEX64 ? LT_FLOAT32 : dtype;
}

typedef struct IntegerRange {
  int64_t min;
  uint64_t max;
} IntegerRange;

IntegerRange promote_integer_range(lt_dtype dtype);

/* -1 or 1 if `x` is a weak integer below or above the range of an integer dtype, and else 0. */
int promote_weak_excess(const lt_tensor *x, lt_dtype dtype);
