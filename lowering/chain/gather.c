/* Finds the steps that could make a chain. */
#include "lowering/chain/chain.h"

#include "support/integers.h"

/* Keeps the work for each contraction bounded. */
enum { STEPS_SEARCHED = 24 };

_Static_assert(STEPS_SEARCHED < 32, "each step has a bit in Chain.followers");

static bool stores_to(const Fusion *fusion, int32_t buffer) {
  for (int i = 0; i < fusion->store_count; i++)
    if (fusion->accesses[fusion->stores[i].access].buffer == buffer) return true;
  return false;
}

static bool loads_from(const Fusion *fusion, int32_t buffer) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr_loads(expr) && fusion->accesses[expr->access].buffer == buffer) return true;
  return false;
}

bool chain_is_link(const Chain *chain, int32_t buffer) {
  bool is_stored = false;
  for (int i = 0; i < chain->count; i++) {
    if (is_stored && loads_from(&chain->stages[i], buffer)) return true;
    is_stored |= stores_to(&chain->stages[i], buffer);
  }
  return false;
}

bool chain_keeps_to_itself(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                           int32_t buffer) {
  return chain_is_link(chain, buffer) && !planner->graph->nodes[buffer].is_output &&
         last_steps[buffer] <= chain->steps[chain->count - 1];
}

bool chain_stage_sums_link(const Chain *chain, const Fusion *stage) {
  for (int i = 0; i < stage->access_count && stage->kind == FUSION_CONTRACT; i++)
    if (access_axes(&stage->accesses[i]) & stage->inner &&
        chain_is_link(chain, stage->accesses[i].buffer))
      return true;
  return false;
}

static bool uses_results(const Fusion *fusion, const Fusion *stage) {
  for (int i = 0; i < fusion->access_count; i++)
    if (stores_to(stage, fusion->accesses[i].buffer)) return true;
  return false;
}

/* Whether `writer` stores to memory that `other` uses, leaving aside the links of `chain`. */
static bool disturbs(const Planner *planner, const Chain *chain, const Fusion *writer,
                     const Fusion *other) {
  for (int i = 0; i < writer->store_count; i++) {
    int32_t owner = planner->buffers[writer->accesses[writer->stores[i].access].buffer].owner;
    for (int k = 0; k < other->access_count; k++) {
      int32_t buffer = other->accesses[k].buffer;
      if (buffer != NONE && planner->buffers[buffer].owner == owner &&
          !chain_is_link(chain, buffer))
        return true;
    }
  }
  return false;
}

static bool are_independent(const Planner *planner, const Fusion *a, const Fusion *b) {
  const Chain no_links = {0};
  return !disturbs(planner, &no_links, a, b) && !disturbs(planner, &no_links, b, a);
}

typedef struct Gathering {
  Planner *planner;
  Chain chain;
  /* A contraction that sums along a link makes a final result, which no stage may use. */
  bool is_final[CHAIN_MOST_STAGES];
  const Fusion *waiting[STEPS_SEARCHED]; /* the followers and the epilogues */
  int waiting_count;
} Gathering;

static bool uses_stage(const Gathering *g, const Fusion *fusion, bool is_final) {
  for (int i = 0; i < g->chain.count; i++)
    if (g->is_final[i] == is_final && uses_results(fusion, &g->chain.stages[i])) return true;
  return false;
}

static bool must_wait(const Gathering *g, const Fusion *fusion) {
  for (int i = 0; i < g->waiting_count; i++)
    if (!are_independent(g->planner, fusion, g->waiting[i])) return true;
  return uses_stage(g, fusion, true);
}

static bool may_go_before(const Gathering *g, const Fusion *fusion) {
  for (int i = 0; i < g->chain.count; i++)
    if (!are_independent(g->planner, fusion, &g->chain.stages[i])) return false;
  return !must_wait(g, fusion);
}

/* A product that takes only a number or so from each row of a finished chain, as the gradient of
 * attention does from its forward pass, has a chain of its own to begin. */
static bool begins_another_chain(const Gathering *g, const Fusion *fusion) {
  if (fusion->kind != FUSION_CONTRACT || !g->is_final[g->chain.count - 1]) return false;
  int64_t size = fusion_size(fusion, fusion_outer_axes(fusion));
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++)
    for (int i = 0; i < g->chain.count; i++)
      if (stores_to(&g->chain.stages[i], access->buffer) &&
          (access_axes(access) & fusion->inner || fusion_size(fusion, access_axes(access)) == size))
        return false;
  return true;
}

/* A stage may have taken over the memory of an operand that other tasks have yet to read. */
static bool try_to_add(Gathering *g, const Fusion *stage, int32_t index) {
  Chain longer = g->chain;
  longer.steps[longer.count] = index;
  longer.stages[longer.count++] = *stage;
  for (int i = 0; i < g->chain.count; i++)
    if (disturbs(g->planner, &longer, stage, &g->chain.stages[i])) return false;
  g->is_final[g->chain.count] = chain_stage_sums_link(&longer, stage);
  g->chain = longer;
  return true;
}

/* Makes `product` store its bare sums in a temporary, and returns the map that does the rest. */
static Fusion split_off_epilogue(Planner *planner, Fusion *product) {
  Arena *arena = planner->arena;
  uint32_t outer = fusion_outer_axes(product);
  Fusion epilogue = fusion_compact(arena, product), bare = fusion_compact(arena, product);
  int sum = contraction_of(&bare);
  lt_dtype dtype = bare.exprs[sum].dtype;
  int32_t buffer = planner_temporary(planner, fusion_size(product, outer) * dtype_bytes(dtype));
  Access sums = fusion_dense_access(product, outer, buffer, dtype);
  bare.store_count = 0;
  fusion_add_store(arena, &bare, &sums, (int16_t)sum);
  *product = fusion_compact(arena, &bare);

  int16_t load = fusion_add_load(arena, &epilogue, &sums);
  epilogue.exprs[sum] = epilogue.exprs[load];
  for (int axis = 0; axis < epilogue.rank; axis++)
    if (axis_in(epilogue.inner, axis)) epilogue.extents[axis] = 1;
  epilogue.kind = FUSION_MAP;
  epilogue.inner = 0;
  epilogue = fusion_compact(arena, &epilogue);
  fusion_coalesce(&epilogue);
  return epilogue;
}

/* For a product whose epilogue needs other results, as when two gradients of one tensor are added,
 * or are written to its parts. */
static bool try_to_add_bare_product(Gathering *g, const Step *step, int32_t index) {
  if (step->fusion.kind != FUSION_CONTRACT || step->fill) return false;
  Fusion product = step->fusion, epilogue = split_off_epilogue(g->planner, &product);
  if (uses_stage(g, &epilogue, false) || must_wait(g, &product) || !try_to_add(g, &product, index))
    return false;
  g->is_final[g->chain.count - 1] = true;
  g->waiting[g->waiting_count++] = g->chain.epilogues[g->chain.count - 1] =
      arena_copy(g->planner->arena, &epilogue, 1, sizeof epilogue);
  return true;
}

/* False if the chain ends before this step. */
static bool take_step(Gathering *g, const Step *step, int32_t index) {
  const Fusion *fusion = &step->fusion;
  if (uses_stage(g, fusion, false)) {
    if (fusion->kind > FUSION_CONTRACT || fusion_decoded_side(fusion) != NONE ||
        (step->update_count && fusion->kind != FUSION_CONTRACT) || begins_another_chain(g, fusion))
      return false;
    if (must_wait(g, fusion)) return try_to_add_bare_product(g, step, index);
    return try_to_add(g, fusion, index) ||
           (step->update_count && try_to_add_bare_product(g, step, index));
  }
  if (may_go_before(g, fusion)) return true;
  for (int i = 0; i < g->chain.count; i++)
    for (int k = 0; k < step->update_count && !g->is_final[i]; k++)
      if (stores_to(&g->chain.stages[i], step->updates[k].base)) return false;
  g->chain.followers |= 1u << (index - g->chain.steps[0]);
  g->waiting[g->waiting_count++] = fusion;
  return true;
}

Chain chain_gather(Planner *planner, const FusedGraph *fused, int32_t first) {
  const Step *step = &fused->steps[first];
  Gathering g = {planner, {{step->fusion}, {first}, 1}};
  if (step->fusion.kind != FUSION_CONTRACT || step->update_count ||
      fusion_decoded_side(&step->fusion) != NONE)
    return g.chain;
  int32_t end = (int32_t)min_i64(fused->step_count, first + 1 + STEPS_SEARCHED);
  for (int32_t index = first + 1; index < end && g.chain.count < CHAIN_MOST_STAGES; index++)
    if (!take_step(&g, &fused->steps[index], index)) break;
  return g.chain;
}
