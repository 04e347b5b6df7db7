/* Activation functions, with PyTorch's definitions. */
#include "ops/rule.h"

static lt_tensor *logistic_slope(SlopePoint at) {
  return lt_multiply(at.cotangent, lt_multiply(at.y, lt_subtract(literal(1), at.y)));
}

static lt_tensor *logistic(lt_tensor *x) {
  lt_tensor *y = lt_reciprocal(lt_add(literal(1), lt_exp(lt_negative(x))));
  return rule_attach_slope(y, x, logistic_slope, 0);
}

static lt_tensor *smooth_relu_slope(SlopePoint at) {
  return lt_multiply(at.cotangent, logistic(at.x));
}

/* log(1 + exp(x)), without overflow. */
static lt_tensor *smooth_relu(lt_tensor *x) {
  lt_tensor *y = lt_add(lt_maximum(x, literal(0)), lt_log1p(lt_exp(lt_negative(lt_abs(x)))));
  return rule_attach_slope(y, x, smooth_relu_slope, 0);
}

static lt_tensor *hard_logistic_slope(SlopePoint at) {
  return lt_where(lt_less(lt_abs(at.x), literal(3)), lt_multiply(at.cotangent, literal(1.0 / 6)),
                  literal(0));
}

static lt_tensor *hard_logistic(lt_tensor *x) {
  lt_tensor *clipped = lt_minimum(lt_relu(lt_add(x, literal(3))), literal(6));
  return rule_attach_slope(lt_multiply(clipped, literal(1.0 / 6)), x, hard_logistic_slope, 0);
}

static lt_tensor *relu_slope(SlopePoint at) {
  return lt_where(lt_less_equal(at.y, literal(0)), literal(0), at.cotangent);
}

lt_tensor *lt_relu(lt_tensor *x) {
  TRACK_OP(relu, x);
  if (!check_kind(x->dtype, KINDS_REAL)) return NULL;
  return op_return(rule_attach_slope(lt_maximum(x, literal(0)), x, relu_slope, 0));
}

lt_tensor *lt_leaky_relu(lt_tensor *x, double slope) {
  TRACK_OP(leaky_relu, x);
  lt_tensor *wide = widened_float(x), *below = lt_multiply(wide, given_float(slope));
  return op_return(converted(lt_where(lt_greater(wide, literal(0)), wide, below), x->dtype));
}

static lt_tensor *elu_slope(SlopePoint at) {
  lt_tensor *is_above = lt_greater(at.x, literal(0));
  lt_tensor *below =
      lt_multiply(lt_exp(lt_where(is_above, literal(0), at.x)), given_float(at.parameter));
  return lt_where(is_above, at.cotangent, lt_multiply(at.cotangent, below));
}

lt_tensor *lt_elu(lt_tensor *x, double alpha) {
  TRACK_OP(elu, x);
  lt_tensor *wide = widened_float(x), *below = lt_multiply(lt_expm1(wide), given_float(alpha));
  lt_tensor *result = lt_where(lt_greater(wide, literal(0)), wide, below);
  return op_return(converted(rule_attach_slope(result, wide, elu_slope, alpha), x->dtype));
}

/* GELU's approximation is x * (1 + tanh(u)) / 2, which is x * logistic(2u). This gives 2u / x, or
 * with a factor of 3 the derivative of 2u. */
static lt_tensor *gelu_quadratic(lt_tensor *x, double factor) {
  const double slope = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715;
  return lt_add(lt_multiply(lt_square(x), literal(factor * slope * cubic)), literal(slope));
}

static lt_tensor *approximate_gelu_slope(SlopePoint at) {
  lt_tensor *gate = logistic(lt_multiply(at.x, gelu_quadratic(at.x, 1)));
  lt_tensor *rise = lt_multiply(lt_multiply(gate, lt_subtract(literal(1), gate)), at.x);
  return lt_multiply(at.cotangent, lt_add(gate, lt_multiply(rise, gelu_quadratic(at.x, 3))));
}

static lt_tensor *approximate_gelu(lt_tensor *x) {
  lt_tensor *power = lt_exp(lt_negative(lt_multiply(x, gelu_quadratic(x, 1))));
  return rule_attach_slope(lt_divide(x, lt_add(literal(1), power)), x, approximate_gelu_slope, 0);
}

static lt_tensor *normal_cdf(lt_tensor *x) {
  return x ? record_elementwise(PRIM_MATH, MATH_NORMAL_CDF, x->dtype, x, NULL, NULL) : NULL;
}

static lt_tensor *gelu_slope(SlopePoint at) {
  lt_tensor *density = rule_derivative(MATH_NORMAL_CDF, at.x, NULL);
  return lt_multiply(at.cotangent, lt_add(normal_cdf(at.x), lt_multiply(at.x, density)));
}

static lt_tensor *gelu(lt_tensor *x) {
  return rule_attach_slope(lt_multiply(x, normal_cdf(x)), x, gelu_slope, 0);
}

lt_tensor *lt_gelu(lt_tensor *x, bool approximate) {
  TRACK_OP(gelu, x);
  return op_return(converted((approximate ? approximate_gelu : gelu)(widened_float(x)), x->dtype));
}

lt_tensor *lt_sigmoid(lt_tensor *x) {
  TRACK_OP(sigmoid, x);
  if (!check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  lt_dtype dtype = promote_to_inexact(x->dtype);
  return op_return(converted(logistic(widened(x, dtype)), dtype));
}

lt_tensor *lt_log_sigmoid(lt_tensor *x) {
  TRACK_OP(log_sigmoid, x);
  return op_return(converted(lt_negative(smooth_relu(lt_negative(widened_float(x)))), x->dtype));
}

static lt_tensor *silu_slope(SlopePoint at) {
  lt_tensor *gate = logistic(at.x);
  lt_tensor *rise = lt_add(literal(1), lt_multiply(at.x, lt_subtract(literal(1), gate)));
  return lt_multiply(at.cotangent, lt_multiply(gate, rise));
}

lt_tensor *lt_silu(lt_tensor *x) {
  TRACK_OP(silu, x);
  lt_tensor *wide = widened_float(x);
  lt_tensor *result = lt_divide(wide, lt_add(literal(1), lt_exp(lt_negative(wide))));
  return op_return(converted(rule_attach_slope(result, wide, silu_slope, 0), x->dtype));
}

lt_tensor *lt_softplus(lt_tensor *x, double beta, double threshold) {
  TRACK_OP(softplus, x);
  lt_tensor *wide = widened_float(x), *scaled = lt_multiply(wide, given_float(beta));
  lt_tensor *curve = lt_divide(smooth_relu(scaled), given_float(beta));
  lt_tensor *result = lt_where(lt_greater(scaled, given_float(threshold)), wide, curve);
  return op_return(converted(result, x->dtype));
}

/* tanh(log(1 + e)) is n / (n + 2), for n = e * (e + 2). It rounds to 1 before n can overflow.
 * Near 1 it takes a form whose derivative does not cancel. */
lt_tensor *lt_mish(lt_tensor *x) {
  TRACK_OP(mish, x);
  lt_tensor *wide = widened_float(x), *power = lt_exp(lt_minimum(wide, literal(20)));
  lt_tensor *n = lt_multiply(power, lt_add(power, literal(2)));
  lt_tensor *share = lt_reciprocal(lt_add(n, literal(2)));
  lt_tensor *gate = lt_where(lt_greater(wide, literal(0)),
                             lt_subtract(literal(1), lt_add(share, share)), lt_multiply(n, share));
  return op_return(converted(lt_multiply(wide, gate), x->dtype));
}

lt_tensor *lt_hardsigmoid(lt_tensor *x) {
  TRACK_OP(hardsigmoid, x);
  return op_return(converted(hard_logistic(widened_float(x)), x->dtype));
}

lt_tensor *lt_hardswish(lt_tensor *x) {
  TRACK_OP(hardswish, x);
  lt_tensor *wide = widened_float(x);
  return op_return(converted(lt_multiply(wide, hard_logistic(wide)), x->dtype));
}
