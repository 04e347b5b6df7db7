/* Checks that steps come in an order in which each finds the values that it needs. */
#include "lowering/fuse/fuse.h"

typedef enum Presence { PRESENCE_NOT_YET, PRESENCE_STORED, PRESENCE_OVERWRITTEN } Presence;

typedef struct Walk {
  Arena *arena;
  Presence *presences;
  int32_t step;
} Walk;

static void require(const Walk *walk, int32_t buffer, Presence presence, const char *verb) {
  static const char *const states[] = {"not yet stored", "stored already", "overwritten"};
  if (walk->presences[buffer] != presence)
    arena_fail(walk->arena, LT_ERROR_COMPILE, "step %d %s buffer %d, which is %s", walk->step, verb,
               buffer, states[walk->presences[buffer]]);
}

static void take_step(const Walk *walk, const Step *step) {
  const Fusion *fusion = &step->fusion;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr_loads(expr))
      require(walk, fusion->accesses[expr->access].buffer, PRESENCE_STORED, "loads");
  for (const StepUpdate *update = step->updates; update < step->updates + step->update_count;
       update++) {
    if (update->base == update->node) continue;
    require(walk, update->base, PRESENCE_STORED, "overwrites");
    walk->presences[update->base] = PRESENCE_OVERWRITTEN;
  }
  for (int i = 0; i < fusion->store_count; i++) {
    int32_t buffer = fusion->accesses[fusion->stores[i].access].buffer;
    /* An update that is not in place follows the copy of its base. */
    if (!step_overwrites(step, buffer)) require(walk, buffer, PRESENCE_NOT_YET, "stores");
    walk->presences[buffer] = PRESENCE_STORED;
  }
}

void fuse_verify_order(Arena *arena, const Graph *graph, const FusedGraph *fused) {
  Walk walk = {arena, arena_allocate(arena, graph->count, sizeof *walk.presences)};
  for (int32_t index = 0; index < graph->count; index++)
    if (graph->nodes[index].prim == PRIM_INPUT || graph->nodes[index].prim == PRIM_EMPTY)
      walk.presences[index] = PRESENCE_STORED;
  for (; walk.step < fused->step_count; walk.step++)
    take_step(&walk, &fused->steps[walk.step]);
}
