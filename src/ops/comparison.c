/* Comparisons, logic, selection, and the classes of number. */
#include "ops/complex.h"

static lt_tensor *compare(Prim prim, unsigned kinds, lt_tensor *a, lt_tensor *b) {
  lt_dtype dtype = promote_pair(a, b, kinds);
  if (!dtype) return NULL;
  if (dtype_is(dtype, KIND_COMPLEX)) {
    Complex x = complex_split(a, dtype), y = complex_split(b, dtype);
    lt_tensor *equal = lt_logical_and(lt_equal(x.re, y.re), lt_equal(x.im, y.im));
    return prim == PRIM_EQUAL ? equal : lt_logical_not(equal);
  }
  /* A weak integer that does not fit is on one side of every element, whatever their values. */
  int a_excess = promote_weak_excess(a, dtype), b_excess = promote_weak_excess(b, dtype);
  if (a_excess || b_excess) {
    a = lt_full_like(a, given_int(a_excess), LT_INT8, NULL);
    b = lt_full_like(b, given_int(b_excess), LT_INT8, NULL);
    dtype = LT_INT8;
  }
  return record_elementwise(prim, 0, dtype, a, b, NULL);
}

lt_tensor *lt_equal(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(equal, a, b);
  return op_return(compare(PRIM_EQUAL, KINDS_ALL, a, b));
}

lt_tensor *lt_not_equal(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(not_equal, a, b);
  return op_return(compare(PRIM_NOT_EQUAL, KINDS_ALL, a, b));
}

lt_tensor *lt_less(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(less, a, b);
  return op_return(compare(PRIM_LESS, KINDS_ORDERED, a, b));
}

lt_tensor *lt_less_equal(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(less_equal, a, b);
  return op_return(compare(PRIM_LESS_EQUAL, KINDS_ORDERED, a, b));
}

lt_tensor *lt_greater(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(greater, a, b);
  return op_return(compare(PRIM_LESS, KINDS_ORDERED, b, a));
}

lt_tensor *lt_greater_equal(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(greater_equal, a, b);
  return op_return(compare(PRIM_LESS_EQUAL, KINDS_ORDERED, b, a));
}

static lt_tensor *logical(Prim prim, lt_tensor *a, lt_tensor *b) {
  return record_elementwise(prim, 0, LT_BOOL, converted(a, LT_BOOL), converted(b, LT_BOOL), NULL);
}

lt_tensor *lt_logical_and(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(logical_and, a, b);
  return op_return(logical(PRIM_AND, a, b));
}

lt_tensor *lt_logical_or(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(logical_or, a, b);
  return op_return(logical(PRIM_OR, a, b));
}

lt_tensor *lt_logical_xor(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(logical_xor, a, b);
  return op_return(logical(PRIM_XOR, a, b));
}

lt_tensor *lt_logical_not(lt_tensor *x) {
  TRACK_OP(logical_not, x);
  return op_return(lt_bitwise_invert(converted(x, LT_BOOL)));
}

lt_tensor *lt_where(lt_tensor *condition, lt_tensor *a, lt_tensor *b) {
  TRACK_OP(where, condition, a, b);
  lt_dtype dtype = promote_pair(a, b, KINDS_ALL);
  if (!dtype) return NULL;
  condition = converted(condition, LT_BOOL);
  if (!dtype_is(dtype, KIND_COMPLEX))
    return op_return(record_elementwise(PRIM_WHERE, 0, dtype, condition, a, b));
  return op_return(
      complex_join(complex_where(condition, complex_split(a, dtype), complex_split(b, dtype))));
}

/* Compares the magnitude of a real `x` with infinity. */
static lt_tensor *compare_with_infinity(Prim prim, lt_tensor *x) {
  return record_elementwise(prim, 0, promote_to_inexact(x->dtype), lt_abs(x), literal(INFINITY),
                            NULL);
}

lt_tensor *lt_isnan(lt_tensor *x) {
  TRACK_OP(isnan, x);
  return op_return(lt_not_equal(x, x));
}

lt_tensor *lt_isinf(lt_tensor *x) {
  TRACK_OP(isinf, x);
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return op_return(compare_with_infinity(PRIM_EQUAL, x));
  return op_return(lt_logical_or(lt_isinf(lt_real(x)), lt_isinf(lt_imag(x))));
}

lt_tensor *lt_isfinite(lt_tensor *x) {
  TRACK_OP(isfinite, x);
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return op_return(compare_with_infinity(PRIM_LESS, x));
  return op_return(lt_logical_and(lt_isfinite(lt_real(x)), lt_isfinite(lt_imag(x))));
}

lt_tensor *lt_signbit(lt_tensor *x) {
  TRACK_OP(signbit, x);
  static const lt_dtype integer_of_size[] = {[2] = LT_INT16, [4] = LT_INT32, [8] = LT_INT64};
  if (!check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  if (dtype_is(x->dtype, KIND_FLOAT)) x = record_bitcast(x, integer_of_size[dtype_bytes(x->dtype)]);
  return op_return(lt_less(x, literal(0)));
}
