/* Numbers on the host, and their bits in each dtype. */
#pragma once

#include "ir/dtype.h"

typedef struct Scalar {
  DtypeKind kind;         /* KIND_UNSIGNED only above INT64_MAX */
  int64_t integer;        /* for a bool or an integer; if unsigned, its bits */
  double real, imaginary; /* for every kind */
} Scalar;

static inline Scalar scalar_bool(bool value) {
  return (Scalar){KIND_BOOL, value, value};
}

static inline Scalar scalar_int(int64_t value) {
  return (Scalar){KIND_SIGNED, value, (double)value};
}

static inline Scalar scalar_unsigned(uint64_t value) {
  return (Scalar){value > INT64_MAX ? KIND_UNSIGNED : KIND_SIGNED, (int64_t)value, (double)value};
}

static inline Scalar scalar_float(double value) {
  return (Scalar){KIND_FLOAT, 0, value};
}

static inline Scalar scalar_complex(double real, double imaginary) {
  return (Scalar){.kind = KIND_COMPLEX, .real = real, .imaginary = imaginary};
}

/* The bits of the real part in a dtype that is not complex. A float is rounded to the nearest
 * float, or truncated to an integer. What does not fit an integer dtype fails with
 * LT_ERROR_OVERFLOW. */
lt_status scalar_to_bits(const Scalar *scalar, lt_dtype dtype, uint64_t *bits);

/* The reverse, for a dtype that is not complex. */
Scalar scalar_from_bits(uint64_t bits, lt_dtype dtype);
