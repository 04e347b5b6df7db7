/* The derivatives of the elementary functions. */
#include "ops/rule.h"

enum { DIGAMMA_SHIFT = 10 }; /* from here on, the series below is good to float64 */

static lt_tensor *times(lt_tensor *x, double factor) {
  return lt_multiply(x, literal(factor));
}

static lt_tensor *one_less_square(lt_tensor *x) {
  return lt_subtract(literal(1), lt_square(x));
}

static lt_tensor *one_plus_square(lt_tensor *x) {
  return lt_add(literal(1), lt_square(x));
}

/* The asymptotic series, whose coefficients are B(2k) / 2k, after the recurrence. */
static lt_tensor *digamma_of_positive(lt_tensor *x) {
  static const double series[] = {1. / 12,  -691. / 32760, 1. / 132, -1. / 240,
                                  1. / 252, -1. / 120,     1. / 12};
  lt_tensor *far = lt_add(x, literal(DIGAMMA_SHIFT)), *step = lt_reciprocal(lt_square(far));
  lt_tensor *rest = literal(0);
  for (size_t i = 0; i < COUNT_OF(series); i++)
    rest = lt_multiply(lt_add(rest, literal(series[i])), step);
  rest = lt_add(rest, lt_divide(literal(0.5), far));
  for (int i = DIGAMMA_SHIFT - 1; i >= 0; i--)
    rest = lt_add(rest, lt_reciprocal(lt_add(x, literal(i))));
  return lt_subtract(lt_log(far), rest);
}

/* Each branch gets a harmless argument where it is not chosen, so that its gradient is finite. */
static lt_tensor *digamma(lt_tensor *x) {
  lt_tensor *is_reflected = lt_less(x, literal(0));
  lt_tensor *direct = digamma_of_positive(lt_where(is_reflected, lt_subtract(literal(1), x), x));
  lt_tensor *phase = lt_where(is_reflected, lt_subtract(x, lt_round(x)), literal(0.25));
  lt_tensor *pole = lt_divide(literal(M_PI), lt_tan(times(phase, M_PI)));
  return lt_where(is_reflected, lt_subtract(direct, pole), direct);
}

lt_tensor *rule_derivative(MathFunction function, lt_tensor *x, lt_tensor *y) {
  switch (function) {
  case MATH_EXP: return y;
  case MATH_EXPM1: return lt_add(y, literal(1));
  case MATH_LOG: return lt_reciprocal(x);
  case MATH_LOG1P: return lt_reciprocal(lt_add(x, literal(1)));
  case MATH_LOG2: return lt_reciprocal(times(x, M_LN2));
  case MATH_LOG10: return lt_reciprocal(times(x, M_LN10));
  case MATH_SIN: return lt_cos(x);
  case MATH_COS: return lt_negative(lt_sin(x));
  case MATH_TAN: return one_plus_square(y);
  case MATH_ASIN: return lt_rsqrt(one_less_square(x));
  case MATH_ACOS: return lt_negative(lt_rsqrt(one_less_square(x)));
  case MATH_ATAN: return lt_reciprocal(one_plus_square(x));
  case MATH_SINH: return lt_cosh(x);
  case MATH_COSH: return lt_sinh(x);
  case MATH_TANH: return one_less_square(y);
  case MATH_ASINH: return lt_rsqrt(one_plus_square(x));
  case MATH_ACOSH:
    return lt_multiply(lt_rsqrt(lt_add(x, literal(1))), lt_rsqrt(lt_subtract(x, literal(1))));
  case MATH_ATANH: return lt_reciprocal(one_less_square(x));
  case MATH_ERF: return times(lt_exp(lt_negative(lt_square(x))), M_2_SQRTPI);
  case MATH_ERFC: return times(lt_exp(lt_negative(lt_square(x))), -M_2_SQRTPI);
  case MATH_NORMAL_CDF: return times(lt_exp(times(lt_square(x), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
  default: return digamma(x);
  }
}
