/* Powers. A scalar's value is never compiled in, so the usual exponents are found at run time, by a
 * branch that goes the same way for every element. */
#include "lowering/arithmetic/internal.h"
#include "support/integers.h"

#include <math.h>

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

static Value float_power(LoopBuilder *b, Value base, Value exponent) {
  if (exponent.lanes > 1) return loop_call2(b, "pow", base, exponent);
  Value bits = loop_bitcast(b, exponent, type_unsigned(exponent.type));
  Variable result = loop_variable(b, base);
  for (size_t i = 0; i < COUNT_OF(usual_exponents); i++) {
    Value usual = loop_number(exponent.type, usual_exponents[i]);
    loop_if(b, loop_equal(b, bits, loop_bitcast(b, usual, bits.type)));
    loop_set(b, result, usual_power(b, base, usual_exponents[i]));
    loop_else(b);
  }
  loop_set(b, result, loop_call2(b, "pow", base, exponent));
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
