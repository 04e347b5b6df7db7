/* Picks the CPU schedule for each step, or for each chain of them. */
#include "lowering/cpu/cpu.h"

#include "lowering/buffers.h"
#include "lowering/cpu/chain/chain.h"
#include "lowering/cpu/contract/contract.h"
#include "lowering/cpu/packed/packed.h"
#include "lowering/cpu/prefix/prefix.h"
#include "lowering/cpu/sort.h"
#include "lowering/fourier/fourier.h"
#include "lowering/schedule/derivation.h"
#include "lowering/schedule/margin.h"

static void schedule_fusion(Planner *planner, const Fusion *fusion) {
  switch (fusion->kind) {
  case FUSION_CONTRACT: cpu_schedule_contraction(planner, fusion); break;
  case FUSION_SORT: cpu_schedule_sort(planner, fusion); break;
  case FUSION_DFT: fourier_schedule(planner, fusion, cpu_schedule_loops); break;
  default:
    if (!packed_schedule(planner, fusion)) cpu_schedule_loops(planner, fusion);
  }
}

static void schedule_step(Planner *planner, const Step *step) {
  const Fusion *fusion = &step->fusion;
  int32_t result = fusion->accesses[fusion->stores[0].access].buffer;
  Launch launch;
  if (planner->graph->nodes[result].is_constant && cpu_build_loops(planner, fusion, &launch)) {
    derivation_commit(planner, launch, result);
    return;
  }
  bool has_margin =
      step->fill && fusion->kind != FUSION_SCATTER && margin_suits(planner, step->updates[0].node);
  if (step->fill && !has_margin) cpu_schedule_loops(planner, step->fill);
  schedule_fusion(planner, fusion);
  if (has_margin) margin_add(planner, step->updates[0].node);
}

static const ChainScheduler scheduler = {schedule_step, schedule_fusion, cpu_schedule_loops};

/* Returns the step after the chain. */
static int32_t schedule_chain(Planner *planner, const FusedGraph *fused, const Chain *chain,
                              const ChainLayout *layout) {
  chain_schedule_before(planner, fused, chain, &scheduler);
  bool is_launched = chain_launch(planner, chain, *layout);
  return chain_schedule_after(planner, fused, chain, &scheduler, is_launched);
}

/* Returns the step after the attention. */
static int32_t schedule_prefix(Planner *planner, const FusedGraph *fused,
                               const PrefixAttention *attention) {
  const Chain *chain = &attention->chain;
  chain_schedule_before(planner, fused, chain, &scheduler);
  prefix_launch(planner, attention);
  return chain->steps[chain->count - 1] + 1;
}

/* Schedules step `first`, with the longest chain that pays, and returns the next step. */
static int32_t schedule_from(Planner *planner, const FusedGraph *fused, const int32_t *last_steps,
                             int32_t first) {
  const Step *step = &fused->steps[first];
  bool is_plain = fusion_decoded_side(&step->fusion) == NONE;
  PrefixAttention attention;
  if (is_plain && prefix_find(planner, fused, last_steps, first, &attention))
    return schedule_prefix(planner, fused, &attention);
  for (Chain run = chain_gather(planner, fused, first); run.count > 1; run.count--) {
    Chain chain = run;
    ChainLayout layout;
    if (chain_align(planner, &chain) && chain_lay_out(planner, &chain, last_steps, &layout))
      return schedule_chain(planner, fused, &chain, &layout);
  }
  schedule_step(planner, step);
  return first + 1;
}

void cpu_schedule_steps(Planner *planner, const FusedGraph *fused) {
  const int32_t *last_steps = buffers_last_steps(planner, fused);
  for (int32_t step = 0; step < fused->step_count;)
    step = schedule_from(planner, fused, last_steps, step);
}
