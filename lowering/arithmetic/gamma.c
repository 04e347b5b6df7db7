/* The logarithm of the gamma function in float32, as inline code for positive numbers. */
#include "lowering/arithmetic/approximation.h"

static const float small_lgamma_terms[] = {-0.577215552F,  0.822460592F,  -0.400553942F,
                                           0.269227594F,   -0.199368745F, 0.140295967F,
                                           -0.0759648085F, 0.0216403529F};
static const float middle_lgamma_terms[] = {
    0.577215672F,   -0.245251372F,    0.0328083634F,   -0.000587332062F, -2.8561748e-05F,
    4.0307601e-05F, -2.96107537e-05F, 5.39822302e-08F, 2.28914109e-06F,  -4.07878559e-07F};
static const float stirling_terms[] = {0.0833332986F, -0.00277494825F, 0.000722950266F};

/* lgamma(1 + x) - log(x), up to a half. */
static Value near_pole(LoopBuilder *b, Value x, Value log_x) {
  return loop_fma(b, x, POLYNOMIAL(b, x, small_lgamma_terms), loop_negate(b, log_x));
}

/* (x - 1)(x - 2) p(log(x)), up to 4. In the logarithm the pole is far off, so few terms do. */
static Value near_zeros(LoopBuilder *b, Value x, Value log_x) {
  Value t = loop_sub(b, x, loop_float(1));
  return loop_mul(b, loop_fma(b, t, t, loop_negate(b, t)),
                  POLYNOMIAL(b, log_x, middle_lgamma_terms));
}

/* (x - 1/2)(log(x) - 1) + (log(2 pi) - 1) / 2 + p(1 / x^2) / x */
static Value stirling(LoopBuilder *b, Value x, Logarithm split) {
  Value r = loop_div(b, loop_float(1), loop_min(b, x, loop_float(0x1p32)));
  Value series = loop_fma(b, r, POLYNOMIAL(b, loop_mul(b, r, r), stirling_terms),
                          loop_float((log(2 * M_PI) - 1) / 2));
  Value slope = loop_fma(b, split.exponent, loop_float(M_LN2), loop_float(-1));
  return loop_fma(b, loop_sub(b, x, loop_float(0.5)), loop_add(b, slope, split.rest), series);
}

/* The negative numbers have a zero on each side of most poles, and are left to the library. */
Value gamma_logarithm(LoopBuilder *b, Value x) {
  Logarithm split = logarithm_split(b, x);
  Value log_x = loop_fma(b, split.exponent, loop_float(M_LN2), split.rest);
  Value result = loop_select(b, loop_less(b, x, loop_float(4)), near_zeros(b, x, log_x),
                             stirling(b, x, split));
  result = loop_select(b, loop_less(b, x, loop_float(0.5)), near_pole(b, x, log_x), result);
  result = loop_select(b, loop_equal(b, x, loop_float(0)), loop_float(INFINITY), result);
  result = loop_select(b, loop_less(b, x, loop_float(INFINITY)), result, x);
  return from_library_where(b, loop_less(b, x, loop_float(0)), MATH_LGAMMA, x, result);
}
