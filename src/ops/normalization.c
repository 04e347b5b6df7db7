/* Softmax and the norms. */
#include "ops/reduction.h"
#include "ops/view.h"

#include <inttypes.h>

/* x - max(x), widened. */
static lt_tensor *below_peak(lt_tensor *x, int64_t axis) {
  lt_tensor *wide = widened_float(x);
  if (x->size == 0) return wide;
  return lt_subtract(wide, reduction_extreme(PRIM_MAXIMUM, wide, 1U << axis, true));
}

lt_tensor *lt_softmax(lt_tensor *x, int64_t axis) {
  TRACK_OP(softmax, x);
  if (!check_axis(&axis, x)) return NULL;
  lt_tensor *powers = lt_exp(below_peak(x, axis));
  lt_tensor *result = lt_multiply(powers, lt_reciprocal(reduction_sum(powers, 1U << axis, true)));
  return op_return(converted(result, x->dtype));
}

lt_tensor *lt_log_softmax(lt_tensor *x, int64_t axis) {
  TRACK_OP(log_softmax, x);
  if (!check_axis(&axis, x)) return NULL;
  lt_tensor *shifted = below_peak(x, axis);
  lt_tensor *total = reduction_sum(lt_exp(shifted), 1U << axis, true);
  return op_return(converted(lt_subtract(shifted, lt_log(total)), x->dtype));
}

static lt_tensor *over_deviation(lt_tensor *x, lt_tensor *variance, double eps) {
  return lt_multiply(x, lt_rsqrt(lt_add(variance, given_float(eps))));
}

static lt_tensor *over_root_mean_square(lt_tensor *x, unsigned axes, double eps) {
  return over_deviation(x, reduction_mean(lt_square(x), axes, true), eps);
}

static lt_tensor *standardized(lt_tensor *x, unsigned axes, double eps) {
  return over_root_mean_square(lt_subtract(x, reduction_mean(x, axes, true)), axes, eps);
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
  lt_tensor *result = over_root_mean_square(widened_float(x), axes_range(axis, count), eps);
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
