/* Exponentials and the error function in float32, as inline code, and the table of such functions.
 * The rest call OpenCL.std. */
#include "lowering/arithmetic/approximation.h"

static const float expm1_terms[] = {0.49999997F, 0.166665465F, 0.0416674353F, 0.00836625881F,
                                    0.00138706458F};
static const float sinh_terms[] = {0.166667163F, 0.00833027065F, 0.000203733405F};
static const float erf_terms[] = {0.128379151F,   -0.376125067F,  0.112819605F,
                                  -0.0267720427F, 0.00500137592F, -0.000603366003F};
static const float log2_erfc_terms[] = {-2.21139812F,   -3.506073F,   -1.19236553F,
                                        -0.0679721311F, 0.016833717F, -0.00343345129F,
                                        0.00041761357F};
static const float log2_normal_tail_terms[] = {-1.15110517F,    -0.459208518F,    -0.0524952449F,
                                               0.00706211245F,  -0.000135957976F, -0.000186578109F,
                                               3.94601921e-05F, -2.84171074e-06F};
static const float exp2_terms[] = {0.693147004F, 0.240222469F, 0.0555071123F, 0.00967129413F,
                                   0.00132694072F};
static const float scaled_erfc_terms[] = {0.276978403F,  -0.185527653F, -0.664128602F, 1.31240773F,
                                          -0.867153108F, -0.256813765F, 0.551403046F,  0.155014172F,
                                          -0.319601953F, -0.152394176F, 0.060106501F};

/* These keep a NaN. */
static Value at_most(LoopBuilder *b, Value x, double limit) {
  return loop_min(b, loop_float(limit), x);
}

static Value at_least(LoopBuilder *b, Value x, double limit) {
  return loop_max(b, loop_float(limit), x);
}

Value arithmetic_power_of_two(LoopBuilder *b, Value biased) {
  return loop_bitcast(b, loop_shift_left(b, biased, loop_int(MANTISSA_BITS)), TYPE_F32);
}

/* ---- Exponentials. */

/* exp(r) - 1, for |r| <= ln(2) / 2. */
static Value small_expm1(LoopBuilder *b, Value r) {
  return loop_fma(b, loop_mul(b, r, r), POLYNOMIAL(b, r, expm1_terms), r);
}

/* x * 2^n, from the low bits of n + 2 * EXPONENT_BIAS. It takes two factors, so that the result can
 * overflow, or be subnormal. */
static Value scale_widely(LoopBuilder *b, Value x, Value low_bits) {
  Value half = loop_shift_right(b, low_bits, loop_int(1));
  x = loop_mul(b, x, arithmetic_power_of_two(b, half));
  return loop_mul(b, x, arithmetic_power_of_two(b, loop_sub(b, low_bits, half)));
}

/* At the lower limit the first factor of the scale is exactly 0. So the likes of -inf give 0
 * without an underflow, which costs Intel's cores a microcode assist. */
static Value clamp_for_exp(LoopBuilder *b, Value x) {
  return at_least(b, at_most(b, x, 89), -176);
}

static Value emit_exp(LoopBuilder *b, Value x) {
  Reduced split = reduce(b, clamp_for_exp(b, x), M_LN2l, 2, 2 * EXPONENT_BIAS);
  Value r = split.rest, one = loop_float(1);
  Value near_one = loop_fma(b, loop_fma(b, POLYNOMIAL(b, r, expm1_terms), r, one), r, one);
  return scale_widely(b, near_one, split.low_bits);
}

/* The two factors of a power that is not subnormal. 2^n may overflow, so the scale is half that. */
typedef struct Power {
  Value near_two, scale;
} Power;

static Power exp_from(LoopBuilder *b, Value x, double lowest) {
  float doubled[COUNT_OF(expm1_terms)];
  for (size_t i = 0; i < COUNT_OF(doubled); i++)
    doubled[i] = 2 * expm1_terms[i];
  Reduced split = reduce(b, at_least(b, at_most(b, x, 89), lowest), M_LN2l, 2, EXPONENT_BIAS - 1);
  Value r = split.rest, two = loop_float(2);
  Value near_two = loop_fma(b, loop_fma(b, POLYNOMIAL(b, r, doubled), r, two), r, two);
  return (Power){near_two, arithmetic_power_of_two(b, split.low_bits)};
}

/* The sum hides all that is lower. */
Value arithmetic_one_plus_exp(LoopBuilder *b, Value x) {
  Power power = exp_from(b, x, -20);
  return loop_fma(b, power.near_two, power.scale, loop_float(1));
}

/* At the limit n is -126, and the scale is exactly 0. */
Value arithmetic_normal_exp(LoopBuilder *b, Value x) {
  Power power = exp_from(b, x, -87.25);
  return loop_mul(b, power.near_two, power.scale);
}

/* It rounds little but the last sum, so a result that a float can hold is exact. */
Value math_exp_of_pair(LoopBuilder *b, Pair x) {
  Value held = clamp_for_exp(b, x.high), one = loop_float(1);
  Value low = loop_select(b, loop_equal(b, held, x.high), x.low, loop_float(0));
  Reduced split = reduce(b, held, M_LN2l, 2, 2 * EXPONENT_BIAS);
  Value r = split.rest;
  Pair line = pair_of_sum(b, one, r);
  Value curve = loop_fma(b, loop_mul(b, r, r), POLYNOMIAL(b, r, expm1_terms), line.low);
  Value tail = loop_fma(b, low, loop_add(b, line.high, curve), curve);
  return scale_widely(b, loop_add(b, line.high, tail), split.low_bits);
}

/* It works on half of the result, because 2^n itself may be too large. */
static Value emit_expm1(LoopBuilder *b, Value x) {
  Reduced split = reduce(b, at_least(b, at_most(b, x, 89), -20), M_LN2l, 2, EXPONENT_BIAS - 1);
  Value scale = arithmetic_power_of_two(b, split.low_bits);
  Value half = loop_fma(b, scale, small_expm1(b, split.rest), loop_sub(b, scale, loop_float(0.5)));
  Value is_tiny = loop_less(b, float_abs(b, x), loop_float(0x1p-25));
  return loop_select(b, is_tiny, x, loop_add(b, half, half));
}

/* e / (e + 2), where e = exp(2|x|) - 1. Past 10 that is 1. */
static Value emit_tanh(LoopBuilder *b, Value x) {
  Value a = at_most(b, float_abs(b, x), 10);
  Reduced split = reduce(b, loop_add(b, a, a), M_LN2l, 1, EXPONENT_BIAS);
  Value scale = arithmetic_power_of_two(b, split.low_bits);
  Value e = loop_fma(b, scale, small_expm1(b, split.rest), loop_sub(b, scale, loop_float(1)));
  return float_copy_sign(b, loop_div(b, e, loop_add(b, e, loop_float(2))), x);
}

/* exp(a) / 2, which is finite wherever sinh and cosh are. */
static Value half_exp(LoopBuilder *b, Value a) {
  Reduced split = reduce(b, at_most(b, a, 90), M_LN2l, 2, 2 * EXPONENT_BIAS - 1);
  return scale_widely(b, loop_add(b, small_expm1(b, split.rest), loop_float(1)), split.low_bits);
}

/* exp(-a) / 2 from that. It is held above the subnormals, where it no longer counts. */
static Value half_exp_of_negative(LoopBuilder *b, Value half) {
  return loop_div(b, loop_float(0.25), at_most(b, half, 0x1p64));
}

static Value emit_cosh(LoopBuilder *b, Value x) {
  Value half = half_exp(b, float_abs(b, x));
  return loop_add(b, half, half_exp_of_negative(b, half));
}

/* Below 1 the difference would cancel, so that is a polynomial. */
static Value emit_sinh(LoopBuilder *b, Value x) {
  Value a = float_abs(b, x), half = half_exp(b, a), z = loop_mul(b, a, a);
  Value near = loop_fma(b, loop_mul(b, a, z), POLYNOMIAL(b, z, sinh_terms), a);
  Value far = loop_sub(b, half, half_exp_of_negative(b, half));
  return float_copy_sign(b, loop_select(b, loop_less(b, a, loop_float(1)), near, far), x);
}

/* ---- The error function. */

/* whole - 2^p, for a p that leaves the power a normal number. */
static Value less_power_of_two(LoopBuilder *b, Value whole, Value p) {
  Reduced split = reduce(b, p, 1, 1, EXPONENT_BIAS);
  Value near_one = loop_fma(b, POLYNOMIAL(b, split.rest, exp2_terms), split.rest, loop_float(1));
  return loop_fma(b, loop_negate(b, near_one), arithmetic_power_of_two(b, split.low_bits), whole);
}

/* Near zero a polynomial; further out 1 - 2^p, where p is a polynomial. Past 4 that is 1. */
static Value emit_erf(LoopBuilder *b, Value x) {
  Value a = at_most(b, float_abs(b, x), 4), border = loop_float(0.875), one = loop_float(1);
  Value near = loop_fma(b, a, POLYNOMIAL(b, loop_mul(b, a, a), erf_terms), a);
  Value far = less_power_of_two(b, one, POLYNOMIAL(b, loop_sub(b, a, border), log2_erfc_terms));
  return float_copy_sign(b, loop_select(b, loop_greater(b, a, border), far, near), x);
}

/* exp(-a^2) * (1 + p) / (1 + 2a), where a = |x| and p is a polynomial in a / (a + 2). */
static Value emit_erfc(LoopBuilder *b, Value x) {
  Value a = at_most(b, float_abs(b, x), 10.1), one = loop_float(1), two = loop_float(2);
  Value centred = loop_sub(b, loop_div(b, a, loop_add(b, a, two)), loop_float(0.5));
  Value p = POLYNOMIAL(b, centred, scaled_erfc_terms);
  Value minus_a = loop_negate(b, a), exponent = loop_mul(b, minus_a, a);
  Value lost = loop_fma(b, minus_a, a, loop_negate(b, exponent));
  Reduced split = reduce(b, exponent, M_LN2l, 2, 2 * EXPONENT_BIAS);
  Value q = small_expm1(b, loop_add(b, split.rest, lost));
  Value product = loop_add(b, loop_add(b, loop_fma(b, p, q, p), q), one);
  Value tail = scale_widely(b, loop_div(b, product, loop_fma(b, a, two, one)), split.low_bits);
  return loop_select(b, loop_less(b, x, loop_float(0)), loop_sub(b, two, tail), tail);
}

/* Each tail is 2^p, where p is a polynomial. Only erf needs a second one, for its relative error
 * near zero. Past 5.75 the tail rounds to nothing, so no result is subnormal. */
static Value emit_normal_cdf(LoopBuilder *b, Value x) {
  Value half = loop_float(0.5);
  if (x.type != TYPE_F32) {
    Value scaled = loop_mul(b, x, loop_float(M_SQRT1_2));
    return loop_fma(b, math_apply(b, MATH_ERF, scaled), half, half);
  }
  Value a = at_most(b, float_abs(b, x), 5.75);
  Value p = loop_fma(b, POLYNOMIAL(b, a, log2_normal_tail_terms), a, loop_float(-1));
  return loop_add(b, half, float_copy_sign(b, less_power_of_two(b, half, p), x));
}

typedef Value InlineFunction(LoopBuilder *b, Value x);

Value math_apply(LoopBuilder *b, MathFunction function, Value x) {
  static InlineFunction *const inlined[MATH_FUNCTION_COUNT] = {
      [MATH_EXP] = emit_exp,
      [MATH_EXPM1] = emit_expm1,
      [MATH_TANH] = emit_tanh,
      [MATH_ERF] = emit_erf,
      [MATH_ERFC] = emit_erfc,
      [MATH_LOG] = logarithm_natural,
      [MATH_LOG2] = logarithm_binary,
      [MATH_LOG1P] = logarithm_of_one_plus,
      [MATH_LOG10] = logarithm_decimal,
      [MATH_SINH] = emit_sinh,
      [MATH_COSH] = emit_cosh,
      [MATH_ASINH] = logarithm_asinh,
      [MATH_SIN] = trigonometry_sin,
      [MATH_COS] = trigonometry_cos,
      [MATH_TAN] = trigonometry_tan,
      [MATH_ASIN] = trigonometry_asin,
      [MATH_ACOS] = trigonometry_acos,
      [MATH_ATAN] = trigonometry_atan,
      [MATH_ACOSH] = logarithm_acosh,
      [MATH_ATANH] = logarithm_atanh,
      [MATH_LGAMMA] = gamma_logarithm,
  };
  if (function == MATH_NORMAL_CDF) return emit_normal_cdf(b, x);
  if (x.type == TYPE_F32 && inlined[function]) return inlined[function](b, x);
  return loop_call1(b, math_function_names[function], x);
}
