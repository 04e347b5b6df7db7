/* Numbers on the host, and their bits in each dtype. */
#include "graph/scalar.h"

#include "support/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, HALF_SIGN = 0x8000 };

/* The two 16-bit formats differ only in this. */
static int half_fraction_bits(lt_dtype dtype) {
  return dtype == LT_FLOAT16 ? 10 : 7;
}

static int half_bias(lt_dtype dtype) {
  return (1 << (14 - half_fraction_bits(dtype))) - 1;
}

static uint64_t half_infinity(lt_dtype dtype) {
  return (uint64_t)(2 * half_bias(dtype) + 1) << half_fraction_bits(dtype);
}

/* Rounds once, to the nearest and then to even. */
static uint64_t half_from_double(double value, lt_dtype dtype) {
  int fraction_bits = half_fraction_bits(dtype);
  uint64_t bits, sign = signbit(value) ? HALF_SIGN : 0, infinity = half_infinity(dtype);
  if (isnan(value)) return sign | infinity | UINT64_C(1) << (fraction_bits - 1);
  memcpy(&bits, &value, sizeof bits);
  int exponent = (int)(bits >> DOUBLE_FRACTION_BITS & 0x7ff) - DOUBLE_BIAS + half_bias(dtype);
  int dropped = DOUBLE_FRACTION_BITS - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > DOUBLE_FRACTION_BITS + 1) return sign;
  uint64_t one = UINT64_C(1) << DOUBLE_FRACTION_BITS, digits = one | (bits & (one - 1));
  digits += (UINT64_C(1) << (dropped - 1)) - 1 + (digits >> dropped & 1);
  uint64_t half =
      (digits >> dropped) + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
  return sign | (half < infinity ? half : infinity);
}

static double half_to_double(uint64_t bits, lt_dtype dtype) {
  int fraction_bits = half_fraction_bits(dtype);
  uint64_t magnitude = bits & (HALF_SIGN - 1), one = UINT64_C(1) << fraction_bits;
  int exponent = (int)(magnitude >> fraction_bits);
  double value = ldexp((double)((magnitude & (one - 1)) | (exponent ? one : 0)),
                       (exponent ? exponent : 1) - half_bias(dtype) - fraction_bits);
  if (magnitude >= half_infinity(dtype)) value = magnitude == half_infinity(dtype) ? INFINITY : NAN;
  return bits & HALF_SIGN ? -value : value;
}

static uint64_t float_bits(const Scalar *scalar, lt_dtype dtype) {
  if (dtype == LT_FLOAT32) {
    float value = scalar->kind == KIND_SIGNED ? (float)scalar->integer : (float)scalar->real;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  if (dtype != LT_FLOAT64) return half_from_double(scalar->real, dtype);
  uint64_t bits;
  memcpy(&bits, &scalar->real, sizeof bits);
  return bits;
}

static lt_status integer_bits(Scalar scalar, lt_dtype dtype, uint64_t *bits) {
  if (scalar.kind & (KIND_FLOAT | KIND_COMPLEX)) {
    if (!(scalar.real >= -0x1p63 && scalar.real < 0x1p64))
      return error_set(LT_ERROR_OVERFLOW, "%g does not fit in %s", scalar.real, dtype_name(dtype));
    scalar =
        scalar.real < 0 ? scalar_int((int64_t)scalar.real) : scalar_unsigned((uint64_t)scalar.real);
  }
  uint64_t mask = UINT64_MAX >> (64 - 8 * dtype_bytes(dtype)), value = (uint64_t)scalar.integer;
  bool is_signed = dtype_is(dtype, KIND_SIGNED);
  bool is_negative = scalar.kind == KIND_SIGNED && scalar.integer < 0;
  uint64_t largest = is_signed ? mask >> 1 : mask;
  if (is_negative ? !is_signed || ~value > largest : value > largest)
    return error_set(LT_ERROR_OVERFLOW, "%s%" PRIu64 " does not fit in %s", is_negative ? "-" : "",
                     is_negative ? -value : value, dtype_name(dtype));
  *bits = value & mask;
  return LT_OK;
}

lt_status scalar_to_bits(const Scalar *scalar, lt_dtype dtype, uint64_t *bits) {
  if (dtype_is(dtype, KIND_INTEGER)) return integer_bits(*scalar, dtype, bits);
  *bits =
      dtype == LT_BOOL ? scalar->real != 0 || scalar->imaginary != 0 : float_bits(scalar, dtype);
  return LT_OK;
}

Scalar scalar_from_bits(uint64_t bits, lt_dtype dtype) {
  int unused_bits = 64 - 8 * (int)dtype_bytes(dtype);
  if (dtype == LT_BOOL) return scalar_bool(bits & 0xff);
  if (dtype_is(dtype, KIND_SIGNED))
    return scalar_int((int64_t)(bits << unused_bits) >> unused_bits);
  if (dtype_is(dtype, KIND_UNSIGNED)) return scalar_unsigned(bits << unused_bits >> unused_bits);
  union {
    uint64_t bits;
    float single;
    double wide;
  } number = {bits};
  if (dtype == LT_FLOAT32) return scalar_float(number.single);
  return scalar_float(dtype == LT_FLOAT64 ? number.wide : half_to_double(bits, dtype));
}
