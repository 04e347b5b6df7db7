/* Floor division and the two remainders, by NumPy's rules. */
#include "lowering/arithmetic/internal.h"

#include <math.h>

/* Whether truncating division, which left `rest`, rounded up. */
static Value rounded_up(LoopBuilder *b, Value rest, Value divisor) {
  Value zero = loop_int(0);
  Value signs_differ = loop_xor(b, loop_less(b, rest, zero), loop_less(b, divisor, zero));
  return loop_and(b, loop_not_equal(b, rest, zero), signs_differ);
}

/* The upper half of the product of two TYPE_U32, or two TYPE_U64. */
static Value multiply_high(LoopBuilder *b, Value x, Value y) {
  Value half = loop_int(32), low = loop_int(UINT32_MAX);
  if (x.type == TYPE_U32) {
    Value whole = loop_mul(b, loop_convert(b, x, TYPE_U64), loop_convert(b, y, TYPE_U64));
    return loop_convert(b, loop_shift_right(b, whole, half), TYPE_U32);
  }
  Value x0 = loop_and(b, x, low), x1 = loop_shift_right(b, x, half);
  Value y0 = loop_and(b, y, low), y1 = loop_shift_right(b, y, half);
  Value first = loop_fma(b, x1, y0, loop_shift_right(b, loop_mul(b, x0, y0), half));
  Value second = loop_fma(b, x0, y1, loop_and(b, first, low));
  Value carries = loop_add(b, loop_shift_right(b, first, half), loop_shift_right(b, second, half));
  return loop_fma(b, x1, y1, carries);
}

static Value negated_if(LoopBuilder *b, Value condition, Value x) {
  return loop_select(b, condition, loop_negate(b, x), x);
}

/* A vector over a scalar with one division, since no CPU divides vectors of integers. The product
 * with the fixed-point reciprocal is the quotient, or one less. A negative quotient that is rounded
 * down is the complement of that of a dividend one less. */
static Value divide_by_scalar(LoopBuilder *b, Value x, Value y, bool rounds_down) {
  ScalarType type = type_bits(x.type) == 64 ? TYPE_U64 : TYPE_U32;
  Value zero = loop_int(0), is_y_negative = loop_less(b, y, zero);
  Value dividend = negated_if(b, loop_less(b, x, zero), loop_convert(b, x, type));
  Value divisor = negated_if(b, is_y_negative, loop_convert(b, y, type));
  Value is_negative =
      loop_select(b, is_y_negative, loop_greater(b, x, zero), loop_less(b, x, zero));
  Value sign = loop_negate(b, loop_convert(b, is_negative, type));
  if (rounds_down) dividend = loop_add(b, dividend, sign);
  Value quotient = multiply_high(b, dividend, loop_div(b, loop_int(-1), divisor));
  Value rest = loop_sub(b, dividend, loop_mul(b, quotient, divisor));
  quotient = loop_add(b, quotient, loop_convert(b, loop_greater_equal(b, rest, divisor), type));
  quotient = loop_xor(b, quotient, sign);
  return loop_convert(b, rounds_down ? quotient : loop_sub(b, quotient, sign), x.type);
}

static Value divide_vector_by_scalar(LoopBuilder *b, Prim prim, Value x, Value y) {
  Value is_zero = loop_equal(b, y, loop_int(0)), divisor = loop_select(b, is_zero, loop_int(1), y);
  Value quotient = divide_by_scalar(b, x, divisor, prim != PRIM_FMOD);
  if (prim != PRIM_FLOOR_DIVIDE) return loop_sub(b, x, loop_mul(b, quotient, divisor));
  return loop_select(b, is_zero, loop_int(0), quotient);
}

/* The divisors that can trap, 0 and -1, are replaced by 1, which leaves the right remainder. */
static Value divide_integers(LoopBuilder *b, Prim prim, Value x, Value y) {
  bool is_signed = type_is_signed(x.type);
  Value is_zero = loop_equal(b, y, loop_int(0));
  Value is_minus_one = is_signed ? loop_equal(b, y, loop_int(-1)) : loop_bool(false);
  Value divisor = loop_select(b, loop_or(b, is_zero, is_minus_one), loop_int(1), y);
  Value quotient = loop_div(b, x, divisor);
  Value rest = loop_sub(b, x, loop_mul(b, quotient, divisor));
  if (prim == PRIM_FMOD) return rest;
  Value is_high = is_signed ? rounded_up(b, rest, y) : loop_bool(false);
  if (prim == PRIM_REMAINDER) return loop_select(b, is_high, loop_add(b, rest, y), rest);
  quotient = loop_sub(b, quotient, loop_convert(b, is_high, x.type));
  quotient = loop_select(b, is_minus_one, loop_negate(b, x), quotient);
  return loop_select(b, is_zero, loop_int(0), quotient);
}

static Value is_infinite(LoopBuilder *b, Value x) {
  return loop_equal(b, float_abs(b, x), loop_float(INFINITY));
}

/* A modest quotient is off by at most one, and with the right one the fused remainder is exact.
 * Other operands go to the library. */
static Value float_modulo(LoopBuilder *b, Value x, Value y) {
  Value dividend = float_abs(b, x), divisor = float_abs(b, y), minus = loop_negate(b, divisor);
  Value quotient = loop_call1(b, "trunc", loop_div(b, dividend, divisor));
  Value limit = loop_float(x.type == TYPE_F32 ? 0x1p20 : 0x1p48);
  Value is_modest =
      loop_and(b, loop_less(b, quotient, limit), loop_less(b, divisor, loop_float(INFINITY)));
  Value rest = loop_fma(b, quotient, minus, dividend);
  quotient = loop_add(b, quotient, loop_convert(b, loop_greater_equal(b, rest, divisor), x.type));
  quotient = loop_sub(b, quotient, loop_convert(b, loop_less(b, rest, loop_float(0)), x.type));
  Value fast = float_copy_sign(b, loop_fma(b, quotient, minus, dividend), x);

  Variable result = loop_variable(b, fast);
  loop_if(b, loop_not(b, loop_all(b, is_modest)));
  loop_set(b, result, loop_call2(b, "fmod", x, y));
  loop_end(b);
  return loop_get(b, result);
}

static Value divide_floats(LoopBuilder *b, Prim prim, Value x, Value y) {
  Value rest = float_modulo(b, x, y);
  if (prim == PRIM_FMOD) return rest;
  Value is_high = rounded_up(b, rest, y);
  if (prim == PRIM_REMAINDER)
    return float_copy_sign(b, loop_select(b, is_high, loop_add(b, rest, y), rest), y);

  /* This is an integer but for rounding, which the next lines undo. */
  Value near = loop_sub(b, loop_div(b, loop_sub(b, x, rest), y), loop_convert(b, is_high, x.type));
  Value whole = loop_call1(b, "floor", near);
  Value fell_short = loop_greater(b, loop_sub(b, near, whole), loop_float(0.5));
  whole = loop_add(b, whole, loop_convert(b, fell_short, x.type));
  Value ratio = loop_div(b, x, y);
  /* With an infinite operand the Array API wants the plain quotient, where NumPy differs. */
  Value is_plain = loop_or(b, is_infinite(b, x), is_infinite(b, y));
  is_plain = loop_or(b, is_plain, loop_equal(b, y, loop_float(0)));
  return loop_select(b, is_plain, ratio, float_copy_sign(b, whole, ratio));
}

Value division_apply(LoopBuilder *b, Prim prim, Value x, Value y) {
  if (type_is_float(x.type)) return divide_floats(b, prim, x, y);
  return (x.lanes > y.lanes ? divide_vector_by_scalar : divide_integers)(b, prim, x, y);
}
