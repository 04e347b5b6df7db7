/* Complex numbers as pairs of real tensors. Every function passes NULL on. */
#pragma once

#include "ops/formula.h"

typedef struct Complex {
  lt_tensor *re, *im;
} Complex;

/* The parts of `x`, once converted to a complex dtype. */
Complex complex_split(lt_tensor *x, lt_dtype dtype);

/* The parts have one float dtype, and are broadcast together. */
lt_tensor *complex_join(Complex z);

/* Applies a function of real tensors to each part of a complex one. */
lt_tensor *complex_map(lt_tensor *(*function)(lt_tensor *), lt_tensor *x);

Complex complex_where(lt_tensor *condition, Complex a, Complex b);
Complex complex_multiply(Complex a, Complex b);
Complex complex_divide(Complex a, Complex b);

/* The elementary functions, with the special cases and branch cuts of the Array API. */
Complex complex_sqrt(Complex z);
Complex complex_exp(Complex z);
Complex complex_expm1(Complex z);
Complex complex_log(Complex z);
Complex complex_log1p(Complex z);
Complex complex_log2(Complex z);
Complex complex_log10(Complex z);
Complex complex_pow(Complex base, Complex exponent);
Complex complex_sin(Complex z);
Complex complex_cos(Complex z);
Complex complex_tan(Complex z);
Complex complex_asin(Complex z);
Complex complex_acos(Complex z);
Complex complex_atan(Complex z);
Complex complex_sinh(Complex z);
Complex complex_cosh(Complex z);
Complex complex_tanh(Complex z);
Complex complex_asinh(Complex z);
Complex complex_acosh(Complex z);
Complex complex_atanh(Complex z);
