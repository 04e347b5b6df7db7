/* Picks the GPU schedule for each kind of fusion. */
#include "lowering/gpu/gpu.h"

#include "lowering/fourier/fourier.h"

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
