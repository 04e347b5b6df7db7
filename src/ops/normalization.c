/* Softmax and the norms. */
#include "ops/reduction.h"
#include "ops/rule.h"
#include "ops/view.h"

#include <inttypes.h>

static lt_tensor *below_peak(lt_tensor *wide, unsigned axes) {
  if (!wide || wide->size == 0) return wide;
  return lt_subtract(wide, reduction_extreme(PRIM_MAXIMUM, wide, axes, true));
}

static GRADIENT_RULE(pull_softmax) {
  lt_tensor *y = values[1], *g = cotangents[0];
  lt_tensor *mean = reduction_sum(lt_multiply(g, y), *(unsigned *)context, true);
  gradients[0] = lt_multiply(y, lt_subtract(g, mean));
  return rule_status(gradients, 1);
}

lt_tensor *lt_softmax(lt_tensor *x, int64_t axis) {
  TRACK_OP(softmax, x);
  if (!check_axis(&axis, x)) return NULL;
  unsigned axes = 1U << axis;
  lt_tensor *wide = widened_float(x), *powers = lt_exp(below_peak(wide, axes));
  lt_tensor *result = lt_multiply(powers, lt_reciprocal(reduction_sum(powers, axes, true)));
  result = rule_attach(result, RULE_WITH(pull_softmax, axes), 1, TENSORS(wide));
  return op_return(converted(result, x->dtype));
}

static GRADIENT_RULE(pull_log_softmax) {
  lt_tensor *total = reduction_sum(cotangents[0], *(unsigned *)context, true);
  gradients[0] = lt_subtract(cotangents[0], lt_multiply(lt_exp(values[1]), total));
  return rule_status(gradients, 1);
}

lt_tensor *lt_log_softmax(lt_tensor *x, int64_t axis) {
  TRACK_OP(log_softmax, x);
  if (!check_axis(&axis, x)) return NULL;
  unsigned axes = 1U << axis;
  lt_tensor *wide = widened_float(x), *shifted = below_peak(wide, axes);
  lt_tensor *result = lt_subtract(shifted, lt_log(reduction_sum(lt_exp(shifted), axes, true)));
  result = rule_attach(result, RULE_WITH(pull_log_softmax, axes), 1, TENSORS(wide));
  return op_return(converted(result, x->dtype));
}

typedef struct Norm {
  unsigned axes;
  bool centers;
} Norm;

static GRADIENT_RULE(pull_norm) {
  const Norm *norm = context;
  lt_tensor *scale = values[1], *y = values[2], *g = cotangents[0];
  lt_tensor *along = lt_multiply(y, reduction_mean(lt_multiply(g, y), norm->axes, true));
  if (norm->centers) along = lt_add(along, reduction_mean(g, norm->axes, true));
  gradients[0] = lt_multiply(lt_subtract(g, along), scale);
  return rule_status(gradients, 1);
}

static lt_tensor *normalized(lt_tensor *x, Norm norm, double eps) {
  lt_tensor *spread = norm.centers ? lt_subtract(x, reduction_mean(x, norm.axes, true)) : x;
  lt_tensor *variance = reduction_mean(lt_square(spread), norm.axes, true);
  lt_tensor *scale = lt_rsqrt(lt_add(variance, given_float(eps)));
  Rule rule = {pull_norm, &norm, sizeof norm, .keeps_result = true};
  return rule_attach(lt_multiply(spread, scale), rule, 1, TENSORS(x, scale));
}

static lt_tensor *standardized(lt_tensor *x, unsigned axes, double eps) {
  return normalized(x, (Norm){axes, true}, eps);
}

/* A parameter of a norm of `x`, widened, and lined up with its axes from `axis` on. */
static lt_tensor *lined_up(lt_tensor *parameter, const lt_tensor *x, int64_t axis) {
  int places[LT_MAX_RANK];
  for (int i = 0; i < parameter->layout.rank; i++)
    places[i] = (int)axis + i;
  return view_place(widened(parameter, x->dtype), places, x->layout.rank);
}

/* Scales and shifts the normalised `x`, along `count` of its axes from `axis` on. */
static lt_tensor *finish_norm(lt_tensor *result, const lt_tensor *x, int64_t axis, int64_t count,
                              lt_tensor *weight, lt_tensor *bias) {
  if (!result || !check_parameter("weight", weight, x->layout.shape + axis, (int)count) ||
      !check_parameter("bias", bias, x->layout.shape + axis, (int)count))
    return NULL;
  if (weight) result = lt_multiply(result, lined_up(weight, x, axis));
  if (bias) result = lt_add(result, lined_up(bias, x, axis));
  return converted(result, x->dtype);
}

lt_tensor *lt_layer_norm(lt_tensor *x, int64_t axis, lt_tensor *weight, lt_tensor *bias,
                         double eps) {
  TRACK_OP(layer_norm, x);
  if (!check_axis(&axis, x)) return NULL;
  int64_t count = x->layout.rank - axis;
  lt_tensor *result = standardized(widened_float(x), axes_range(axis, count), eps);
  return op_return(finish_norm(result, x, axis, count, weight, bias));
}

lt_tensor *lt_rms_norm(lt_tensor *x, int64_t axis, lt_tensor *weight, double eps) {
  TRACK_OP(rms_norm, x);
  if (!check_axis(&axis, x)) return NULL;
  int64_t count = x->layout.rank - axis;
  lt_tensor *result = normalized(widened_float(x), (Norm){axes_range(axis, count)}, eps);
  return op_return(finish_norm(result, x, axis, count, weight, NULL));
}

lt_tensor *lt_group_norm(lt_tensor *x, int64_t groups, lt_tensor *weight, lt_tensor *bias,
                         double eps) {
  TRACK_OP(group_norm, x);
  const Layout *layout = &x->layout;
  if (!check_min_rank(x, 2)) return NULL;
  if (groups < 1 || layout->shape[1] % groups)
    return op_fail(LT_ERROR_SHAPE, "the channels of %s do not make %" PRId64 " groups", SHAPE_OF(x),
                   groups);
  lt_tensor *grouped = view_split_axis(widened_float(x), 1, groups, layout->shape[1] / groups);
  lt_tensor *result = standardized(grouped, axes_range(2, layout->rank - 1), eps);
  result = record_reshape(result, layout->shape, layout->rank);
  return op_return(finish_norm(result, x, 1, 1, weight, bias));
}

/* One scale and one shift for each channel, as in PyTorch, which are constants of the graph. */
static lt_tensor *by_statistics(lt_tensor *wide, const lt_tensor *x, lt_tensor *mean,
                                lt_tensor *variance, lt_tensor *weight, lt_tensor *bias,
                                double eps) {
  if (!wide || !check_parameter("weight", weight, x->layout.shape + 1, 1) ||
      !check_parameter("bias", bias, x->layout.shape + 1, 1))
    return NULL;
  lt_tensor *scale = lt_rsqrt(lt_add(widened(variance, x->dtype), given_float(eps)));
  if (weight) scale = lt_multiply(scale, widened(weight, x->dtype));
  lt_tensor *shift = lt_subtract(bias ? widened(bias, x->dtype) : literal(0),
                                 lt_multiply(widened(mean, x->dtype), scale));
  if (!shift) return NULL;
  return converted(lt_add(lt_multiply(wide, lined_up(scale, x, 1)), lined_up(shift, x, 1)),
                   x->dtype);
}

lt_tensor *lt_batch_norm(lt_tensor *x, lt_tensor *mean, lt_tensor *variance, lt_tensor *weight,
                         lt_tensor *bias, double eps) {
  TRACK_OP(batch_norm, x);
  if (!check_min_rank(x, 2) || !check_parameter("mean", mean, x->layout.shape + 1, 1) ||
      !check_parameter("variance", variance, x->layout.shape + 1, 1))
    return NULL;
  if (!mean != !variance)
    return op_fail(LT_ERROR_ARGUMENT, "needs both a mean and a variance, or neither");
  lt_tensor *wide = widened_float(x);
  if (mean) return op_return(by_statistics(wide, x, mean, variance, weight, bias, eps));
  lt_tensor *result = standardized(wide, axes_range(0, x->layout.rank) & ~axes_range(1, 1), eps);
  return op_return(finish_norm(result, x, 1, 1, weight, bias));
}
