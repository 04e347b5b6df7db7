// Fused attention. PyTorch chooses these two ops for this device as it does for the CPU.
#include "lowerings/table.h"

namespace lt {
namespace {

// Grouped heads: each head of `x` serves several of the query's.
Value spread_heads(Value x, Value query) {
  require(x.extent(1) > 0);
  int64_t group = query.extent(1) / x.extent(1);
  return widened(group == 1 ? x : Value(lt_repeat(x, Value(group), 1)));
}

Value gather_heads(Value grad, Value x) {
  Ints shape = x.shape();
  shape.insert(shape.begin() + 2, -1);
  return cast(grad.size() == x.size() ? grad : sum(reshape(grad, shape), {2}), x.dtype());
}

double scale_of(Value query, std::optional<double> scale) {
  return scale.value_or(1 / std::sqrt(double(query.extent(-1))));
}

Value scores_of(Value query, Value key, bool is_causal, Value mask, double scale) {
  Value scores =
      Value(lt_matmul(widened(query), lt_matrix_transpose(spread_heads(key, query)))) * scale;
  if (is_causal)
    scores =
        where(arange(key.extent(2)) <= unsqueeze(arange(query.extent(2)), 1), scores, -INFINITY);
  if (!mask) return scores;
  return mask.dtype() == LT_BOOL ? where(mask, scores, -INFINITY) : scores + mask;
}

// The second result is computed only if the gradient keeps it.
Values attention(Value query, Value key, Value value, double dropout, bool is_causal, Value mask,
                 std::optional<double> scale) {
  require(dropout == 0 && query.rank() == 4);
  double factor = scale_of(query, scale);
  int64_t last = -1;
  Value log_totals = lt_logsumexp(scores_of(query, key, is_causal, mask, factor), &last, 1, false);
  return {lt_scaled_dot_product_attention(query, key, value, mask, is_causal, factor),
          where(log_totals == -INFINITY, 0, log_totals)};
}

Values attention_backward(Value grad, Value query, Value key, Value value, Value result,
                          Value log_totals, double dropout, bool is_causal, Value mask,
                          std::optional<double> scale) {
  require(dropout == 0 && query.rank() == 4);
  double factor = scale_of(query, scale);
  grad = widened(grad);
  Value weights =
      lt_exp(scores_of(query, key, is_causal, mask, factor) - unsqueeze(log_totals, -1));
  Value weights_grad = lt_matmul(grad, lt_matrix_transpose(spread_heads(value, query)));
  Value scores_grad = weights * (weights_grad - sum(grad * result, {-1}, true)) * factor;
  return {cast(lt_matmul(scores_grad, spread_heads(key, query)), query.dtype()),
          gather_heads(lt_matmul(lt_matrix_transpose(scores_grad), query), key),
          gather_heads(lt_matmul(lt_matrix_transpose(weights), grad), value)};
}

} // namespace

Table attention_table() {
  return {
      {"_scaled_dot_product_flash_attention_for_cpu", attention},
      {"_scaled_dot_product_flash_attention_for_cpu_backward", attention_backward},
  };
}

} // namespace lt
