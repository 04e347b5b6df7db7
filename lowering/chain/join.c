/* Joins the expressions of a chain's stages into one fusion. */
#include "lowering/chain/chain.h"

static Access joined_access(const Fusion *joined, const int *axes, const Access *access) {
  Access placed = {access->buffer, access->dtype, access->offset};
  for (int axis = 0; axis < joined->rank; axis++)
    placed.strides[axis] = axes[axis] == NONE ? 0 : access->strides[axes[axis]];
  return placed;
}

/* What was stored at this very position, or NONE. */
static int16_t stored_value(const Fusion *joined, const Access *link) {
  for (const Store *store = joined->stores; store < joined->stores + joined->store_count; store++)
    if (access_equal(&joined->accesses[store->access], link)) return store->value;
  return NONE;
}

const int16_t *chain_join_stage(Arena *arena, const Chain *chain, const Fusion *stage,
                                const int *axes, Fusion *joined) {
  int16_t *copies = arena_allocate(arena, stage->expr_count, sizeof *copies);
  for (int index = 0; index < stage->expr_count; index++) {
    Expr expr = stage->exprs[index];
    if (expr.access != NONE) {
      Access access = joined_access(joined, axes, &stage->accesses[expr.access]);
      if (chain_is_link(chain, access.buffer)) {
        copies[index] = stored_value(joined, &access);
        if (copies[index] == NONE || expr.prim != PRIM_INPUT) return NULL;
        continue;
      }
      expr.access = fusion_add_access(arena, joined, &access);
    }
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copies[expr.operands[i]];
    copies[index] = fusion_add_expr(arena, joined, expr);
  }
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    Access access = joined_access(joined, axes, &stage->accesses[store->access]);
    fusion_add_store(arena, joined, &access, copies[store->value]);
  }
  return copies;
}
