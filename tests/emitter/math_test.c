/* Float32 functions against the C library's in double precision, on a sample of all floats. */
#include "tests/emitter/kernel.h"

#include "extension/cpu_extension.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1 << 18, WORST_ULPS = 4 };

static const float special[] = {0.0F,    -0.0F,   1,        -1,        2,        -2,        0.5F,
                                -0.5F,   3,       -7.5F,    1e4F,      -1e4F,    88.7F,     -103.9F,
                                FLT_MIN, FLT_MAX, -FLT_MAX, 0x1p-149F, INFINITY, -INFINITY, NAN};

static float x[SAMPLES], y[SAMPLES], results[SAMPLES];

/* The special values, and then in turn any bits at all and a number between -16 and 16. */
static void fill_samples(void) {
  memcpy(x, special, sizeof special);
  for (uint32_t i = COUNT_OF(special); i < SAMPLES; i++) {
    uint32_t bits = i * 2654435761U;
    memcpy(&x[i], &bits, sizeof bits);
    if (i % 2) x[i] = (float)(int32_t)bits * 0x1p-27F;
  }
}

/* A NaN, an infinity and the sign of a zero must match exactly. */
static double error_in_ulps(float result, double exact) {
  float nearest = (float)exact;
  if (isnan(exact) || isnan(result)) return isnan(exact) && isnan(result) ? 0 : INFINITY;
  if (!signbit(result) != !signbit(exact)) return INFINITY;
  if (exact == 0 || isinf(nearest)) return result == nearest ? 0 : INFINITY;
  return fabs(result - exact) / ldexp(1, (int)max_i64(ilogb(exact), FLT_MIN_EXP - 1) - 23);
}

static double (*const references[])(double) = {
    [MATH_EXP] = exp,      [MATH_EXPM1] = expm1, [MATH_LOG] = log,   [MATH_LOG1P] = log1p,
    [MATH_LOG2] = log2,    [MATH_LOG10] = log10, [MATH_SIN] = sin,   [MATH_COS] = cos,
    [MATH_TAN] = tan,      [MATH_ASIN] = asin,   [MATH_ACOS] = acos, [MATH_ATAN] = atan,
    [MATH_SINH] = sinh,    [MATH_COSH] = cosh,   [MATH_TANH] = tanh, [MATH_ASINH] = asinh,
    [MATH_ACOSH] = acosh,  [MATH_ATANH] = atanh, [MATH_ERF] = erf,   [MATH_ERFC] = erfc,
    [MATH_LGAMMA] = lgamma};

TEST_EACH(functions_are_within_four_ulps, COUNT_OF(references)) {
  fill_samples();
  kernel_map((Mapping){PRIM_MATH, LT_FLOAT32, .attribute = _i, .count = SAMPLES}, x, NULL, results);
  for (int i = 0; i < SAMPLES; i++)
    if (error_in_ulps(results[i], references[_i](x[i])) > WORST_ULPS)
      ck_abort_msg("%s(%.9g) gave %.9g, not %.9g", math_function_names[_i], x[i], results[i],
                   references[_i](x[i]));
}

TEST(the_normal_distribution_has_a_small_absolute_error) {
  fill_samples();
  kernel_map((Mapping){PRIM_MATH, LT_FLOAT32, .attribute = MATH_NORMAL_CDF, .count = SAMPLES}, x,
             NULL, results);
  for (int i = 0; i < SAMPLES; i++) {
    double exact = erfc(-x[i] * M_SQRT1_2) / 2;
    bool is_near = fabs(results[i] - exact) <= FLT_EPSILON && results[i] >= 0 && results[i] <= 1;
    bool is_exact_far_out = fabsf(x[i]) < 6 || results[i] == (float)(x[i] > 0);
    if (isnan(x[i]) ? !isnan(results[i]) : !is_near || !is_exact_far_out)
      ck_abort_msg("%.9g gave %.9g, not %.9g", x[i], results[i], exact);
  }
}

static const MathFunction inlined[] = {MATH_EXP,  MATH_LOG,    MATH_TANH,      MATH_ERF,
                                       MATH_ERFC, MATH_LGAMMA, MATH_NORMAL_CDF};

TEST_EACH(one_lane_gives_the_same_bits_as_sixteen, COUNT_OF(inlined)) {
  fill_samples();
  Mapping mapping = {PRIM_MATH, LT_FLOAT32, .attribute = inlined[_i], .count = SAMPLES};
  kernel_map(mapping, x, NULL, y);
  mapping.lanes = 1;
  kernel_map(mapping, x, NULL, results);
  for (int i = 0; i < SAMPLES; i++)
    if (results[i] != y[i] && !(isnan(results[i]) && isnan(y[i]))) ck_abort_msg("at %a", x[i]);
}

static void build_fma(LoopBuilder *b, const void *context) {
  (void)context;
  Value buffers[3], values[3];
  for (int i = 0; i < 3; i++)
    buffers[i] = loop_buffer_argument(b, TYPE_F32);
  Value index = loop_for(b, loop_int(0), loop_int(SAMPLES), loop_int(4));
  for (int i = 0; i < 3; i++)
    values[i] = loop_load(b, buffers[i], index, 4);
  loop_store(b, buffers[2], index, loop_fma(b, values[0], values[1], values[2]));
  loop_end(b);
}

/* In many samples the product is a hair off half an ulp of the addend, so that rounding twice
 * would go wrong. */
TEST(fma_rounds_once_on_a_cpu_that_lacks_it) {
  static float addends[SAMPLES];
  setenv(CPU_EXTENSION_FEATURES_VARIABLE, "sse", true);
  fill_samples();
  for (size_t i = 0; i < SAMPLES; i++) {
    y[i] = x[i * 40503 / 2 % SAMPLES];
    addends[i] = x[i / 3];
    if (i < SAMPLES / 4 || i % 2 || !isnormal(addends[i])) continue;
    float hair = (float)(i % 50) * FLT_EPSILON;
    x[i] = i % 4 ? 1 + hair : -1 - hair;
    y[i] = ldexpf(1 - hair, ilogbf(addends[i]) - FLT_MANT_DIG);
  }
  memcpy(results, addends, sizeof results);
  kernel_run(build_fma, NULL, (void *[]){x, y, results, NULL}, 1);
  for (int i = 0; i < SAMPLES; i++)
    if (error_in_ulps(results[i], fmaf(x[i], y[i], addends[i])) > 0)
      ck_abort_msg("%a * %a + %a gave %a", x[i], y[i], addends[i], results[i]);
}

TEST(log10_of_a_power_of_ten_is_whole) {
  enum { MOST = 37, COUNT = 2 * MOST + 1 };
  for (int i = 0; i < COUNT; i++)
    x[i] = (float)pow(10, i - MOST);
  kernel_map((Mapping){PRIM_MATH, LT_FLOAT32, .attribute = MATH_LOG10, .count = COUNT}, x, NULL,
             results);
  for (int i = 0; i < COUNT; i++)
    ck_assert_float_eq(results[i], (float)(i - MOST));
}

static const float exponents[] = {2, 3, 0.5F, -0.5F, -1.5F, -1, -2, 1.5F, 4, 1, 0, 2.5F, -3};

TEST_EACH(a_scalar_exponent_keeps_the_accuracy_and_special_cases_of_pow, COUNT_OF(exponents)) {
  fill_samples();
  kernel_map((Mapping){PRIM_POW, LT_FLOAT32, .y_is_scalar = true, .count = SAMPLES}, x,
             &exponents[_i], results);
  for (int i = 0; i < SAMPLES; i++)
    if (error_in_ulps(results[i], pow((double)x[i], (double)exponents[_i])) > WORST_ULPS)
      ck_abort_msg("%.9g ** %g gave %.9g", x[i], exponents[_i], results[i]);
}

static void check_pairs(Prim prim, MathFunction function, double (*reference)(double, double),
                        int count, double ulps) {
  kernel_map((Mapping){prim, LT_FLOAT32, .attribute = function, .count = count}, x, y, results);
  for (int i = 0; i < count; i++)
    if (error_in_ulps(results[i], reference(x[i], y[i])) > ulps)
      ck_abort_msg("%s(%.9g, %.9g) gave %.9g", prim_name(prim, function), x[i], y[i], results[i]);
}

TEST(a_power_that_a_float_can_hold_is_exact) {
  int count = 0;
  for (int base = -4096; base <= 4096; base++)
    for (int exponent = -149; exponent <= 149; exponent++) {
      double exact = pow(base, exponent / 2.0);
      if (exact != (float)exact || exact == 0 || isinf(exact)) continue;
      x[count] = (float)base;
      y[count++] = (float)exponent / 2;
    }
  ck_assert_int_gt(count, 4096);
  check_pairs(PRIM_POW, 0, pow, count, 0);
}

/* A large exponent multiplies the error of the logarithm. */
TEST(powers_of_numbers_near_one_hold_over_the_whole_range) {
  for (uint32_t i = 0; i < SAMPLES; i++) {
    x[i] = 0.5F + 1.5F * (float)i / SAMPLES;
    y[i] = (float)((int32_t)(i * 2654435761U) * 0x1p-31 * 104 / log((double)x[i]));
  }
  check_pairs(PRIM_POW, 0, pow, SAMPLES, 1.5);
}

TEST(hypot_and_atan2_of_like_sides_hold_at_every_scale) {
  fill_samples();
  for (uint32_t i = 0; i < SAMPLES; i++)
    y[i] = x[i] * (float)(i % 1000) / 1000;
  check_pairs(PRIM_MATH2, MATH_HYPOT, hypot, SAMPLES, 1.5);
  check_pairs(PRIM_MATH2, MATH_ATAN2, atan2, SAMPLES, 3);
}

static double next_after(double from, double toward) {
  return nextafterf((float)from, (float)toward);
}

static double python_remainder(double dividend, double divisor) {
  double rest = fmod(dividend, divisor);
  if (rest == 0) return copysign(0, divisor);
  return (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static const struct {
  Prim prim;
  MathFunction function;
  double (*reference)(double, double);
  double ulps;
} binary_functions[] = {{PRIM_MATH2, MATH_ATAN2, atan2, WORST_ULPS},
                        {PRIM_MATH2, MATH_HYPOT, hypot, WORST_ULPS},
                        {PRIM_MATH2, MATH_COPYSIGN, copysign, 0},
                        {PRIM_MATH2, MATH_NEXTAFTER, next_after, 0},
                        {PRIM_POW, .reference = pow, WORST_ULPS},
                        {PRIM_FMOD, .reference = fmod, 0},
                        {PRIM_REMAINDER, .reference = python_remainder, 0.5}};

TEST_EACH(functions_of_two_operands_agree_with_c, COUNT_OF(binary_functions)) {
  const size_t specials = COUNT_OF(special);
  fill_samples();
  for (size_t i = 0; i < SAMPLES; i++)
    y[i] = x[i * 40503 / 2 % SAMPLES];
  for (size_t i = 0; i < specials * specials; i++) {
    x[i] = special[i / specials];
    y[i] = special[i % specials];
  }
  check_pairs(binary_functions[_i].prim, binary_functions[_i].function,
              binary_functions[_i].reference, SAMPLES, binary_functions[_i].ulps);
}
