// The optimisers' fused=True steps. They write their arguments, and have no results.
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

// What the steps share: the gradient scaler's arguments, and writes that wait until nothing can
// fail.
class Step {
public:
  // No list may be longer or shorter than the parameters', but for one that goes unused.
  Step(const Values &parameters, std::initializer_list<const Values *> lists, bool maximizes,
       Value scale, Value found_inf)
      : maximizes_(maximizes), scale_(scale) {
    require(std::ranges::all_of(parameters, [](Value p) { return p.is_inexact(); }));
    require(std::ranges::none_of(parameters, &Value::is_complex));
    for (const Values *list : lists)
      require(!list || list->size() == parameters.size());
    if (found_inf) is_skipped_ = reshape(found_inf, {}) == 1;
  }

  // The gradient to descend. An unscaled one is also written back.
  Value descent(Value grad) {
    Value result = widened(grad);
    if (scale_) write(grad, result = result / cast(reshape(scale_, {}), result.dtype()));
    return maximizes_ ? -result : result;
  }

  Value write(Value target, Value values) {
    require(target.shape() == values.shape());
    Value stored = cast(values, target.dtype());
    writes_.emplace_back(target, is_skipped_ ? where(is_skipped_, target, stored) : stored);
    return values;
  }

  Values finish() {
    for (auto [target, values] : writes_)
      check(lt_assign(target, values));
    return {};
  }

private:
  bool maximizes_;
  Value scale_, is_skipped_;
  std::vector<std::pair<Value, Value>> writes_;
};

// A number, or a tensor of one element, as a factor of `x`.
Value factor_of(Value x, Value number) {
  return cast(number.is_weak() ? number : reshape(number, {}), x.dtype());
}

// 1 - beta^count, without the cancellation.
Value bias_correction(double beta, Value count) {
  return -Value(lt_expm1(count * std::log(beta)));
}

template <bool decouples_decay>
Values adam(Values parameters, Values grads, Values means, Values squares, Values peaks,
            Values counts, Value rate, double beta1, double beta2, double decay, double eps,
            bool amsgrad, bool maximizes, Value scale, Value found_inf) {
  Step step(parameters, {&grads, &means, &squares, &counts, amsgrad ? &peaks : nullptr}, maximizes,
            scale, found_inf);
  for (size_t i = 0; i < parameters.size(); i++) {
    Value x = widened(parameters[i]), grad = step.descent(grads[i]);
    Value lr = factor_of(x, rate), count = factor_of(x, counts[i]);
    if (decay != 0 && decouples_decay) x = x * (1 - lr * decay);
    if (decay != 0 && !decouples_decay) grad = grad + x * decay;
    Value mean = step.write(means[i], widened(means[i]) * beta1 + grad * (1 - beta1));
    Value square = step.write(squares[i], widened(squares[i]) * beta2 + grad * grad * (1 - beta2));
    if (amsgrad) square = step.write(peaks[i], lt_maximum(widened(peaks[i]), square));
    Value size = lr / bias_correction(beta1, count);
    Value spread = Value(lt_sqrt(square)) * Value(lt_rsqrt(bias_correction(beta2, count))) + eps;
    step.write(parameters[i], x - size * mean / spread);
  }
  return step.finish();
}

Values sgd(Values parameters, Values grads, Values velocities, double decay, double momentum,
           Value rate, double dampening, bool nesterov, bool maximizes, bool is_first, Value scale,
           Value found_inf) {
  Step step(parameters, {&grads, momentum != 0 ? &velocities : nullptr}, maximizes, scale,
            found_inf);
  for (size_t i = 0; i < parameters.size(); i++) {
    Value x = widened(parameters[i]), grad = step.descent(grads[i]);
    if (decay != 0) grad = grad + x * decay;
    if (momentum != 0) {
      Value velocity = is_first ? Value(lt_copy(grad))
                                : widened(velocities[i]) * momentum + grad * (1 - dampening);
      step.write(velocities[i], velocity);
      grad = nesterov ? grad + velocity * momentum : velocity;
    }
    step.write(parameters[i], x - factor_of(x, rate) * grad);
  }
  return step.finish();
}

Values adagrad(Values parameters, Values grads, Values sums, Values counts, Value rate,
               double rate_decay, double decay, double eps, bool maximizes, Value scale,
               Value found_inf) {
  Step step(parameters, {&grads, &sums, &counts}, maximizes, scale, found_inf);
  for (size_t i = 0; i < parameters.size(); i++) {
    Value x = widened(parameters[i]), grad = step.descent(grads[i]);
    if (decay != 0) grad = grad + x * decay;
    Value total = step.write(sums[i], widened(sums[i]) + grad * grad);
    Value size = factor_of(x, rate) / (1 + (factor_of(x, counts[i]) - 1) * rate_decay);
    step.write(parameters[i], x - size * grad / (Value(lt_sqrt(total)) + eps));
  }
  return step.finish();
}

// The gradient scaler's pass over the gradients.
Values check_and_unscale(Values grads, Value found_inf, Value inverse_scale) {
  Step step(grads, {}, false, {}, {});
  Value found = found_inf;
  for (Value grad : grads) {
    Value is_finite = lt_all(lt_isfinite(grad), nullptr, 0, false);
    found = where(is_finite, found, 1);
    step.write(grad, widened(grad) * factor_of(widened(grad), inverse_scale));
  }
  step.write(found_inf, found);
  return step.finish();
}

// The scale backs off after an overflow, and grows after `interval` steps with none.
Value update_scale(Value scale, Value good_steps, Value found_inf, double growth, double backoff,
                   int64_t interval) {
  Value overflowed = reshape(found_inf, {}) != 0, count = good_steps + 1, grown = scale * growth;
  Value grows = reshape(count, {}) == interval;
  check(lt_assign(good_steps, where(overflowed | grows, 0, count)));
  return where(overflowed, scale * backoff, where(grows & Value(lt_isfinite(grown)), grown, scale));
}

} // namespace

Table optimizer_table() {
  return {
      {"_fused_adam_ _fused_adam_.tensor_lr", adam<false>},
      {"_fused_adamw_ _fused_adamw_.tensor_lr", adam<true>},
      {"_fused_sgd_ _fused_sgd_.tensor_lr", sgd},
      {"_fused_adagrad_ _fused_adagrad_.tensor_lr", adagrad},
      {"_amp_foreach_non_finite_check_and_unscale_", check_and_unscale},
      {"_amp_update_scale_", update_scale},
  };
}

} // namespace lt
