/* The elementary functions of a complex number. The square root, tanh and the inverse functions use
 * Kahan's formulas, which keep the sign of a zero on each branch cut. */
#include "ops/complex.h"

/* Past this magnitude 1 + z * z is z * z even in float64, while the square still fits float32. */
static const double HUGE_MAGNITUDE = 0x1p30;

/* Past this, tanh is 1 even in float64. */
static const double TANH_SATURATION = 20;

/* The exponential of this is finite even in float32. */
static const double SAFE_EXPONENT = 80;

static lt_tensor *is_zero(lt_tensor *x) {
  return lt_equal(x, literal(0));
}

static lt_tensor *is_not_finite(lt_tensor *x) {
  return lt_logical_not(lt_isfinite(x));
}

static lt_tensor *is_infinite(Complex z) {
  return lt_logical_or(lt_isinf(z.re), lt_isinf(z.im));
}

static lt_tensor *larger_part(Complex z) {
  return lt_maximum(lt_abs(z.re), lt_abs(z.im));
}

static lt_tensor *is_huge(Complex z) {
  return lt_logical_or(is_infinite(z), lt_greater(larger_part(z), literal(HUGE_MAGNITUDE)));
}

static lt_tensor *scaled(lt_tensor *x, double factor) {
  return lt_multiply(x, literal(factor));
}

static lt_tensor *signed_like(double magnitude, lt_tensor *x) {
  return lt_copysign(literal(magnitude), x);
}

/* a * b, where a zero wins over an infinity or a NaN. */
static lt_tensor *zero_wins(lt_tensor *a, lt_tensor *b) {
  return lt_where(lt_logical_or(is_zero(a), is_zero(b)),
                  lt_multiply(signed_like(0, a), signed_like(0, b)), lt_multiply(a, b));
}

/* cos(z.im), or 1 where an infinite z.re decides the result without it. */
static lt_tensor *cosine_factor(Complex z) {
  return lt_where(lt_logical_and(lt_isinf(z.re), is_not_finite(z.im)), literal(1), lt_cos(z.im));
}

static Complex times_i(Complex z) {
  return (Complex){lt_negative(z.im), z.re};
}

static Complex over_i(Complex z) {
  return (Complex){z.im, lt_negative(z.re)};
}

Complex complex_sqrt(Complex z) {
  /* Scaling by an even power of two keeps the sum clear of overflow and of subnormals. */
  lt_tensor *root_scale =
      lt_where(lt_less(larger_part(z), literal(1)), literal(0x1p27), literal(0.25));
  lt_tensor *scale = lt_square(root_scale), *re = lt_multiply(lt_abs(z.re), scale);
  lt_tensor *sum = lt_add(re, lt_hypot(re, lt_multiply(z.im, scale)));
  lt_tensor *major = lt_divide(lt_sqrt(scaled(sum, 0.5)), root_scale);
  lt_tensor *minor = lt_where(is_zero(major), major, lt_divide(lt_abs(z.im), scaled(major, 2)));
  Complex root =
      complex_where(lt_less(z.re, literal(0)), (Complex){minor, major}, (Complex){major, minor});
  root = complex_where(lt_isinf(z.im), (Complex){literal(INFINITY), z.im}, root);
  return (Complex){root.re, lt_copysign(root.im, z.im)};
}

/* An exponential that overflows may still have finite parts. So this much is taken off the
 * exponent, and its exponential is applied last. */
static lt_tensor *excess_of(lt_tensor *exponent) {
  lt_tensor *excess = lt_maximum(lt_subtract(exponent, literal(SAFE_EXPONENT)), literal(0));
  return lt_minimum(excess, literal(SAFE_EXPONENT));
}

Complex complex_exp(Complex z) {
  lt_tensor *vanishes = lt_logical_and(lt_equal(z.re, literal(-INFINITY)), is_not_finite(z.im));
  z.im = lt_where(vanishes, signed_like(0, z.im), z.im);
  lt_tensor *excess = excess_of(z.re);
  lt_tensor *first = lt_exp(lt_subtract(z.re, excess)), *second = lt_exp(excess);
  lt_tensor *im = lt_multiply(lt_multiply(first, lt_sin(z.im)), second);
  return (Complex){lt_multiply(lt_multiply(first, cosine_factor(z)), second),
                   lt_where(is_zero(z.im), z.im, im)};
}

Complex complex_expm1(Complex z) {
  Complex power = complex_exp(z);
  lt_tensor *versine = scaled(lt_square(lt_sin(scaled(z.im, 0.5))), 2);
  lt_tensor *near_zero =
      lt_add(lt_multiply(lt_expm1(z.re), lt_cos(z.im)), lt_subtract(literal(0), versine));
  lt_tensor *is_near = lt_less(lt_abs(z.re), literal(1));
  return (Complex){lt_where(is_near, near_zero, lt_subtract(power.re, literal(1))), power.im};
}

/* log(abs(z)), where abs(z) itself may overflow. */
static lt_tensor *log_magnitude(Complex z) {
  lt_tensor *large = larger_part(z), *small = lt_minimum(lt_abs(z.re), lt_abs(z.im));
  lt_tensor *ratio = lt_where(is_zero(large), large, lt_divide(small, large));
  lt_tensor *finite = lt_add(lt_log(large), scaled(lt_log1p(lt_square(ratio)), 0.5));
  return lt_where(is_infinite(z), literal(INFINITY), finite);
}

Complex complex_log(Complex z) {
  return (Complex){log_magnitude(z), lt_atan2(z.im, z.re)};
}

Complex complex_log1p(Complex z) {
  Complex plain = complex_log((Complex){lt_add(z.re, literal(1)), z.im});
  lt_tensor *growth = lt_add(lt_multiply(z.re, lt_add(z.re, literal(2))), lt_square(z.im));
  lt_tensor *is_near = lt_less(larger_part(z), literal(0.5));
  return (Complex){lt_where(is_near, scaled(lt_log1p(growth), 0.5), plain.re), plain.im};
}

Complex complex_log2(Complex z) {
  z = complex_log(z);
  return (Complex){scaled(z.re, M_LOG2E), scaled(z.im, M_LOG2E)};
}

Complex complex_log10(Complex z) {
  z = complex_log(z);
  return (Complex){scaled(z.re, M_LOG10E), scaled(z.im, M_LOG10E)};
}

Complex complex_pow(Complex base, Complex exponent) {
  Complex power = complex_exp(complex_multiply(exponent, complex_log(base)));
  lt_tensor *vanishes =
      lt_logical_and(is_zero(larger_part(base)), lt_greater(exponent.re, literal(0)));
  power = complex_where(vanishes, (Complex){literal(0), literal(0)}, power);
  return complex_where(is_zero(larger_part(exponent)), (Complex){literal(1), literal(0)}, power);
}

typedef lt_tensor *RealFunction(lt_tensor *x);

/* of_re(z.re) * cos(z.im) + i * of_im(z.re) * sin(z.im). */
static Complex hyperbolic(RealFunction *of_re, RealFunction *of_im, Complex z) {
  lt_tensor *size = lt_abs(z.re), *excess = excess_of(size), *growth = lt_exp(excess);
  lt_tensor *reduced = lt_copysign(lt_subtract(size, excess), z.re);
  Complex result = {zero_wins(of_re(reduced), cosine_factor(z)),
                    zero_wins(of_im(reduced), lt_sin(z.im))};
  return (Complex){lt_multiply(result.re, growth), zero_wins(result.im, growth)};
}

Complex complex_sinh(Complex z) {
  return hyperbolic(lt_sinh, lt_cosh, z);
}

Complex complex_cosh(Complex z) {
  return hyperbolic(lt_cosh, lt_sinh, z);
}

Complex complex_tanh(Complex z) {
  lt_tensor *tangent = lt_tan(z.im), *secant_squared = lt_add(lt_square(tangent), literal(1));
  lt_tensor *sine = lt_sinh(z.re), *weighted = lt_multiply(secant_squared, sine);
  lt_tensor *divisor = lt_add(lt_multiply(weighted, sine), literal(1));
  Complex result = {lt_divide(lt_multiply(weighted, lt_cosh(z.re)), divisor),
                    lt_divide(tangent, divisor)};

  lt_tensor *size = lt_abs(z.re), *one = signed_like(1, z.re);
  lt_tensor *is_saturated =
      lt_logical_and(lt_greater(size, literal(TANH_SATURATION)), lt_isfinite(z.im));
  lt_tensor *decay = scaled(lt_exp(scaled(size, -2)), 4);
  Complex saturated = {one, lt_multiply(lt_divide(tangent, secant_squared), decay)};
  result = complex_where(is_saturated, saturated, result);
  result = complex_where(lt_isinf(z.re), (Complex){one, signed_like(0, z.im)}, result);
  return (Complex){lt_where(is_zero(z.re), z.re, result.re),
                   lt_where(is_zero(z.im), z.im, result.im)};
}

Complex complex_sin(Complex z) {
  return over_i(complex_sinh(times_i(z)));
}

Complex complex_cos(Complex z) {
  return complex_cosh(times_i(z));
}

Complex complex_tan(Complex z) {
  return over_i(complex_tanh(times_i(z)));
}

/* What asin and acos share: sqrt(1 - z), sqrt(1 + z), and the imaginary part of asin(z). */
typedef struct Arc {
  Complex minus, plus;
  lt_tensor *height;
} Arc;

static Arc arc_of(Complex z) {
  Complex minus = complex_sqrt((Complex){lt_subtract(literal(1), z.re), lt_negative(z.im)});
  Complex plus = complex_sqrt((Complex){lt_add(literal(1), z.re), z.im});
  lt_tensor *height =
      lt_asinh(lt_subtract(lt_multiply(minus.re, plus.im), lt_multiply(minus.im, plus.re)));
  height = lt_where(is_huge(z), lt_add(log_magnitude(z), literal(M_LN2)), height);
  return (Arc){minus, plus, lt_copysign(height, z.im)};
}

Complex complex_asin(Complex z) {
  Arc arc = arc_of(z);
  lt_tensor *cosine = lt_where(is_huge(z), lt_abs(z.im), complex_multiply(arc.minus, arc.plus).re);
  return (Complex){lt_where(is_zero(z.re), z.re, lt_atan2(z.re, cosine)), arc.height};
}

Complex complex_acos(Complex z) {
  Arc arc = arc_of(z);
  lt_tensor *angle = lt_where(is_huge(z), lt_atan2(lt_abs(z.im), z.re),
                              scaled(lt_atan2(arc.minus.re, arc.plus.re), 2));
  return (Complex){lt_where(is_zero(z.re), literal(M_PI_2), angle), lt_negative(arc.height)};
}

Complex complex_asinh(Complex z) {
  return over_i(complex_asin(times_i(z)));
}

Complex complex_acosh(Complex z) {
  Complex angle = complex_acos(z);
  return (Complex){lt_abs(angle.im), lt_copysign(angle.re, z.im)};
}

Complex complex_atanh(Complex z) {
  lt_tensor *size = lt_abs(z.re), *gap = lt_subtract(literal(1), size);
  lt_tensor *to_pole = lt_hypot(gap, z.im);
  lt_tensor *re = lt_where(lt_less(to_pole, literal(1 / HUGE_MAGNITUDE)),
                           scaled(lt_subtract(lt_log1p(size), lt_log(to_pole)), 0.5),
                           scaled(lt_log1p(lt_divide(scaled(size, 4), lt_square(to_pole))), 0.25));
  lt_tensor *inside = lt_subtract(lt_multiply(gap, lt_add(literal(1), size)), lt_square(z.im));
  Complex result = {re, scaled(lt_atan2(scaled(z.im, 2), inside), 0.5)};

  /* Far out it is 1 / z, plus or minus a quarter turn. */
  Complex inverse = complex_divide((Complex){literal(1), literal(0)}, z);
  Complex at_infinity = {literal(0), lt_where(lt_isnan(z.im), z.im, literal(0))};
  inverse = complex_where(is_infinite(z), at_infinity, inverse);
  Complex far = {inverse.re, lt_add(inverse.im, signed_like(M_PI_2, z.im))};
  result = complex_where(is_huge(z), far, result);
  return (Complex){lt_where(is_zero(z.re), z.re, lt_copysign(result.re, z.re)), result.im};
}

Complex complex_atan(Complex z) {
  return over_i(complex_atanh(times_i(z)));
}
