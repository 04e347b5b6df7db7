/* Schedules the steps that lie between a chain's stages, before it or after it. */
#include "lowering/chain/chain.h"

void chain_schedule_before(Planner *planner, const FusedGraph *fused, const Chain *chain,
                           const ChainScheduler *scheduler) {
  for (int i = 1; i < chain->count; i++)
    for (int32_t between = chain->steps[i - 1] + 1; between < chain->steps[i]; between++)
      if (!chain_is_follower(chain, between)) scheduler->step(planner, &fused->steps[between]);
  for (int i = 0; i < chain->count; i++)
    if (fused->steps[chain->steps[i]].fill)
      scheduler->map(planner, fused->steps[chain->steps[i]].fill);
}

int32_t chain_schedule_after(Planner *planner, const FusedGraph *fused, const Chain *chain,
                             const ChainScheduler *scheduler, bool is_launched) {
  int32_t step = chain->steps[0];
  for (int i = 0; i < chain->count; i++, step++) {
    for (; step < chain->steps[i]; step++)
      if (chain_is_follower(chain, step)) scheduler->step(planner, &fused->steps[step]);
    if (!is_launched)
      scheduler->fusion(planner, &fused->steps[step].fusion);
    else if (chain->epilogues[i])
      scheduler->map(planner, chain->epilogues[i]);
  }
  return step;
}
