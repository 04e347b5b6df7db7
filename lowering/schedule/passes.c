/* The passes over its rows that a fusion needs: one for each depth of reduction, and one more if
 * a store for each position needs the deepest. */
#include "lowering/schedule/passes.h"

#include "support/integers.h"

static int count_passes(const Fusion *fusion) {
  int64_t count = 0;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++)
    count =
        max_i64(count, fusion->exprs[store->value].depth + !fusion_stores_per_row(fusion, store));
  return (int)count;
}

Passes passes_of(const Body *body) {
  Arena *arena = loop_arena(body->b);
  const Fusion *fusion = body->fusion;
  Passes passes = {.count = count_passes(fusion)};
  passes.items = arena_allocate(arena, passes.count, sizeof *passes.items);
  for (int16_t index = 0; index < (int16_t)fusion->expr_count; index++) {
    const Expr *expr = &fusion->exprs[index];
    if (!prim_works_along_axes(expr->prim)) continue;
    Pass *pass = &passes.items[expr->depth - expr_reduces(expr)];
    ARENA_PUSH(arena, pass->totals, pass->total_count, index);
    ARENA_PUSH(arena, pass->needs, pass->need_count, index);
  }
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    if (fusion_stores_per_row(fusion, store)) continue;
    Pass *last = &passes.items[passes.count - 1];
    last->stores = true;
    ARENA_PUSH(arena, last->needs, last->need_count, store->value);
    if (store->offsets != NONE) ARENA_PUSH(arena, last->needs, last->need_count, store->offsets);
  }
  return passes;
}
