/* Joins the expressions of a chain's stages, so that a value can be followed through them all. */
#include "lowering/cpu/chain/masks.h"

typedef struct Flattening {
  const Planner *planner;
  const Chain *chain;
  const ChainLayout *layout;
  Fusion *flat;
  int axes[LT_MAX_RANK]; /* of the current stage, for each axis of `flat` */
} Flattening;

/* Fills in `axes`. False if the stage has no single axis of keys. */
static bool find_axes(Flattening *f, int number) {
  const Fusion *stage = &f->chain->stages[number];
  uint32_t others = fusion_all_axes(stage);
  for (int i = 0; i < stage->access_count && stage->kind == FUSION_CONTRACT; i++)
    if (chain_is_link(f->chain, stage->accesses[i].buffer) &&
        chain_row_length(f->planner, f->chain, &stage->accesses[i]) > 1)
      others &= access_axes(&stage->accesses[i]);
  for (int shared = 0; shared < f->chain->rank; shared++)
    others &= ~(1u << (f->axes[shared] = chain_stage_axis(f->planner, f->chain, number, shared)));
  if (__builtin_popcount(others) != 1) return false;
  int key_axis = f->axes[f->chain->rank] = axes_last(others);
  if (number == 0) f->flat->extents[f->chain->rank] = stage->extents[key_axis];
  return stage->extents[key_axis] == f->flat->extents[f->chain->rank];
}

static Access flat_access(const Flattening *f, const Access *access) {
  Access flat = {access->buffer, access->dtype, access->offset};
  for (int axis = 0; axis < f->flat->rank; axis++)
    flat.strides[axis] = access->strides[f->axes[axis]];
  return flat;
}

/* Whether a link has one element for each row, or else one for each key, in scratch. */
static bool follows_keys(const Flattening *f, const Access *link) {
  int64_t length = chain_row_length(f->planner, f->chain, link);
  return length == 1 || (length == f->flat->extents[f->chain->rank] &&
                         link->strides[f->axes[f->chain->rank]] == 1 &&
                         chain_find_in_scratch(f->layout, link->buffer) != NONE);
}

static int16_t stored_value(const Fusion *flat, int32_t buffer) {
  const Store *store = flat->stores;
  while (flat->accesses[store->access].buffer != buffer)
    store++;
  return store->value;
}

static bool append_stage(Flattening *f, const Fusion *stage) {
  Arena *arena = f->planner->arena;
  int16_t *copies = arena_allocate(arena, stage->expr_count, sizeof *copies);
  for (int index = 0; index < stage->expr_count; index++) {
    Expr expr = stage->exprs[index];
    if (expr.prim == PRIM_CONTRACT) expr.attribute = chain_stage_sums_link(f->chain, stage);
    if (expr.access != NONE) {
      const Access *access = &stage->accesses[expr.access];
      if (chain_is_link(f->chain, access->buffer)) {
        if (!follows_keys(f, access)) return false;
        copies[index] = stored_value(f->flat, access->buffer);
        continue;
      }
      Access flat = flat_access(f, access);
      expr.access = fusion_add_access(arena, f->flat, &flat);
    }
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copies[expr.operands[i]];
    copies[index] = fusion_add_expr(arena, f->flat, expr);
  }
  bool adds_to_totals = axis_in(stage->inner, f->axes[f->chain->rank - 1]);
  if (adds_to_totals) return true;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    const Access *access = &stage->accesses[store->access];
    Access flat = flat_access(f, access);
    if (flat.strides[f->chain->rank] != 0 && !follows_keys(f, access)) return false;
    fusion_add_store(arena, f->flat, &flat, copies[store->value]);
  }
  return true;
}

bool chain_flatten(const Planner *planner, const Chain *chain, const ChainLayout *layout,
                   int8_t *key_axes, Fusion *flat) {
  if (chain->rank == LT_MAX_RANK) return false;
  *flat = (Fusion){.kind = FUSION_REDUCE, .rank = chain->rank + 1, .inner = 1u << chain->rank};
  for (int axis = 0; axis < chain->rank; axis++)
    flat->extents[axis] = chain->extents[axis];
  Flattening f = {planner, chain, layout, flat};
  for (int number = 0; number < chain->count; number++) {
    if (!find_axes(&f, number) || !append_stage(&f, &chain->stages[number])) return false;
    key_axes[number] = (int8_t)f.axes[chain->rank];
  }
  return true;
}
