/* The float32 circular functions and their inverses, as inline code. */
#include "lowering/arithmetic/approximation.h"

static const float sin_terms[] = {-0.166666538F, 0.00833210628F, -0.000195078464F};
static const float cos_terms[] = {-0.5F, 0.0416666456F, -0.00138873036F, 2.44312014e-05F};
static const float asin_terms[] = {0.166667521F, 0.0749530941F, 0.0454691499F, 0.0241847783F,
                                   0.0421583056F};
static const float atan_terms[] = {-0.333331525F,  0.199937686F,  -0.142110243F,  0.106658928F,
                                   -0.0755199343F, 0.0432094261F, -0.0163665209F, 0.00292035984F};

/* Up to here, three floats hold enough of pi / 2 for the reduction. */
static const double LARGEST_FAST_ANGLE = 0x1p15;

/* |x| as whole quarter turns, and what is left. */
typedef struct Angle {
  Value sine, cosine; /* of what is left */
  Value quarters;     /* their number is in the low bits */
  Value is_even;
} Angle;

static Angle split_angle(LoopBuilder *b, Value x, int more_quarters) {
  Reduced split = reduce(b, float_abs(b, x), M_PI_2l, 3, more_quarters);
  Value r = split.rest, z = loop_mul(b, r, r);
  Angle angle = {.quarters = split.low_bits};
  angle.sine = loop_fma(b, loop_mul(b, r, z), POLYNOMIAL(b, z, sin_terms), r);
  angle.cosine = loop_fma(b, z, POLYNOMIAL(b, z, cos_terms), loop_float(1));
  angle.is_even = loop_equal(b, loop_and(b, split.low_bits, loop_int(1)), loop_int(0));
  return angle;
}

/* Negates `result` by one bit of the quarters and, for an odd function, by the sign of `x`. A huge
 * angle goes to the library. */
static Value finish(LoopBuilder *b, MathFunction function, Value x, Value result, Value quarters) {
  Value sign = loop_shift_left(b, quarters, loop_int(function == MATH_TAN ? 31 : 30));
  if (function != MATH_COS) sign = loop_xor(b, sign, loop_bitcast(b, x, TYPE_U32));
  sign = loop_and(b, sign, loop_int(0x80000000));
  Value fast = loop_bitcast(b, loop_xor(b, loop_bitcast(b, result, TYPE_U32), sign), TYPE_F32);
  Value is_huge = loop_greater(b, float_abs(b, x), loop_float(LARGEST_FAST_ANGLE));
  return from_library_where(b, is_huge, function, x, fast);
}

static Value sin_or_cos(LoopBuilder *b, MathFunction function, Value x) {
  Angle angle = split_angle(b, x, function == MATH_COS);
  Value result = loop_select(b, angle.is_even, angle.sine, angle.cosine);
  return finish(b, function, x, result, angle.quarters);
}

Value trigonometry_sin(LoopBuilder *b, Value x) {
  return sin_or_cos(b, MATH_SIN, x);
}

Value trigonometry_cos(LoopBuilder *b, Value x) {
  return sin_or_cos(b, MATH_COS, x);
}

Value trigonometry_tan(LoopBuilder *b, Value x) {
  Angle angle = split_angle(b, x, 0);
  Value above = loop_select(b, angle.is_even, angle.sine, angle.cosine);
  Value below = loop_select(b, angle.is_even, angle.cosine, angle.sine);
  return finish(b, MATH_TAN, x, loop_div(b, above, below), angle.quarters);
}

/* pi / 2 - angle, with the bits of the constant that a float lacks. */
static Value complement(LoopBuilder *b, Value angle) {
  const double high = (float)M_PI_2;
  return loop_sub(b, loop_float(high), loop_sub(b, angle, loop_float(M_PI_2 - high)));
}

/* asin(|x|) up to a half. If |x| `is_steep`, then acos(|x|), as 2 asin(sqrt((1 - |x|) / 2)). */
static Value small_arc(LoopBuilder *b, Value x, Value is_steep) {
  Value a = float_abs(b, x), folded = loop_fma(b, a, loop_float(-0.5), loop_float(0.5));
  Value z = loop_select(b, is_steep, folded, loop_mul(b, a, a));
  Value r = loop_select(b, is_steep, loop_call1(b, "sqrt", folded), a);
  Value arc = loop_fma(b, loop_mul(b, r, z), POLYNOMIAL(b, z, asin_terms), r);
  return loop_select(b, is_steep, loop_add(b, arc, arc), arc);
}

Value trigonometry_asin(LoopBuilder *b, Value x) {
  Value is_steep = loop_greater(b, float_abs(b, x), loop_float(0.5));
  Value arc = small_arc(b, x, is_steep);
  return float_copy_sign(b, loop_select(b, is_steep, complement(b, arc), arc), x);
}

Value trigonometry_acos(LoopBuilder *b, Value x) {
  Value is_steep = loop_greater(b, float_abs(b, x), loop_float(0.5));
  Value arc = small_arc(b, x, is_steep), is_negative = loop_less(b, x, loop_float(0));
  Value steep = loop_select(b, is_negative, loop_sub(b, loop_float(M_PI), arc), arc);
  return loop_select(b, is_steep, steep, complement(b, float_copy_sign(b, arc, x)));
}

/* atan(r), for r from 0 to 1; or if `is_steep`, atan(1 / r). */
static Value arc_of_slope(LoopBuilder *b, Value r, Value is_steep) {
  Value z = loop_mul(b, r, r);
  Value arc = loop_fma(b, loop_mul(b, r, z), POLYNOMIAL(b, z, atan_terms), r);
  return loop_select(b, is_steep, complement(b, arc), arc);
}

Value trigonometry_atan(LoopBuilder *b, Value x) {
  Value a = float_abs(b, x), is_steep = loop_greater(b, a, loop_float(1));
  Value r = loop_select(b, is_steep, loop_div(b, loop_float(1), a), a);
  return float_copy_sign(b, arc_of_slope(b, r, is_steep), x);
}

/* Two zeros have a slope of 0, and two infinities of 1. */
Value trigonometry_atan2(LoopBuilder *b, Value y, Value x) {
  Value rise = float_abs(b, y), run = float_abs(b, x);
  Value r = loop_div(b, loop_min(b, rise, run), loop_max(b, run, rise));
  r = loop_select(b, loop_equal(b, rise, run),
                  loop_convert(b, loop_greater(b, run, loop_float(0)), TYPE_F32), r);
  Value arc = arc_of_slope(b, r, loop_greater(b, rise, run));
  Value is_behind = loop_less(b, loop_bitcast(b, x, TYPE_I32), loop_int(0));
  return float_copy_sign(b, loop_select(b, is_behind, loop_sub(b, loop_float(M_PI), arc), arc), y);
}
