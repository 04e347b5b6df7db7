// The losses that training meets most. PyTorch's decompositions serve for the others.
#include "lowerings/indices.h"
#include "lowerings/table.h"

namespace lt {
namespace {

// at::Reduction.
enum { REDUCE_NONE, REDUCE_MEAN, REDUCE_SUM };

Value sum_of_all(Value x) {
  return sum(x, range(0, x.rank()));
}

// The class of each sample, and its weight. An ignored sample has class 0 and weight 0.
struct Samples {
  int64_t axis;
  Value counts, classes, weights;

  Samples(Value x, Value target, Value class_weights, int64_t ignored) : axis(x.rank() > 1) {
    Ints shape = x.shape();
    require(x.extent(axis) > 0 && (!class_weights || class_weights.shape() == Ints{shape[axis]}));
    shape.erase(shape.begin() + axis);
    require(target.shape() == shape && !target.is_inexact());
    classes = classes_within(target, x.extent(axis), ignored);
    counts = cast(target, LT_INT64) != ignored;
    weights = class_weights ? where(counts, lt_take(widened(class_weights), classes, 0), 0)
                            : cast(counts, widened(x).dtype());
  }
};

Values likelihood_loss(Value x, Value target, Value weight, int64_t reduction, int64_t ignored) {
  Samples samples(x, target, weight, ignored);
  Value picked = lt_gather(x, unsqueeze(samples.classes, samples.axis), samples.axis);
  Value losses = where(samples.counts, -reshape(picked, target.shape()) * samples.weights, 0);
  if (reduction == REDUCE_NONE && x.rank() > 1)
    return {cast(losses, x.dtype()), zeros({}, x.dtype())};
  Value total = sum_of_all(losses), total_weight = sum_of_all(samples.weights);
  return {cast(reduction == REDUCE_MEAN ? total / total_weight : total, x.dtype()),
          cast(total_weight, x.dtype())};
}

Value likelihood_loss_backward(Value grad, Value x, Value target, Value weight, int64_t reduction,
                               int64_t ignored, Value total_weight) {
  Samples samples(x, target, weight, ignored);
  Value each = -samples.weights * (reduction == REDUCE_MEAN ? grad / total_weight : grad);
  Value classes = along(arange(x.extent(samples.axis)), samples.axis, x.rank());
  Value is_target = classes == unsqueeze(where(samples.counts, samples.classes, -1), samples.axis);
  return cast(where(is_target, unsqueeze(each, samples.axis), 0), x.dtype());
}

Value reduced(Value losses, int64_t reduction) {
  if (reduction == REDUCE_NONE) return losses;
  return reduction == REDUCE_MEAN ? Value(lt_mean(losses, nullptr, 0, false)) : sum_of_all(losses);
}

Value squared_error(Value x, Value target, int64_t reduction) {
  return reduced(lt_square(x - target), reduction);
}

// PyTorch stops each logarithm at -100.
Value binary_cross_entropy(Value x, Value target, Value weight, int64_t reduction) {
  require(x.is_inexact() && x.shape() == target.shape());
  Value are_probabilities = (x >= 0) & (x <= 1) & (target >= 0) & (target <= 1);
  Value losses = (target - 1) * Value(lt_maximum(lt_log1p(-x), Value(-100))) -
                 target * Value(lt_maximum(lt_log(x), Value(-100)));
  losses = provided(losses, are_probabilities, "inputs and targets from 0 to 1");
  return reduced(weight ? losses * weight : losses, reduction);
}

Value squared_error_backward(Value grad, Value x, Value target, int64_t reduction) {
  return (x - target) * (reduction == REDUCE_MEAN ? 2 / double(x.size()) : 2) * grad;
}

} // namespace

Table loss_table() {
  return {
      {"nll_loss_forward nll_loss2d_forward", likelihood_loss, CHECKS_INDICES},
      {"nll_loss_backward nll_loss2d_backward", likelihood_loss_backward},
      {"binary_cross_entropy", binary_cross_entropy, WIDENS | LIKE_FIRST | CHECKS_VALUES},
      {"mse_loss", squared_error, WIDENS},
      {"mse_loss_backward", squared_error_backward, WIDENS},
  };
}

} // namespace lt
