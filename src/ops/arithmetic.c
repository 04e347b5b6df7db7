/* Arithmetic, rounding, and operations on bits. */
#include "ops/complex.h"
#include "ops/rule.h"

static lt_tensor *binary(Prim prim, unsigned kinds, lt_tensor *a, lt_tensor *b) {
  lt_dtype dtype = promote_pair(a, b, kinds);
  return dtype ? record_elementwise(prim, 0, dtype, a, b, NULL) : NULL;
}

static lt_tensor *unary(Prim prim, lt_tensor *x) {
  return record_elementwise(prim, 0, x->dtype, x, NULL, NULL);
}

static GRADIENT_RULE(pull_complex_quotient) {
  gradients[0] = lt_divide(cotangents[0], lt_conj(values[1]));
  gradients[1] = lt_negative(lt_multiply(gradients[0], lt_conj(values[2])));
  return rule_status(gradients, 2);
}

static GRADIENT_RULE(pull_complex_power) {
  lt_tensor *base = values[0], *exponent = values[1];
  lt_tensor *lower = lt_multiply(exponent, lt_pow(base, lt_subtract(exponent, literal(1))));
  lt_tensor *is_flat =
      lt_logical_and(lt_equal(base, literal(0)), lt_greater_equal(lt_real(exponent), literal(0)));
  lt_tensor *slopes[] = {lt_where(lt_equal(exponent, literal(0)), literal(0), lower),
                         lt_where(is_flat, literal(0), lt_multiply(values[2], lt_log(base)))};
  for (int i = 0; i < 2; i++)
    gradients[i] = lt_multiply(cotangents[0], lt_conj(slopes[i]));
  return rule_status(gradients, 2);
}

static lt_tensor *with_rule(Complex result, lt_gradient_rule rule, lt_dtype dtype, lt_tensor *a,
                            lt_tensor *b) {
  if (!(a = converted(a, dtype)) || !(b = converted(b, dtype))) return NULL;
  return rule_attach(complex_join(result), (Rule){rule}, 2, TENSORS(a, b));
}

static lt_tensor *complex_arithmetic(Prim prim, lt_dtype dtype, lt_tensor *a, lt_tensor *b) {
  bool is_sum = prim == PRIM_ADD || prim == PRIM_SUBTRACT;
  if (prim == PRIM_MULTIPLY && !dtype_is(a->dtype, KIND_COMPLEX))
    return complex_arithmetic(prim, dtype, b, a);
  Complex x = complex_split(a, dtype), y = complex_split(b, dtype);
  if (prim == PRIM_POW) return with_rule(complex_pow(x, y), pull_complex_power, dtype, a, b);
  if (!is_sum && dtype_is(b->dtype, KIND_COMPLEX))
    return prim == PRIM_MULTIPLY
               ? complex_join(complex_multiply(x, y))
               : with_rule(complex_divide(x, y), pull_complex_quotient, dtype, a, b);
  /* A real factor scales each part alone, so an infinity in one does not spoil the other. */
  lt_dtype part = promote_to_part(dtype);
  lt_tensor *re = record_elementwise(prim, 0, part, x.re, y.re, NULL);
  return complex_join(
      (Complex){re, record_elementwise(prim, 0, part, x.im, is_sum ? y.im : y.re, NULL)});
}

static inline lt_tensor *arithmetic(Prim prim, lt_dtype dtype, lt_tensor *a, lt_tensor *b) {
  if (!dtype) return NULL;
  if (dtype_is(dtype, KIND_COMPLEX)) return complex_arithmetic(prim, dtype, a, b);
  return record_elementwise(combine_for(prim, dtype), 0, dtype, a, b, NULL);
}

lt_tensor *lt_add(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(add, a, b);
  return op_return(arithmetic(PRIM_ADD, promote_pair(a, b, KINDS_ALL), a, b));
}

lt_tensor *lt_subtract(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(subtract, a, b);
  return op_return(arithmetic(PRIM_SUBTRACT, promote_pair(a, b, KINDS_NUMERIC), a, b));
}

lt_tensor *lt_multiply(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(multiply, a, b);
  return op_return(arithmetic(PRIM_MULTIPLY, promote_pair(a, b, KINDS_ALL), a, b));
}

lt_tensor *lt_divide(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(divide, a, b);
  lt_dtype dtype = promote_to_inexact(promote_pair(a, b, KINDS_ALL));
  return op_return(arithmetic(PRIM_DIVIDE, dtype, a, b));
}

lt_tensor *lt_floor_divide(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(floor_divide, a, b);
  return op_return(binary(PRIM_FLOOR_DIVIDE, KINDS_REAL, a, b));
}

lt_tensor *lt_trunc_divide(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(trunc_divide, a, b);
  lt_dtype dtype = promote_pair(a, b, KINDS_REAL);
  if (!dtype) return NULL;
  if (dtype_is(dtype, KIND_FLOAT)) return op_return(lt_trunc(lt_divide(a, b)));
  return op_return(lt_floor_divide(lt_subtract(a, lt_fmod(a, b)), b));
}

lt_tensor *lt_remainder(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(remainder, a, b);
  return op_return(binary(PRIM_REMAINDER, KINDS_REAL, a, b));
}

lt_tensor *lt_fmod(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(fmod, a, b);
  return op_return(binary(PRIM_FMOD, KINDS_REAL, a, b));
}

static bool is_weak_number(const lt_tensor *x, double value) {
  return tensor_is_weak(x) && x->scalar.real == value && x->scalar.imaginary == 0;
}

lt_tensor *lt_pow(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(pow, a, b);
  lt_dtype dtype = promote_pair(a, b, KINDS_NUMERIC);
  if (!dtype) return NULL;
  /* Squares and cubes are so common, and so much cheaper, that they get kernels of their own. */
  if (is_weak_number(b, 2)) return op_return(lt_square(converted(a, dtype)));
  if (!is_weak_number(b, 3)) return op_return(arithmetic(PRIM_POW, dtype, a, b));
  lt_tensor *base = widened(a, dtype);
  return op_return(converted(lt_multiply(lt_square(base), base), dtype));
}

lt_tensor *lt_maximum(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(maximum, a, b);
  return op_return(binary(PRIM_MAXIMUM, KINDS_ORDERED, a, b));
}

lt_tensor *lt_minimum(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(minimum, a, b);
  return op_return(binary(PRIM_MINIMUM, KINDS_ORDERED, a, b));
}

/* The context is the share of the gradient that `x` has at a bound, which has the same. */
static GRADIENT_RULE(pull_clip) {
  lt_tensor *x = values[0], *low = values[1] ? values[1] : literal(-INFINITY);
  lt_tensor *high = values[2] ? values[2] : literal(INFINITY), *g = cotangents[0];
  lt_tensor *share = lt_multiply(g, literal(*(double *)context)), *is_open = lt_less(low, high);
  lt_tensor *at_low = lt_where(lt_equal(x, low), share, literal(0));
  lt_tensor *at_high = lt_where(lt_equal(x, high), share, literal(0));
  lt_tensor *is_crossed = lt_greater(low, high), *is_below = lt_less(x, low);
  lt_tensor *is_inside = lt_logical_and(lt_greater(x, low), lt_less(x, high));
  gradients[0] = lt_where(is_inside, g, lt_where(is_crossed, literal(0), lt_add(at_low, at_high)));
  gradients[1] = lt_where(is_crossed, literal(0),
                          lt_where(is_below, g, lt_where(is_open, at_low, literal(0))));
  gradients[2] = lt_where(lt_logical_or(is_crossed, lt_greater(x, high)), g,
                          lt_where(is_open, at_high, literal(0)));
  return rule_status(gradients, 3);
}

/* As in PyTorch, `x` has no gradient at a bound that is a plain number. */
static lt_tensor *with_clip_rule(lt_tensor *result, lt_tensor **values) {
  double share = 0;
  for (int i = 0; i < 3; i++) {
    if (i && values[i] && !tensor_is_weak(values[i])) share = 0.5;
    if (values[i] && !(values[i] = converted(values[i], result->dtype))) return NULL;
  }
  return rule_attach(result, RULE_WITH(pull_clip, share), 3, values, 3);
}

lt_tensor *lt_clip(lt_tensor *x, lt_tensor *low, lt_tensor *high) {
  TRACK_OP(clip, x);
  if (!op_accept_optional(low) || !op_accept_optional(high)) return NULL;
  lt_dtype dtype =
      promote_list((lt_tensor *[]){x, low ? low : x, high ? high : x}, 3, KINDS_ORDERED);
  if (!dtype) return NULL;
  lt_tensor *result = converted(x, dtype);
  if (low && promote_weak_excess(low, dtype) >= 0) result = lt_maximum(result, low);
  if (high && promote_weak_excess(high, dtype) <= 0) result = lt_minimum(result, high);
  if ((low || high) && dtype_is(dtype, KIND_FLOAT) && tape_follows(thread_current->tape, result))
    result = with_clip_rule(result, (lt_tensor *[]){x, low, high});
  bool keeps_dtype = !tensor_is_weak(x) && promote_level(dtype) == promote_level(x->dtype);
  return op_return(converted(result, keeps_dtype ? x->dtype : dtype));
}

lt_tensor *lt_positive(lt_tensor *x) {
  TRACK_OP(positive, x);
  return check_kind(x->dtype, KINDS_NUMERIC) ? op_return(detached(x)) : NULL;
}

lt_tensor *lt_negative(lt_tensor *x) {
  TRACK_OP(negative, x);
  if (dtype_is(x->dtype, KIND_COMPLEX)) return op_return(complex_map(lt_negative, x));
  return check_kind(x->dtype, KINDS_REAL) ? op_return(unary(PRIM_NEGATE, x)) : NULL;
}

lt_tensor *lt_abs(lt_tensor *x) {
  TRACK_OP(abs, x);
  if (dtype_is(x->dtype, KIND_COMPLEX)) return op_return(lt_hypot(lt_real(x), lt_imag(x)));
  return op_return(dtype_is(x->dtype, KIND_BOOL | KIND_UNSIGNED) ? detached(x)
                                                                 : unary(PRIM_ABS, x));
}

lt_tensor *lt_sign(lt_tensor *x) {
  TRACK_OP(sign, x);
  if (x->dtype == LT_BOOL) return op_return(detached(x));
  if (dtype_is(x->dtype, KIND_COMPLEX)) {
    lt_tensor *size = lt_abs(x), *is_zero = lt_equal(size, literal(0));
    size = lt_where(is_zero, literal(1), size); /* which keeps the gradient finite */
    return op_return(lt_where(is_zero, literal(0), lt_divide(x, size)));
  }
  lt_tensor *sign = lt_subtract(converted(lt_greater(x, literal(0)), x->dtype),
                                converted(lt_less(x, literal(0)), x->dtype));
  return op_return(dtype_is(x->dtype, KIND_FLOAT) ? lt_where(lt_isnan(x), x, sign) : sign);
}

lt_tensor *lt_square(lt_tensor *x) {
  TRACK_OP(square, x);
  return check_kind(x->dtype, KINDS_NUMERIC) ? op_return(lt_multiply(x, x)) : NULL;
}

lt_tensor *lt_reciprocal(lt_tensor *x) {
  TRACK_OP(reciprocal, x);
  return op_return(lt_divide(literal(1), x));
}

static lt_tensor *rounded(Prim prim, lt_tensor *x) {
  if (!check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  return dtype_is(x->dtype, KIND_FLOAT) ? unary(prim, x) : detached(x);
}

lt_tensor *lt_floor(lt_tensor *x) {
  TRACK_OP(floor, x);
  return op_return(rounded(PRIM_FLOOR, x));
}

lt_tensor *lt_ceil(lt_tensor *x) {
  TRACK_OP(ceil, x);
  return op_return(rounded(PRIM_CEIL, x));
}

lt_tensor *lt_trunc(lt_tensor *x) {
  TRACK_OP(trunc, x);
  return op_return(rounded(PRIM_TRUNC, x));
}

lt_tensor *lt_round(lt_tensor *x) {
  TRACK_OP(round, x);
  if (dtype_is(x->dtype, KIND_COMPLEX)) return op_return(complex_map(lt_round, x));
  return op_return(rounded(PRIM_ROUND, x));
}

lt_tensor *lt_bitwise_invert(lt_tensor *x) {
  TRACK_OP(bitwise_invert, x);
  return check_kind(x->dtype, KINDS_BITS) ? op_return(unary(PRIM_NOT, x)) : NULL;
}

lt_tensor *lt_bitwise_and(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(bitwise_and, a, b);
  return op_return(binary(PRIM_AND, KINDS_BITS, a, b));
}

lt_tensor *lt_bitwise_or(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(bitwise_or, a, b);
  return op_return(binary(PRIM_OR, KINDS_BITS, a, b));
}

lt_tensor *lt_bitwise_xor(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(bitwise_xor, a, b);
  return op_return(binary(PRIM_XOR, KINDS_BITS, a, b));
}

lt_tensor *lt_bitwise_left_shift(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(bitwise_left_shift, a, b);
  return op_return(binary(PRIM_SHIFT_LEFT, KIND_INTEGER, a, b));
}

lt_tensor *lt_bitwise_right_shift(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(bitwise_right_shift, a, b);
  return op_return(binary(PRIM_SHIFT_RIGHT, KIND_INTEGER, a, b));
}
