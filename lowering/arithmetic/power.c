/* Powers. A scalar's value is never compiled in, so the usual exponents are found at run time, by a
 * branch that goes the same way for every element. */
#include "lowering/arithmetic/approximation.h"

static const double usual_exponents[] = {2, 3, 0.5, -0.5, -1.5, -1, -2, 1.5, 4, 1};

/* For a whole or half exponent of at least 0.5. */
static Value multiply_out(LoopBuilder *b, Value x, double exponent) {
  if (exponent == 0.5) return loop_call1(b, "sqrt", x);
  if (exponent == 1) return x;
  if (fmod(exponent, 2) != 0) return loop_mul(b, x, multiply_out(b, x, exponent - 1));
  Value root = multiply_out(b, x, exponent / 2);
  return loop_mul(b, root, root);
}

/* 1 / x^exponent. Both sides are scaled, or the divisor could leave the range of normal numbers
 * while the result is still inside that of floats. */
static Value divide_out(LoopBuilder *b, Value x, double exponent) {
  if (exponent <= 1) return loop_div(b, loop_float(1), multiply_out(b, x, exponent));
  Value is_large = loop_greater(b, float_abs(b, x), loop_float(1));
  Value scale = loop_select(b, is_large, loop_number(x.type, 0x1p-60), loop_number(x.type, 0x1p10));
  return loop_div(b, scale, loop_mul(b, loop_mul(b, x, scale), multiply_out(b, x, exponent - 1)));
}

static Value usual_power(LoopBuilder *b, Value x, double exponent) {
  /* Unlike a square root, a power takes -0.0 and -inf as if they were positive. */
  if (exponent != floor(exponent)) {
    Value is_lowest = loop_equal(b, x, loop_float(-INFINITY));
    x = loop_select(b, is_lowest, loop_float(INFINITY), loop_add(b, x, loop_float(0)));
  }
  return exponent > 0 ? multiply_out(b, x, exponent) : divide_out(b, x, -exponent);
}

static Value is_whole(LoopBuilder *b, Value x) {
  return loop_equal(b, loop_call1(b, "floor", x), x);
}

/* exp(y log|x|), and then the signs and special cases of C's pow. */
static Value any_power(LoopBuilder *b, Value x, Value y) {
  if (x.type != TYPE_F32) return loop_call2(b, "pow", x, y);
  Value a = float_abs(b, x), zero = loop_float(0), one = loop_float(1);
  Value result = math_exp_of_pair(b, pair_scale(b, logarithm_as_pair(b, a), y));
  Value is_one = loop_or(b, loop_equal(b, a, one), loop_equal(b, y, zero));
  result = loop_select(b, is_one, one, result);

  Value y_is_whole = is_whole(b, y), y_is_even = is_whole(b, loop_mul(b, y, loop_float(0.5)));
  Value y_is_odd = loop_and(b, y_is_whole, loop_not(b, y_is_even));
  result = loop_select(b, y_is_odd, float_copy_sign(b, result, x), result);
  Value is_negative = loop_and(b, loop_less(b, x, zero), loop_greater(b, x, loop_float(-INFINITY)));
  return loop_select(b, loop_and(b, is_negative, loop_not(b, y_is_whole)), loop_float(NAN), result);
}

static Value float_power(LoopBuilder *b, Value base, Value exponent) {
  if (exponent.lanes > 1) return any_power(b, base, exponent);
  Value bits = loop_bitcast(b, exponent, type_unsigned(exponent.type));
  Variable result = loop_variable(b, base);
  for (size_t i = 0; i < COUNT_OF(usual_exponents); i++) {
    Value usual = loop_number(exponent.type, usual_exponents[i]);
    loop_if(b, loop_equal(b, bits, loop_bitcast(b, usual, bits.type)));
    loop_set(b, result, usual_power(b, base, usual_exponents[i]));
    loop_else(b);
  }
  loop_set(b, result, any_power(b, base, exponent));
  for (size_t i = 0; i < COUNT_OF(usual_exponents); i++)
    loop_end(b);
  return loop_get(b, result);
}

/* By squaring, until no lane has a bit of its exponent left. */
static Value integer_power(LoopBuilder *b, Value base, Value exponent) {
  int lanes = (int)max_i64(base.lanes, exponent.lanes);
  Value zero = loop_int(0), one = loop_int(1);
  Value is_negative = loop_less(b, exponent, zero);
  /* Of a negative exponent only the parity matters, and only for a base of 1 or -1. */
  Variable rest =
      loop_variable(b, loop_select(b, is_negative, loop_and(b, exponent, one), exponent));
  Variable square = loop_variable(b, base);
  Variable product = loop_variable(b, loop_splat(b, loop_constant(base.type, 1), lanes));
  loop_repeat(b);
  Value bits = loop_get(b, rest), factor = loop_get(b, square);
  loop_break_if(b, loop_all(b, loop_equal(b, bits, zero)));
  Value is_odd = loop_not_equal(b, loop_and(b, bits, one), zero);
  loop_set(b, product, loop_mul(b, loop_get(b, product), loop_select(b, is_odd, factor, one)));
  loop_set(b, square, loop_mul(b, factor, factor));
  loop_set(b, rest, loop_shift_right(b, bits, one));
  loop_end(b);
  Value is_unit = loop_or(b, loop_equal(b, base, one), loop_equal(b, base, loop_int(-1)));
  return loop_select(b, loop_and(b, is_negative, loop_not(b, is_unit)), zero, loop_get(b, product));
}

Value power_apply(LoopBuilder *b, Value base, Value exponent) {
  if (base.type == TYPE_BOOL) return loop_or(b, base, loop_not(b, exponent));
  return type_is_float(base.type) ? float_power(b, base, exponent)
                                  : integer_power(b, base, exponent);
}

/* 2^if_large for a large magnitude, 2^if_small for a small one, and else 1. */
static Value scale_for(LoopBuilder *b, Value magnitude, int if_large, int if_small) {
  Value scale = loop_select(b, loop_less(b, magnitude, loop_float(0x1p-50)),
                            loop_float(ldexp(1, if_small)), loop_number(TYPE_F32, 1));
  return loop_select(b, loop_greater(b, magnitude, loop_float(0x1p50)),
                     loop_float(ldexp(1, if_large)), scale);
}

/* A power of two brings the larger square into the range of normal numbers. */
Value power_hypot(LoopBuilder *b, Value x, Value y) {
  x = float_abs(b, x);
  y = float_abs(b, y);
  Value larger = loop_max(b, x, y), smaller = loop_min(b, y, x); /* a NaN is in one of them */
  Value scale = scale_for(b, larger, -80, 100), infinity = loop_float(INFINITY);
  Value u = loop_mul(b, larger, scale), v = loop_mul(b, smaller, scale);
  Value root = loop_call1(b, "sqrt", loop_fma(b, u, u, loop_mul(b, v, v)));
  Value is_infinite = loop_or(b, loop_equal(b, x, infinity), loop_equal(b, y, infinity));
  return loop_select(b, is_infinite, infinity, loop_mul(b, root, scale_for(b, larger, 80, -100)));
}
