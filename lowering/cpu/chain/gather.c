/* Finds the steps that could make a chain. */
#include "lowering/cpu/chain/chain.h"

/* Keeps the work for each contraction bounded. */
enum { STEPS_SEARCHED = 24 };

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

static bool consumes(const Chain *chain, const Fusion *fusion) {
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    if (uses_results(fusion, stage)) return true;
  return false;
}

/* A contraction that sums along a link makes a result of the chain, which no stage may use. */
static bool uses_final_results(const Chain *chain, const Fusion *fusion) {
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    if (chain_stage_sums_link(chain, stage) && uses_results(fusion, stage)) return true;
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

static bool may_go_before(const Planner *planner, const Chain *chain, const Fusion *fusion) {
  const Chain no_links = {0};
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    if (disturbs(planner, &no_links, fusion, stage) || disturbs(planner, &no_links, stage, fusion))
      return false;
  return true;
}

/* A stage may have taken over the memory of an operand that other tasks have yet to read. */
static bool try_to_add(const Planner *planner, Chain *chain, const Step *step, int32_t index) {
  if (step->fusion.kind > FUSION_CONTRACT ||
      (step->update != NONE && step->fusion.kind != FUSION_CONTRACT))
    return false;
  Chain longer = *chain;
  longer.steps[longer.count] = index;
  longer.stages[longer.count++] = step->fusion;
  for (int i = 0; i < chain->count; i++)
    if (disturbs(planner, &longer, &step->fusion, &chain->stages[i])) return false;
  *chain = longer;
  return true;
}

Chain chain_gather(const Planner *planner, const FusedGraph *fused, int32_t first) {
  Chain chain = {{fused->steps[first].fusion}, {first}, 1};
  for (int32_t index = first + 1; index < fused->step_count && index <= first + STEPS_SEARCHED;
       index++) {
    const Step *step = &fused->steps[index];
    if (!consumes(&chain, &step->fusion)) {
      if (!may_go_before(planner, &chain, &step->fusion)) break;
    } else if (uses_final_results(&chain, &step->fusion) ||
               !try_to_add(planner, &chain, step, index) || chain.count == CHAIN_MOST_STAGES) {
      break;
    }
  }
  return chain;
}
