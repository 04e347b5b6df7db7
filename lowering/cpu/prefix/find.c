/* Finds the steps of a prefix attention, and joins their expressions into one fusion. */
#include "lowering/cpu/prefix/prefix.h"

/* Keeps the work for each masked product bounded. */
enum { STEPS_SEARCHED = 256 };

static bool stores_masked_product(const Step *step) {
  const Fusion *fusion = &step->fusion;
  const Expr *stored = &fusion->exprs[fusion->stores->value];
  return fusion->kind == FUSION_CONTRACT && !step->update_count && stored->prim == PRIM_WHERE &&
         fusion->exprs[stored->operands[0]].prim == PRIM_LESS;
}

static int32_t stored_buffer(const Fusion *fusion, int store) {
  return fusion->accesses[fusion->stores[store].access].buffer;
}

/* Whether `user` has an access to what `maker` stores, or else to any of the same memory. */
static bool meets_stores(const Planner *planner, const Fusion *user, const Fusion *maker,
                         bool by_memory) {
  for (int i = 0; i < maker->store_count; i++)
    for (int k = 0; k < user->access_count; k++) {
      int32_t made = stored_buffer(maker, i), used = user->accesses[k].buffer;
      if (used == made || (by_memory && used != NONE &&
                           planner->buffers[used].owner == planner->buffers[made].owner))
        return true;
    }
  return false;
}

/* Takes the steps that use the scores, up to a reduction that has one more axis than they do. */
static bool gather(const Planner *planner, const FusedGraph *fused, int32_t first, Chain *chain) {
  *chain = (Chain){{fused->steps[first].fusion}, {first}, 1};
  int64_t scores = fusion_size(chain->stages, fusion_outer_axes(chain->stages));
  int32_t end = (int32_t)min_i64(fused->step_count, first + STEPS_SEARCHED);
  for (int32_t index = first + 1; index < end && chain->count < CHAIN_MOST_STAGES; index++) {
    const Fusion *fusion = &fused->steps[index].fusion;
    bool is_stage = false, disturbs = false;
    for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
      is_stage |= meets_stores(planner, fusion, stage, false);
      disturbs |= meets_stores(planner, stage, fusion, true);
    }
    if (is_stage ? fusion->kind > FUSION_REDUCE : disturbs) return false;
    if (!is_stage) continue;
    chain->steps[chain->count] = index;
    chain->stages[chain->count++] = *fusion;
    if (fusion_size(fusion, fusion_all_axes(fusion)) > scores) return fusion->kind == FUSION_REDUCE;
    if (fused->steps[index].update_count) return false;
  }
  return false;
}

/* Whether nothing but the last stage's results is needed afterwards. */
static bool keeps_to_itself(const Planner *planner, const Chain *chain, const int32_t *last_steps) {
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count - 1; stage++)
    for (int i = 0; i < stage->store_count; i++) {
      int32_t buffer = stored_buffer(stage, i);
      if (planner->graph->nodes[buffer].is_output ||
          last_steps[buffer] > chain->steps[chain->count - 1])
        return false;
    }
  return true;
}

/* For each axis of the joined fusion, that of a stage or NONE. False if the stage has others. */
static bool place_axes(const Planner *planner, PrefixAttention *attention, int number, int *axes) {
  const Chain *chain = &attention->chain;
  const Fusion *stage = &chain->stages[number];
  uint32_t others = fusion_all_axes(stage);
  for (int shared = 0; shared < chain->rank; shared++)
    others &= ~(1u << (axes[shared] = chain_stage_axis(planner, chain, number, shared)));
  int *own = axes + chain->rank, inner = axes_last(stage->inner);
  int outer = axes_last(others & ~stage->inner);
  bool is_first = number == 0, is_last = number == chain->count - 1;
  own[PREFIX_KEYS] = is_first || inner == NONE ? outer : inner;
  own[PREFIX_DEPTH] = is_first ? inner : NONE;
  own[PREFIX_FEATURES] = attention->feature_axis = is_last ? outer : NONE;
  if (__builtin_popcount(others) != 1 + (is_first || is_last) ||
      __builtin_popcount(stage->inner) > 1)
    return false;
  int64_t *extents = attention->fusion.extents + chain->rank;
  if (is_first) extents[PREFIX_KEYS] = stage->extents[outer];
  if (is_first) extents[PREFIX_DEPTH] = stage->extents[inner];
  if (is_last) extents[PREFIX_FEATURES] = stage->extents[outer];
  return stage->extents[own[PREFIX_KEYS]] == extents[PREFIX_KEYS];
}

static const int16_t *join_stage(const Planner *planner, PrefixAttention *attention, int number) {
  const Chain *chain = &attention->chain;
  int axes[LT_MAX_RANK];
  if (!place_axes(planner, attention, number, axes)) return NULL;
  return chain_join_stage(planner->arena, chain, &chain->stages[number], axes, &attention->fusion);
}

/* The last stage's one reduction, if all that it stores can be made from that. Else NONE. */
static int find_sum(Arena *arena, const Chain *chain) {
  const Fusion *stage = &chain->stages[chain->count - 1];
  bool *is_needed = arena_allocate(arena, stage->expr_count, sizeof *is_needed);
  for (int i = 0; i < stage->store_count; i++)
    is_needed[stage->stores[i].value] = true;
  int sum = NONE;
  for (int index = stage->expr_count - 1; index >= 0; index--) {
    const Expr *expr = &stage->exprs[index];
    if (!is_needed[index]) continue;
    if (expr_reduces(expr)
            ? sum != NONE
            : expr_loads(expr) && chain_is_link(chain, stage->accesses[expr->access].buffer))
      return NONE;
    if (expr_reduces(expr)) sum = index;
    for (int i = 0; i < expr->operand_count && index != sum; i++)
      is_needed[expr->operands[i]] = true;
  }
  return fusion_stores_positions(stage) ? NONE : sum;
}

static bool join_stages(const Planner *planner, PrefixAttention *attention) {
  const Chain *chain = &attention->chain;
  Fusion *joined = &attention->fusion;
  attention->sum = find_sum(planner->arena, chain);
  if (attention->sum == NONE || chain->rank + PREFIX_AXES > LT_MAX_RANK) return false;
  *joined = (Fusion){FUSION_REDUCE, chain->rank + PREFIX_AXES, .inner = 1u << chain->rank};
  for (int axis = 0; axis < chain->rank; axis++)
    joined->extents[axis] = chain->extents[axis];
  const int16_t *copies = join_stage(planner, attention, 0);
  for (int number = 1; copies && number < chain->count; number++)
    copies = join_stage(planner, attention, number);
  if (!copies) return false;
  joined->store_count = 0;
  fusion_add_store(planner->arena, joined, &(Access){NONE, LT_INT64, .offset = INT64_MIN},
                   copies[attention->sum]);
  *joined = fusion_compact(planner->arena, joined);
  return true;
}

bool prefix_find(const Planner *planner, const FusedGraph *fused, const int32_t *last_steps,
                 int32_t first, PrefixAttention *attention) {
  Chain *chain = &attention->chain;
  /* A single row needs no aligning. */
  return stores_masked_product(&fused->steps[first]) && gather(planner, fused, first, chain) &&
         keeps_to_itself(planner, chain, last_steps) &&
         (chain_align(planner, chain) || chain->rows == 1) && join_stages(planner, attention) &&
         prefix_match(planner->arena, attention);
}
