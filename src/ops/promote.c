/* The rules of type promotion. */
#include "ops/promote.h"

int promote_level(lt_dtype dtype) {
  return dtype_is(dtype, KINDS_NUMERIC) + dtype_is(dtype, KINDS_INEXACT) +
         dtype_is(dtype, KIND_COMPLEX);
}

/* The narrowest signed dtype that holds every value of an unsigned one. */
static lt_dtype signed_to_hold(lt_dtype is_unsigned) {
  switch (is_unsigned) {
  case LT_UINT8: return LT_INT16;
  case LT_UINT16: return LT_INT32;
  case LT_UINT32: return LT_INT64;
  default: return LT_DTYPE_DEFAULT;
  }
}

static lt_dtype promote_mixed_signs(lt_dtype a, lt_dtype b) {
  lt_dtype is_signed = dtype_is(a, KIND_SIGNED) ? a : b;
  lt_dtype wide = signed_to_hold(is_signed == a ? b : a);
  if (wide) return dtype_higher(is_signed, wide);
  error_set(LT_ERROR_DTYPE, "no dtype holds both %s and uint64", dtype_name(is_signed));
  return LT_DTYPE_DEFAULT;
}

/* The higher of the two, but for the pairs in which it cannot hold the lower. */
lt_dtype promote_dtypes(lt_dtype a, lt_dtype b) {
  lt_dtype high = dtype_higher(a, b), low = high == a ? b : a;
  if ((dtype_table[a].kind | dtype_table[b].kind) == KIND_INTEGER) return promote_mixed_signs(a, b);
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
      weak = dtype_higher(weak, dtype);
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
