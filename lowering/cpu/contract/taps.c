/* Unrolls the taps of a depthwise weight's gradient. */
#include "lowering/cpu/contract/taps.h"

#include "lowering/cpu/contract/factor.h"

/* Their sums and their pointers stay in registers. */
enum { MOST_TAPS = 9 };

static Fusion unroll_axis(Arena *arena, const Fusion *fusion, int axis) {
  Fusion unrolled = *fusion;
  unrolled.kind = FUSION_REDUCE;
  unrolled.expr_count = unrolled.access_count = unrolled.store_count = 0;
  int16_t *accesses = arena_allocate(arena, fusion->access_count, sizeof *accesses);
  int16_t *exprs = arena_allocate(arena, fusion->expr_count, sizeof *exprs);
  for (int64_t position = 0; position < fusion->extents[axis]; position++) {
    for (int i = 0; i < fusion->access_count; i++) {
      Access access = fusion->accesses[i];
      access.offset += position * access.strides[axis];
      accesses[i] = fusion_add_access(arena, &unrolled, &access);
    }
    for (int index = 0; index < fusion->expr_count; index++) {
      Expr expr = fusion->exprs[index];
      if (expr.access != NONE) expr.access = accesses[expr.access];
      for (int i = 0; i < expr.operand_count; i++)
        expr.operands[i] = exprs[expr.operands[i]];
      exprs[index] = fusion_add_expr(arena, &unrolled, expr);
    }
    for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++)
      fusion_add_store(arena, &unrolled, &unrolled.accesses[accesses[store->access]],
                       exprs[store->value]);
  }
  fusion_remove_axis(&unrolled, axis);
  return unrolled;
}

bool taps_unroll(Arena *arena, const Fusion *fusion, Fusion *unrolled) {
  int grad = factor_of(fusion, 0).access, windows = factor_of(fusion, 1).access;
  if (grad == NONE || windows == NONE || fusion->store_count != 1 ||
      fusion->stores[0].value != contraction_of(fusion) || __builtin_popcount(fusion->inner) < 2)
    return false;
  uint32_t grad_axes = access_axes(&fusion->accesses[grad]);
  uint32_t window_axes = access_axes(&fusion->accesses[windows]);
  uint32_t taps = window_axes & ~grad_axes & fusion_outer_axes(fusion);
  if (grad_axes & ~window_axes || fusion_size(fusion, taps) >= fusion_size(fusion, fusion->inner))
    return false;
  *unrolled = *fusion;
  for (int axis = axes_last(taps);
       axis != NONE && unrolled->store_count * fusion->extents[axis] <= MOST_TAPS;
       axis = axes_last(taps &= ~(1u << axis)))
    *unrolled = unroll_axis(arena, unrolled, axis);
  return unrolled->store_count > 1;
}
