/* The rules of type promotion. */
#include "ops/promote.h"

int promote_level(lt_dtype dtype) {
  return dtype_is(dtype, KINDS_NUMERIC) + dtype_is(dtype, KINDS_INEXACT) +
         dtype_is(dtype, KIND_COMPLEX);
}

static lt_dtype promote_mixed_signs(lt_dtype is_signed, lt_dtype is_unsigned) {
  if (dtype_bytes(is_signed) > dtype_bytes(is_unsigned)) return is_signed;
  if (is_unsigned != LT_UINT64) return LT_INT16 + (is_unsigned - LT_UINT8);
  error_set(LT_ERROR_DTYPE, "no dtype holds both %s and uint64", dtype_name(is_signed));
  return LT_DTYPE_DEFAULT;
}

/* lt_dtype lists the kinds in order of level, and each kind from narrow to wide. */
lt_dtype promote_dtypes(lt_dtype a, lt_dtype b) {
  lt_dtype low = a < b ? a : b, high = a < b ? b : a;
  if (dtype_is(low, KIND_SIGNED) && dtype_is(high, KIND_UNSIGNED))
    return promote_mixed_signs(low, high);
  if (low == LT_FLOAT16 && high == LT_BFLOAT16) return LT_FLOAT32;
  if (low == LT_FLOAT64 && high == LT_COMPLEX64) return LT_COMPLEX128;
  return high;
}

lt_dtype promote_with_weak(lt_dtype strong, lt_dtype weak) {
  if (strong && promote_level(weak) <= promote_level(strong)) return strong;
  return dtype_is(weak, KIND_COMPLEX) ? promote_to_complex(strong) : weak;
}

lt_dtype promote_list(lt_tensor *const *tensors, size_t count, unsigned kinds) {
  lt_dtype strong = LT_DTYPE_DEFAULT, weak = LT_DTYPE_DEFAULT;
  for (size_t i = 0; i < count; i++) {
    lt_dtype dtype = tensors[i]->dtype;
    if (tensor_is_weak(tensors[i])) {
      if (dtype > weak) weak = dtype;
    } else if (!(strong = promote_dtypes(strong, dtype))) {
      return LT_DTYPE_DEFAULT;
    }
  }
  lt_dtype dtype = promote_with_weak(strong, weak);
  return check_kind(dtype, kinds) ? dtype : LT_DTYPE_DEFAULT;
}

IntegerRange promote_integer_range(lt_dtype dtype) {
  uint64_t ones = UINT64_MAX >> (64 - 8 * dtype_bytes(dtype));
  if (dtype_is(dtype, KIND_UNSIGNED)) return (IntegerRange){0, ones};
  return (IntegerRange){-(int64_t)(ones / 2) - 1, ones / 2};
}

int promote_weak_excess(const lt_tensor *x, lt_dtype dtype) {
  if (!tensor_is_weak(x) || !dtype_is(dtype, KIND_INTEGER)) return 0;
  IntegerRange range = promote_integer_range(dtype);
  if (x->scalar.kind == KIND_SIGNED && x->scalar.integer < 0)
    return x->scalar.integer < range.min ? -1 : 0;
  return (uint64_t)x->scalar.integer > range.max;
}
