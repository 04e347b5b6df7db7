/* Polynomials and range reduction, for float32 functions. tools/fit_math.py derives the terms,
 * which are listed from the constant one up, and docs/accuracy.md has the errors. */
#pragma once

#include "lowering/arithmetic/internal.h"
#include "support/integers.h"

#include <math.h>

#define POLYNOMIAL(b, x, terms) polynomial(b, x, terms, COUNT_OF(terms))

/* Adding this rounds a small float to an integer, and leaves that in the low bits of the sum. */
static const double ROUNDER = 0x1.8p23;

static inline Value polynomial(LoopBuilder *b, Value x, const float *terms, size_t count) {
  Value sum = loop_float(terms[count - 1]);
  for (size_t i = count - 1; i-- > 0;)
    sum = loop_fma(b, sum, x, loop_float(terms[i]));
  return sum;
}

/* x = n * step + rest, for the nearest integer n. */
typedef struct Reduced {
  Value rest;
  Value low_bits; /* those of n + bias */
} Reduced;

/* The step is taken as a sum of `parts` floats, each of which adds 24 bits to its precision. */
static inline Reduced reduce(LoopBuilder *b, Value x, long double step, int parts, int bias) {
  Value rounder = loop_float(ROUNDER + bias);
  Value sum = loop_fma(b, x, loop_float((double)(1 / step)), rounder);
  Value n = loop_sub(b, sum, rounder);
  for (int i = 0; i < parts; i++) {
    float part = (float)step;
    x = loop_fma(b, n, loop_float(-part), x);
    step -= part;
  }
  return (Reduced){x, loop_bitcast(b, sum, TYPE_U32)};
}
