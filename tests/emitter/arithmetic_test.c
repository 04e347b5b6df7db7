/* The primitives on integers and 16-bit floats, against C and published values. */
#include "tests/emitter/kernel.h"

#include <math.h>
#include <stdlib.h>

enum { PAIRS = 1 << 16 };

static const Prim integer_prims[] = {PRIM_FLOOR_DIVIDE, PRIM_REMAINDER,  PRIM_FMOD,
                                     PRIM_POW,          PRIM_SHIFT_LEFT, PRIM_SHIFT_RIGHT,
                                     PRIM_MAXIMUM,      PRIM_MINIMUM};

static int wrapped_power(int x, int y) {
  if (y < 0) return abs(x) == 1 ? (int)pow(x, y) : 0;
  uint8_t product = 1;
  while (y--)
    product *= (uint8_t)x;
  return product;
}

static int integer_reference(Prim prim, int x, int y) {
  int floored = y ? (int)floor((double)x / y) : 0;
  switch (prim) {
  case PRIM_FLOOR_DIVIDE: return floored;
  case PRIM_REMAINDER: return y ? x - floored * y : 0;
  case PRIM_FMOD: return y ? x % y : 0;
  case PRIM_POW: return wrapped_power(x, y);
  case PRIM_SHIFT_LEFT: return y >= 0 && y < 8 ? x * (1 << y) : 0;
  case PRIM_SHIFT_RIGHT: return y >= 0 && y < 8 ? x >> y : -(x < 0);
  case PRIM_MAXIMUM: return x > y ? x : y;
  default: return x < y ? x : y;
  }
}

TEST_EACH(every_pair_of_bytes_gives_what_numpy_defines, 4 * COUNT_OF(integer_prims)) {
  static uint8_t x[PAIRS], y[PAIRS], results[PAIRS];
  Prim prim = integer_prims[_i / 4];
  bool is_signed = _i & 1;
  for (int i = 0; i < PAIRS; i++) {
    x[i] = (uint8_t)i;
    y[i] = (uint8_t)(i >> 8);
  }
  kernel_map(
      (Mapping){prim, is_signed ? LT_INT8 : LT_UINT8, .lanes = _i & 2 ? 16 : 1, .count = PAIRS}, x,
      y, results);
  for (int i = 0; i < PAIRS; i++) {
    int p = is_signed ? (int8_t)x[i] : x[i], q = is_signed ? (int8_t)y[i] : y[i];
    if (results[i] != (uint8_t)integer_reference(prim, p, q))
      ck_abort_msg("%s(%d, %d) gave %d", prim_name(prim, 0), p, q, results[i]);
  }
}

TEST(the_least_integer_over_minus_one_does_not_trap) {
  int64_t x[] = {INT64_MIN, 7}, y[] = {-1, 0}, results[2], quotients[] = {INT64_MIN, 0};
  kernel_map((Mapping){PRIM_FLOOR_DIVIDE, LT_INT64, .count = 2}, x, y, results);
  ck_assert_mem_eq(results, quotients, sizeof results);
}

TEST(any_byte_but_zero_is_true) {
  uint8_t x[] = {0, 1, 2, 128}, y[] = {255, 4, 0, 1}, results[4], expected[] = {0, 1, 0, 1};
  kernel_map((Mapping){PRIM_EQUAL, LT_BOOL, .count = 4}, x, y, results);
  ck_assert_mem_eq(results, expected, sizeof results);
}

TEST(floats_truncate_to_the_whole_range_of_uint64) {
  double x[] = {0.9, 0x1p63, 0x1.fffffffffffffp63};
  uint64_t results[3], expected[] = {0, UINT64_C(1) << 63, UINT64_MAX - 2047};
  kernel_map((Mapping){PRIM_CAST, LT_UINT64, LT_FLOAT64, .count = 3}, x, NULL, results);
  ck_assert_mem_eq(results, expected, sizeof results);
}

/* The known answers of Random123 for Threefry-2x32-20. */
TEST(random_bits_are_threefry) {
  uint64_t keys[] = {0, UINT64_MAX, 0x0370734413198a2e};
  uint64_t counters[] = {0, UINT64_MAX, 0x85a308d3243f6a88}, results[3];
  uint64_t expected[] = {0x99ba4efe6b200159, 0xbb002be71cb996fc, 0x483df7a0c4923a9c};
  kernel_map((Mapping){PRIM_RANDOM, LT_UINT64, .count = 3}, keys, counters, results);
  ck_assert_mem_eq(results, expected, sizeof results);
}

typedef struct NarrowFloat {
  lt_dtype dtype;
  int mantissa_bits, bias, infinity;
} NarrowFloat;

static const NarrowFloat narrow_floats[] = {{LT_FLOAT16, 10, 15, 0x7c00},
                                            {LT_BFLOAT16, 7, 127, 0x7f80}};

/* Infinity comes out as the power of two at which it stands. */
static double narrow_value(const NarrowFloat *format, int bits) {
  int unit = 1 << format->mantissa_bits, exponent = bits / unit, mantissa = bits % unit;
  return ldexp(exponent ? unit + mantissa : 2 * mantissa,
               exponent - format->bias - format->mantissa_bits);
}

TEST_EACH(every_finite_narrow_float_decodes_exactly, COUNT_OF(narrow_floats)) {
  static uint16_t bits[PAIRS];
  static double results[PAIRS];
  const NarrowFloat *format = &narrow_floats[_i];
  for (int i = 0; i < format->infinity; i++)
    bits[i] = (uint16_t)(i | 0x8000);
  kernel_map((Mapping){PRIM_CAST, LT_FLOAT64, format->dtype, .count = format->infinity}, bits, NULL,
             results);
  for (int i = 0; i < format->infinity; i++)
    if (results[i] != -narrow_value(format, i)) ck_abort_msg("%#x gave %a", bits[i], results[i]);
}

TEST_EACH(a_double_is_rounded_to_a_narrow_float_only_once, COUNT_OF(narrow_floats)) {
  static double x[PAIRS][3];
  static uint16_t results[PAIRS][3];
  const NarrowFloat *format = &narrow_floats[_i];
  for (int i = 0; i < format->infinity; i++) {
    x[i][1] = (narrow_value(format, i) + narrow_value(format, i + 1)) / 2;
    x[i][0] = nextafter(x[i][1], 0);
    x[i][2] = nextafter(x[i][1], INFINITY);
  }
  kernel_map((Mapping){PRIM_CAST, format->dtype, LT_FLOAT64, .count = 3 * format->infinity}, x,
             NULL, results);
  for (int i = 0; i < format->infinity; i++)
    if (results[i][0] != i || results[i][1] != i + i % 2 || results[i][2] != i + 1)
      ck_abort_msg("rounding is wrong near %a", x[i][1]);
}

TEST(a_nan_with_every_bit_set_stays_a_nan_in_bfloat16) {
  uint32_t x[] = {0x7fffffff, 0x7f800001};
  uint16_t results[2];
  kernel_map((Mapping){PRIM_CAST, LT_BFLOAT16, LT_FLOAT32, .count = 2}, x, NULL, results);
  for (int i = 0; i < 2; i++)
    ck_assert_int_gt(results[i] & 0x7fff, 0x7f80);
}

TEST(float_floor_division_has_the_special_cases_of_the_array_api) {
  float x[] = {INFINITY, -INFINITY, 1, -1, 1, -0.0F, 1, -7.5F};
  float y[] = {2, 2, -INFINITY, INFINITY, -0.0F, 3, 0.1F, 2}, results[8];
  float expected[] = {INFINITY, -INFINITY, -0.0F, -0.0F, -INFINITY, -0.0F, 9, -4};
  kernel_map((Mapping){PRIM_FLOOR_DIVIDE, LT_FLOAT32, .count = 8}, x, y, results);
  ck_assert_mem_eq(results, expected, sizeof results);
}
