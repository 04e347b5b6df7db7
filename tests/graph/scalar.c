/* Host numbers in each dtype. */
#include "graph/scalar.h"

#include "support/integers.h"
#include "tests/harness.h"

#include <math.h>

static uint64_t bits_of(double value, lt_dtype dtype) {
  uint64_t bits = 0;
  Scalar scalar = scalar_float(value);
  scalar_to_bits(&scalar, dtype, &bits);
  return bits;
}

static const struct {
  double value;
  lt_dtype dtype;
  uint64_t bits;
} known[] = {
    {1, LT_FLOAT16, 0x3c00},        {-0.0, LT_FLOAT16, 0x8000},  {65504, LT_FLOAT16, 0x7bff},
    {65519.99, LT_FLOAT16, 0x7bff}, {65520, LT_FLOAT16, 0x7c00}, {0x1p-24, LT_FLOAT16, 1},
    {0x1p-25, LT_FLOAT16, 0},       {1e-300, LT_FLOAT16, 0},     {-INFINITY, LT_FLOAT16, 0xfc00},
    {NAN, LT_FLOAT16, 0x7e00},      {1, LT_BFLOAT16, 0x3f80},    {3.140625, LT_BFLOAT16, 0x4049},
    {1e39, LT_BFLOAT16, 0x7f80},    {0x1p-133, LT_BFLOAT16, 1},  {1, LT_FLOAT32, 0x3f800000},
    {-1.9, LT_INT8, 0xff},          {255.5, LT_UINT8, 0xff},     {NAN, LT_BOOL, 1},
};

TEST_EACH(numbers_have_the_bits_of_their_formats, COUNT_OF(known)) {
  ck_assert_uint_eq(bits_of(known[_i].value, known[_i].dtype), known[_i].bits);
}

TEST_EACH(sixteen_bit_floats_round_to_nearest_and_then_to_even, 2) {
  lt_dtype dtype = _i ? LT_BFLOAT16 : LT_FLOAT16;
  for (uint64_t bits = 0; isfinite(scalar_from_bits(bits + 1, dtype).real); bits++) {
    double low = scalar_from_bits(bits, dtype).real, high = scalar_from_bits(bits + 1, dtype).real;
    double middle = (low + high) / 2;
    if (bits_of(low, dtype) != bits || bits_of(nextafter(middle, 0), dtype) != bits ||
        bits_of(middle, dtype) != bits + bits % 2 ||
        bits_of(nextafter(middle, INFINITY), dtype) != bits + 1)
      ck_abort_msg("near %g", low);
  }
}

TEST(integers_that_do_not_fit_are_refused) {
  uint64_t bits;
  Scalar fits[] = {scalar_int(-128), scalar_int(127)};
  Scalar overflows[] = {scalar_int(-129), scalar_int(128), scalar_unsigned(UINT64_MAX),
                        scalar_float(NAN)};
  for (size_t i = 0; i < COUNT_OF(fits); i++)
    ck_assert_int_eq(scalar_to_bits(&fits[i], LT_INT8, &bits), LT_OK);
  for (size_t i = 0; i < COUNT_OF(overflows); i++)
    ck_assert_int_eq(scalar_to_bits(&overflows[i], LT_INT8, &bits), LT_ERROR_OVERFLOW);
  ck_assert_int_eq(scalar_to_bits(&fits[0], LT_UINT64, &bits), LT_ERROR_OVERFLOW);
  ck_assert_int_eq(scalar_to_bits(&overflows[2], LT_INT64, &bits), LT_ERROR_OVERFLOW);
  ck_assert_int_eq(scalar_to_bits(&overflows[2], LT_UINT64, &bits), LT_OK);
}
