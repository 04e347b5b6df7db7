/* Floor division and the two remainders, by NumPy's rules. */
#include "lowering/arithmetic/internal.h"

#include <math.h>

/* Whether truncating division, which left `rest`, rounded up. */
static Value rounded_up(LoopBuilder *b, Value rest, Value divisor) {
  Value zero = loop_int(0);
  Value signs_differ = loop_xor(b, loop_less(b, rest, zero), loop_less(b, divisor, zero));
  return loop_and(b, loop_not_equal(b, rest, zero), signs_differ);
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

static Value divide_floats(LoopBuilder *b, Prim prim, Value x, Value y) {
  Value rest = loop_call2(b, "fmod", x, y);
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
  return type_is_float(x.type) ? divide_floats(b, prim, x, y) : divide_integers(b, prim, x, y);
}
