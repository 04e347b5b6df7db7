/* Picks the GPU schedule for each kind of fusion, or for a chain of them. */
#include "lowering/gpu/gpu.h"

#include "lowering/buffers.h"
#include "lowering/fourier/fourier.h"
#include "lowering/gpu/attention/attention.h"

static void schedule_dft(Planner *planner, Fusion *fusion) {
  fourier_schedule(planner, fusion, gpu_schedule);
}

void gpu_schedule(Planner *planner, const Fusion *fusion) {
  static void (*const schedules[])(Planner *, Fusion *) = {
      [FUSION_MAP] = gpu_schedule_map,           [FUSION_REDUCE] = gpu_schedule_reduce,
      [FUSION_CONTRACT] = gpu_schedule_contract, [FUSION_SCAN] = gpu_schedule_scan,
      [FUSION_SORT] = gpu_schedule_sort,         [FUSION_DFT] = schedule_dft,
      [FUSION_SCATTER] = gpu_schedule_scatter};
  Fusion copy = fusion_compact(planner->arena, fusion);
  schedules[fusion->kind](planner, &copy);
}

static void schedule_step(Planner *planner, const Step *step) {
  if (step->fill) gpu_schedule(planner, step->fill);
  gpu_schedule(planner, &step->fusion);
}

/* Schedules step `first`, with the longest chain that suits, and returns the next step. */
static int32_t schedule_from(Planner *planner, const FusedGraph *fused, const int32_t *last_steps,
                             int32_t first) {
  static const ChainScheduler scheduler = {schedule_step, gpu_schedule, gpu_schedule};
  Chain run = chain_gather(planner, fused, first);
  for (; run.count > 1; run.count--) {
    Chain chain = run;
    Attention attention;
    if (!chain_align(planner, &chain) || !attention_find(planner, &chain, last_steps, &attention))
      continue;
    chain_schedule_before(planner, fused, &chain, &scheduler);
    attention_launch(planner, &attention);
    return chain_schedule_after(planner, fused, &chain, &scheduler, true);
  }
  schedule_step(planner, &fused->steps[first]);
  return first + 1;
}

void gpu_schedule_steps(Planner *planner, const FusedGraph *fused) {
  const int32_t *last_steps = buffers_last_steps(planner, fused);
  for (int32_t step = 0; step < fused->step_count;)
    step = schedule_from(planner, fused, last_steps, step);
}
