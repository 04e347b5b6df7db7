/* Activation functions, with PyTorch's definitions. */
#include "ops/formula.h"

static lt_tensor *logistic(lt_tensor *x) {
  return lt_reciprocal(lt_add(literal(1), lt_exp(lt_negative(x))));
}

/* log(1 + exp(x)), without overflow. */
static lt_tensor *smooth_relu(lt_tensor *x) {
  return lt_add(lt_maximum(x, literal(0)), lt_log1p(lt_exp(lt_negative(lt_abs(x)))));
}

static lt_tensor *hard_logistic(lt_tensor *x) {
  return lt_multiply(lt_minimum(lt_relu(lt_add(x, literal(3))), literal(6)), literal(1.0 / 6));
}

lt_tensor *lt_relu(lt_tensor *x) {
  TRACK_OP(relu, x);
  return check_kind(x->dtype, KINDS_REAL) ? op_return(lt_maximum(x, literal(0))) : NULL;
}

lt_tensor *lt_leaky_relu(lt_tensor *x, double slope) {
  TRACK_OP(leaky_relu, x);
  lt_tensor *wide = widened_float(x), *below = lt_multiply(wide, given_float(slope));
  return op_return(converted(lt_where(lt_greater(wide, literal(0)), wide, below), x->dtype));
}

lt_tensor *lt_elu(lt_tensor *x, double alpha) {
  TRACK_OP(elu, x);
  lt_tensor *wide = widened_float(x), *below = lt_multiply(lt_expm1(wide), given_float(alpha));
  return op_return(converted(lt_where(lt_greater(wide, literal(0)), wide, below), x->dtype));
}

/* The approximation of erf(x / sqrt(2)) by a tanh. */
static lt_tensor *approximate_erf(lt_tensor *x) {
  const double slope = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715;
  lt_tensor *factor = lt_add(lt_multiply(lt_square(x), literal(slope * cubic)), literal(slope));
  return lt_tanh(lt_multiply(x, factor));
}

lt_tensor *lt_gelu(lt_tensor *x, bool approximate) {
  TRACK_OP(gelu, x);
  lt_tensor *wide = widened_float(x);
  lt_tensor *odd =
      approximate ? approximate_erf(wide) : lt_erf(lt_multiply(wide, literal(M_SQRT1_2)));
  lt_tensor *result = lt_multiply(lt_multiply(wide, literal(0.5)), lt_add(odd, literal(1)));
  return op_return(converted(result, x->dtype));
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

lt_tensor *lt_silu(lt_tensor *x) {
  TRACK_OP(silu, x);
  lt_tensor *wide = widened_float(x);
  lt_tensor *result = lt_divide(wide, lt_add(literal(1), lt_exp(lt_negative(wide))));
  return op_return(converted(result, x->dtype));
}

lt_tensor *lt_softplus(lt_tensor *x, double beta, double threshold) {
  TRACK_OP(softplus, x);
  lt_tensor *wide = widened_float(x), *scaled = lt_multiply(wide, given_float(beta));
  lt_tensor *curve = lt_divide(smooth_relu(scaled), given_float(beta));
  lt_tensor *result = lt_where(lt_greater(scaled, given_float(threshold)), wide, curve);
  return op_return(converted(result, x->dtype));
}

lt_tensor *lt_mish(lt_tensor *x) {
  TRACK_OP(mish, x);
  lt_tensor *wide = widened_float(x);
  return op_return(converted(lt_multiply(wide, lt_tanh(smooth_relu(wide))), x->dtype));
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
