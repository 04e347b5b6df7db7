/* Flushes a softmax's subnormal weights to zero, if they only go into the chain's sums.
 *
 * Beside the row's largest, which is 1, they count for nothing. But some cores multiply them
 * slowly, and an exponential that can give them takes a quarter more instructions. */
#include "lowering/cpu/chain/masks.h"

static const Expr *operand_of(const Fusion *flat, const Expr *expr, int i) {
  return &flat->exprs[expr->operands[i]];
}

/* exp(x - max(x)), where a maximum that is not finite may be replaced by a constant. */
static bool is_power_below_peak(const Fusion *flat, const Expr *power) {
  if (power->prim != PRIM_MATH || power->attribute != MATH_EXP || power->dtype != LT_FLOAT32)
    return false;
  const Expr *difference = operand_of(flat, power, 0);
  if (difference->prim != PRIM_SUBTRACT) return false;
  const Expr *peak = operand_of(flat, difference, 1);
  if (peak->prim == PRIM_WHERE && operand_of(flat, peak, 1)->prim == PRIM_CONSTANT)
    peak = operand_of(flat, peak, 2);
  return peak->prim == PRIM_REDUCE && peak->attribute == PRIM_MAXIMUM &&
         peak->operands[0] == difference->operands[0];
}

/* Whether a tiny operand gives a tiny result, or one that does not depend on it. */
static bool passes_on(const Expr *expr, int operand) {
  switch (expr->prim) {
  case PRIM_MULTIPLY: return true;
  case PRIM_DIVIDE: return operand == 0;
  case PRIM_WHERE: return operand > 0;
  case PRIM_CAST: return dtype_is(expr->dtype, KIND_FLOAT);
  default: return false;
  }
}

static bool is_sum(const Expr *expr) {
  return expr->prim == PRIM_CONTRACT || (expr->prim == PRIM_REDUCE && expr->attribute == PRIM_ADD);
}

static bool goes_only_into_sums(Arena *arena, const Fusion *flat, int power) {
  bool *is_weight = arena_allocate(arena, flat->expr_count, sizeof *is_weight);
  is_weight[power] = true;
  for (int index = power + 1; index < flat->expr_count; index++) {
    const Expr *expr = &flat->exprs[index];
    for (int i = 0; i < expr->operand_count; i++) {
      if (!is_weight[expr->operands[i]] || is_sum(expr)) continue;
      if (!passes_on(expr, i)) return false;
      is_weight[index] = true;
    }
  }
  return true;
}

static void flush(Arena *arena, Fusion *stage, int32_t node) {
  stage->exprs = arena_copy(arena, stage->exprs, stage->expr_count, sizeof *stage->exprs);
  for (Expr *expr = stage->exprs; expr < stage->exprs + stage->expr_count; expr++)
    if (expr->node == node && expr->prim == PRIM_MATH) expr->attribute = EXP_WITHOUT_SUBNORMALS;
}

void chain_flush_weights(Arena *arena, Chain *chain, const Fusion *flat) {
  for (int index = 0; index < flat->expr_count; index++) {
    if (!is_power_below_peak(flat, &flat->exprs[index]) || !goes_only_into_sums(arena, flat, index))
      continue;
    for (int number = 0; number < chain->count; number++)
      flush(arena, &chain->stages[number], flat->exprs[index].node);
  }
}
