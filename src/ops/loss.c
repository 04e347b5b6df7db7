/* Cross entropy, with PyTorch's weights, smoothing and reductions. */
#include "ops/reduction.h"
#include "ops/rule.h"
#include "ops/view.h"

typedef struct Losses {
  lt_tensor *each;    /* of each sample */
  lt_tensor *divisor; /* of their sum, for the mean */
} Losses;

/* What both kinds of target are scored against. */
typedef struct Prediction {
  lt_tensor *surprise; /* -log_softmax, times the weight of each class */
  lt_tensor *weight;   /* NULL if there is none */
  int axis;            /* of the classes */
  int64_t classes;
  double smoothing;
} Prediction;

static lt_tensor *total(lt_tensor *x) {
  return lt_sum(x, NULL, 0, false, LT_DTYPE_DEFAULT);
}

/* Mixes in the loss against a uniform target. Without smoothing, a logit of -inf costs nothing. */
static lt_tensor *smoothed(const Prediction *prediction, lt_tensor *losses) {
  if (prediction->smoothing == 0) return losses;
  lt_tensor *uniform = reduction_mean(prediction->surprise, 1U << prediction->axis, false);
  return lt_add(lt_multiply(losses, given_float(1 - prediction->smoothing)),
                lt_multiply(uniform, given_float(prediction->smoothing)));
}

static Losses against_probabilities(const Prediction *prediction, lt_tensor *target) {
  lt_tensor *terms =
      lt_multiply(prediction->surprise, converted(target, prediction->surprise->dtype));
  lt_tensor *each = smoothed(prediction, reduction_sum(terms, 1U << prediction->axis, false));
  return (Losses){each, each ? given_int(each->size) : NULL};
}

/* A comparison fuses with the softmax's gradient, where a scatter would be stored. */
static GRADIENT_RULE(pull_pick) {
  const Layout *all = &values[0]->layout;
  int axis = *(int *)context;
  lt_tensor *is_target = lt_equal(positions(all->shape[axis], all->rank - 1 - axis), values[1]);
  gradients[0] = lt_where(is_target, cotangents[0], literal(0));
  return rule_status(gradients, 1);
}

static lt_tensor *pick(lt_tensor *x, lt_tensor *target, int axis) {
  target = view_insert_axis(target, axis);
  return rule_attach(lt_gather(x, target, axis), RULE_WITH(pull_pick, axis), 1, TENSORS(x, target));
}

static Losses against_classes(const Prediction *prediction, lt_tensor *target, int64_t ignored) {
  target = converted(target, LT_INT64);
  lt_tensor *counts = lt_not_equal(target, given_int(ignored));
  target =
      record_check(lt_where(counts, target, literal(0)), prediction->classes, NEGATIVE_IS_FAULT);
  lt_tensor *picked = pick(prediction->surprise, target, prediction->axis);
  lt_tensor *each = smoothed(prediction, view_drop_axes(picked, 1U << prediction->axis));
  lt_tensor *shares = prediction->weight
                          ? lt_where(counts, lt_take(prediction->weight, target, 0), literal(0))
                          : counts;
  return (Losses){lt_where(counts, each, literal(0)), total(shares)};
}

static bool check_target(const lt_tensor *logits, const lt_tensor *target, int axis) {
  if (!check_kind(target->dtype, KINDS_REAL)) return false;
  Layout expected = {0};
  for (int i = 0; i < logits->layout.rank; i++)
    if (i != axis || dtype_is(target->dtype, KIND_FLOAT))
      view_append_axis(&expected, logits->layout.shape[i], 0);
  return REQUIRE(
      shape_equal(target->layout.shape, target->layout.rank, expected.shape, expected.rank),
      LT_ERROR_SHAPE, "a target of %s %s does not fit logits of %s", dtype_name(target->dtype),
      SHAPE_OF(target), SHAPE_OF(logits));
}

lt_tensor *lt_cross_entropy(lt_tensor *logits, lt_tensor *target, lt_tensor *weight,
                            int64_t ignore_index, double label_smoothing,
                            lt_loss_reduction reduction) {
  TRACK_OP(cross_entropy, logits, target);
  int rank = logits->layout.rank, axis = rank > 1;
  if (!check_min_rank(logits, 1) || !check_target(logits, target, axis) ||
      !check_parameter("weight", weight, logits->layout.shape + axis, 1) ||
      !REQUIRE(label_smoothing >= 0 && label_smoothing <= 1, LT_ERROR_ARGUMENT,
               "the smoothing is %g, and should be 0 to 1", label_smoothing) ||
      !REQUIRE((unsigned)reduction <= LT_LOSS_REDUCTION_SUM, LT_ERROR_ARGUMENT,
               "%d is not a reduction", reduction))
    return NULL;
  lt_tensor *surprise = lt_negative(lt_log_softmax(widened_float(logits), axis));
  if (weight) {
    weight = widened(weight, logits->dtype);
    surprise = lt_multiply(surprise, view_place(weight, &axis, rank));
  }
  if (!surprise) return NULL;
  Prediction prediction = {.surprise = surprise,
                           .weight = weight,
                           .axis = axis,
                           .classes = logits->layout.shape[axis],
                           .smoothing = label_smoothing};
  Losses losses = dtype_is(target->dtype, KIND_FLOAT)
                      ? against_probabilities(&prediction, target)
                      : against_classes(&prediction, target, ignore_index);
  lt_tensor *result = reduction == LT_LOSS_REDUCTION_NONE ? losses.each : total(losses.each);
  if (reduction == LT_LOSS_REDUCTION_MEAN) result = lt_divide(result, losses.divisor);
  return op_return(converted(result, logits->dtype));
}
