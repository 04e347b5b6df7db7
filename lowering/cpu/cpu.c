/* Picks the CPU schedule for each step, or for each chain of them. */
#include "lowering/cpu/cpu.h"

#include "lowering/buffers.h"
#include "lowering/cpu/chain/chain.h"
#include "lowering/cpu/contract/contract.h"
#include "lowering/cpu/sort.h"

static void schedule_step(Planner *planner, const Fusion *fusion) {
  switch (fusion->kind) {
  case FUSION_CONTRACT: cpu_schedule_contraction(planner, fusion); break;
  case FUSION_SORT: cpu_schedule_sort(planner, fusion); break;
  default: cpu_schedule_loops(planner, fusion);
  }
}

/* Returns the step after the chain. */
static int32_t schedule_chain(Planner *planner, const FusedGraph *fused, const Chain *chain,
                              const ChainLayout *layout) {
  for (int i = 1; i < chain->count; i++)
    for (int32_t between = chain->steps[i - 1] + 1; between < chain->steps[i]; between++)
      schedule_step(planner, &fused->steps[between].fusion);
  if (!chain_launch(planner, chain, layout))
    for (int i = 0; i < chain->count; i++)
      schedule_step(planner, &fused->steps[chain->steps[i]].fusion);
  return chain->steps[chain->count - 1] + 1;
}

/* Schedules step `first`, with the longest chain that pays, and returns the next step. */
static int32_t schedule_from(Planner *planner, const FusedGraph *fused, const int32_t *last_steps,
                             int32_t first) {
  const Fusion *fusion = &fused->steps[first].fusion;
  if (fusion->kind == FUSION_CONTRACT) {
    for (Chain run = chain_gather(planner, fused, first); run.count > 1; run.count--) {
      Chain chain = run;
      ChainLayout layout;
      if (chain_align(planner, &chain) && chain_lay_out(planner, &chain, last_steps, &layout))
        return schedule_chain(planner, fused, &chain, &layout);
    }
  }
  schedule_step(planner, fusion);
  return first + 1;
}

void cpu_schedule_steps(Planner *planner, const FusedGraph *fused) {
  const int32_t *last_steps = buffers_last_steps(planner, fused);
  for (int32_t step = 0; step < fused->step_count;)
    step = schedule_from(planner, fused, last_steps, step);
}
