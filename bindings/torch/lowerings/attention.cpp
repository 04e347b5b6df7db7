// Fused attention and its gradient, written so that the compiler need store no matrix of scores.
#include "lowerings/table.h"

#include <cfloat>

namespace lt {
namespace {

Value transposed(Value x) {
  return lt_matrix_transpose(x);
}

// Its tensors have the axes: batch, heads of the key, heads of the query for each, rows, columns.
class Attention {
public:
  Attention(Value query, Value key, Value value, Value mask, bool is_causal,
            std::optional<double> scale)
      : inputs_{query, key, value}, is_causal_(is_causal) {
    require(query.rank() == 4 && key.rank() == 4 && value.rank() == 4 && key.size() > 0 &&
            query.size() > 0);
    scale_ = scale.value_or(1 / std::sqrt(double(query.extent(3))));
    query_ = grouped(widened(query));
    key_ = grouped(widened(key));
    value_ = grouped(widened(value));
    if (mask) mask_ = for_each_score(mask);
  }

  // The same seed drops the same weights.
  void drop_out(double probability, Value seed) {
    if (probability != 0)
      kept_ = lt_dropout(for_each_score(cast(1, query_.dtype())), probability, seed);
  }

  // The result, and the logarithm of each row's total, which is 0 if all of it is masked.
  Values forward() const {
    int64_t last = -1;
    Value scores = masked_scores();
    double lowest = scores.dtype() == LT_FLOAT64 ? -DBL_MAX : -FLT_MAX;
    Value peak = lt_maximum(lt_max(scores, &last, 1, true), Value(lowest));
    Value powers = lt_exp(scores - peak), total = sum(powers, {last}, true);
    Value result = lt_matmul(dropped(powers), value_);
    Value log_total = where(total == 0, 0, peak + Value(lt_log(total)));
    return {cast(ungrouped(result / Value(lt_maximum(total, Value(1)))), inputs_[0].dtype()),
            lt_select(ungrouped(log_total), last, 0)};
  }

  // The gradients of the query, the key and the value, and if it is wanted of each element of the
  // mask.
  Values backward(Value grad, Value result, Value log_totals, bool has_mask_grad = false) const {
    grad = grouped(widened(grad));
    Value mean_grad = sum(grad * grouped(result), {-1}, true);
    Value weights = lt_exp(masked_scores() - grouped(unsqueeze(log_totals, -1)));
    Value kept_weights = dropped(weights);
    Value weights_grad = dropped(lt_matmul(grad, transposed(value_)));
    Value mask_grad = weights * (weights_grad - mean_grad), scores_grad = mask_grad * scale_;
    Value query_grad = lt_matmul(scores_grad, key_);
    Value key_grad = lt_matmul(transposed(scores_grad), query_);
    Value value_grad = lt_matmul(transposed(kept_weights), grad);
    Values grads = {cast(ungrouped(query_grad), inputs_[0].dtype()),
                    cast(sum(key_grad, {2}), inputs_[1].dtype()),
                    cast(sum(value_grad, {2}), inputs_[2].dtype())};
    if (has_mask_grad) grads.push_back(cast(ungrouped(mask_grad), mask_.dtype()));
    return grads;
  }

private:
  Value grouped(Value x) const {
    return reshape(x, {x.extent(0), inputs_[1].extent(1), -1, x.extent(2), x.extent(3)});
  }

  static Value ungrouped(Value x) {
    return reshape(x, {x.extent(0), -1, x.extent(3), x.extent(4)});
  }

  Value for_each_score(Value x) const {
    Ints shape = inputs_[0].shape();
    shape.back() = inputs_[1].extent(2);
    return grouped(lt_broadcast_to(x, LIST(shape)));
  }

  Value masked_scores() const {
    Value scores = Value(lt_matmul(query_, transposed(key_))) * scale_;
    if (is_causal_) {
      Ints square = {query_.extent(3), key_.extent(3)};
      scores = where(lt_tril(lt_ones(LIST(square), LT_BOOL, device), 0), scores, -INFINITY);
    }
    if (!mask_) return scores;
    return mask_.dtype() == LT_BOOL ? where(mask_, scores, -INFINITY) : scores + mask_;
  }

  Value dropped(Value x) const {
    return kept_ ? x * kept_ : x;
  }

  Value inputs_[3], query_, key_, value_, mask_, kept_;
  bool is_causal_;
  double scale_;
};

Values flash(Value query, Value key, Value value, double dropout, bool is_causal, Value mask,
             std::optional<double> scale) {
  require(dropout == 0);
  Values results = Attention(query, key, value, mask, is_causal, scale).forward();
  // The CPU keeps the heads innermost in the totals.
  return {results[0], transposed(lt_copy(transposed(results[1])))};
}

Values flash_backward(Value grad, Value query, Value key, Value value, Value result,
                      Value log_totals, double dropout, bool is_causal, Value mask,
                      std::optional<double> scale) {
  require(dropout == 0);
  return Attention(query, key, value, mask, is_causal, scale).backward(grad, result, log_totals);
}

// This form can pass a seed to its gradient. Its other results are for nested tensors and
// debugging.
Values seeded(Value query, Value key, Value value, Value mask, double dropout, bool is_causal,
              Ignored, std::optional<double> scale) {
  Attention attention(query, key, value, mask, is_causal, scale);
  Value seed = lt_random_integers(nullptr, 0, 0, INT64_MAX, LT_INT64, device, nullptr);
  attention.drop_out(dropout, seed);
  Values results = attention.forward();
  results.insert(results.end(), {{}, {}, {}, {}, seed, zeros({}, LT_INT64), {}});
  return results;
}

Values seeded_backward(Value grad, Value query, Value key, Value value, Value mask,
                       const Ints &wanted, Value result, Value log_totals, Ignored, Ignored,
                       Ignored, Ignored, double dropout, bool is_causal, Value seed, Ignored,
                       std::optional<double> scale) {
  Attention attention(query, key, value, mask, is_causal, scale);
  attention.drop_out(dropout, seed);
  Values grads = attention.backward(grad, result, log_totals, mask && wanted.at(3));
  grads.resize(4);
  return grads;
}

} // namespace

Table attention_table() {
  return {
      {"_scaled_dot_product_flash_attention_for_cpu", flash, LIKE_QUERY | AS_GIVEN},
      {"_scaled_dot_product_flash_attention_for_cpu_backward", flash_backward},
      {"_scaled_dot_product_fused_attention_overrideable", seeded},
      {"_scaled_dot_product_fused_attention_overrideable_backward", seeded_backward},
  };
}

} // namespace lt
