/* Roots, exponentials, logarithms, trigonometry and special functions. */
#include "ops/complex.h"
#include "ops/rule.h"

static lt_tensor *real_function(MathFunction function, lt_tensor *x) {
  if (!check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  return record_elementwise(PRIM_MATH, function, promote_to_inexact(x->dtype), x, NULL, NULL);
}

static lt_tensor *complex_slope(SlopePoint at) {
  return lt_multiply(at.cotangent,
                     lt_conj(rule_derivative((MathFunction)at.parameter, at.x, at.y)));
}

static lt_tensor *elementary(MathFunction function, Complex (*of_complex)(Complex), lt_tensor *x) {
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return real_function(function, x);
  lt_tensor *y = complex_join(of_complex(complex_split(x, x->dtype)));
  return rule_attach_slope(y, x, complex_slope, function);
}

static lt_tensor *real_function_of_two(MathFunction function, lt_tensor *a, lt_tensor *b) {
  lt_dtype dtype = promote_to_inexact(promote_pair(a, b, KINDS_ORDERED));
  return dtype ? record_elementwise(PRIM_MATH2, function, dtype, a, b, NULL) : NULL;
}

static lt_tensor *complex_root_slope(SlopePoint at) {
  return lt_divide(at.cotangent, lt_conj(lt_multiply(at.y, literal(2))));
}

lt_tensor *lt_sqrt(lt_tensor *x) {
  TRACK_OP(sqrt, x);
  if (dtype_is(x->dtype, KIND_COMPLEX))
    return op_return(rule_attach_slope(complex_join(complex_sqrt(complex_split(x, x->dtype))), x,
                                       complex_root_slope, 0));
  return op_return(record_elementwise(PRIM_SQRT, 0, promote_to_inexact(x->dtype), x, NULL, NULL));
}

lt_tensor *lt_rsqrt(lt_tensor *x) {
  TRACK_OP(rsqrt, x);
  lt_dtype dtype = promote_to_inexact(x->dtype);
  return op_return(converted(lt_reciprocal(lt_sqrt(widened(x, dtype))), dtype));
}

lt_tensor *lt_exp(lt_tensor *x) {
  TRACK_OP(exp, x);
  return op_return(elementary(MATH_EXP, complex_exp, x));
}

lt_tensor *lt_expm1(lt_tensor *x) {
  TRACK_OP(expm1, x);
  return op_return(elementary(MATH_EXPM1, complex_expm1, x));
}

lt_tensor *lt_log(lt_tensor *x) {
  TRACK_OP(log, x);
  return op_return(elementary(MATH_LOG, complex_log, x));
}

lt_tensor *lt_log1p(lt_tensor *x) {
  TRACK_OP(log1p, x);
  return op_return(elementary(MATH_LOG1P, complex_log1p, x));
}

lt_tensor *lt_log2(lt_tensor *x) {
  TRACK_OP(log2, x);
  return op_return(elementary(MATH_LOG2, complex_log2, x));
}

lt_tensor *lt_log10(lt_tensor *x) {
  TRACK_OP(log10, x);
  return op_return(elementary(MATH_LOG10, complex_log10, x));
}

lt_tensor *lt_sin(lt_tensor *x) {
  TRACK_OP(sin, x);
  return op_return(elementary(MATH_SIN, complex_sin, x));
}

lt_tensor *lt_cos(lt_tensor *x) {
  TRACK_OP(cos, x);
  return op_return(elementary(MATH_COS, complex_cos, x));
}

lt_tensor *lt_tan(lt_tensor *x) {
  TRACK_OP(tan, x);
  return op_return(elementary(MATH_TAN, complex_tan, x));
}

lt_tensor *lt_asin(lt_tensor *x) {
  TRACK_OP(asin, x);
  return op_return(elementary(MATH_ASIN, complex_asin, x));
}

lt_tensor *lt_acos(lt_tensor *x) {
  TRACK_OP(acos, x);
  return op_return(elementary(MATH_ACOS, complex_acos, x));
}

lt_tensor *lt_atan(lt_tensor *x) {
  TRACK_OP(atan, x);
  return op_return(elementary(MATH_ATAN, complex_atan, x));
}

lt_tensor *lt_sinh(lt_tensor *x) {
  TRACK_OP(sinh, x);
  return op_return(elementary(MATH_SINH, complex_sinh, x));
}

lt_tensor *lt_cosh(lt_tensor *x) {
  TRACK_OP(cosh, x);
  return op_return(elementary(MATH_COSH, complex_cosh, x));
}

lt_tensor *lt_tanh(lt_tensor *x) {
  TRACK_OP(tanh, x);
  return op_return(elementary(MATH_TANH, complex_tanh, x));
}

lt_tensor *lt_asinh(lt_tensor *x) {
  TRACK_OP(asinh, x);
  return op_return(elementary(MATH_ASINH, complex_asinh, x));
}

lt_tensor *lt_acosh(lt_tensor *x) {
  TRACK_OP(acosh, x);
  return op_return(elementary(MATH_ACOSH, complex_acosh, x));
}

lt_tensor *lt_atanh(lt_tensor *x) {
  TRACK_OP(atanh, x);
  return op_return(elementary(MATH_ATANH, complex_atanh, x));
}

lt_tensor *lt_erf(lt_tensor *x) {
  TRACK_OP(erf, x);
  return op_return(real_function(MATH_ERF, x));
}

lt_tensor *lt_erfc(lt_tensor *x) {
  TRACK_OP(erfc, x);
  return op_return(real_function(MATH_ERFC, x));
}

lt_tensor *lt_lgamma(lt_tensor *x) {
  TRACK_OP(lgamma, x);
  return op_return(real_function(MATH_LGAMMA, x));
}

lt_tensor *lt_atan2(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(atan2, a, b);
  return op_return(real_function_of_two(MATH_ATAN2, a, b));
}

lt_tensor *lt_hypot(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(hypot, a, b);
  return op_return(real_function_of_two(MATH_HYPOT, a, b));
}

lt_tensor *lt_copysign(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(copysign, a, b);
  return op_return(real_function_of_two(MATH_COPYSIGN, a, b));
}

lt_tensor *lt_nextafter(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(nextafter, a, b);
  return op_return(real_function_of_two(MATH_NEXTAFTER, a, b));
}

static GRADIENT_RULE(pull_logaddexp) {
  for (int i = 0; i < 2; i++)
    gradients[i] = lt_multiply(cotangents[0], lt_sigmoid(lt_subtract(values[i], values[1 - i])));
  return rule_status(gradients, 2);
}

lt_tensor *lt_logaddexp(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(logaddexp, a, b);
  lt_dtype dtype = promote_to_inexact(promote_pair(a, b, KINDS_ORDERED));
  if (!dtype) return NULL;
  a = widened(a, dtype);
  b = widened(b, dtype);
  /* Two equal infinities are no distance apart. */
  lt_tensor *distance = lt_where(lt_equal(a, b), literal(0), lt_abs(lt_subtract(a, b)));
  lt_tensor *result = lt_add(lt_maximum(a, b), lt_log1p(lt_exp(lt_negative(distance))));
  result = rule_attach(result, (Rule){pull_logaddexp}, 2, TENSORS(a, b));
  return op_return(converted(result, dtype));
}
