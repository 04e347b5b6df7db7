/* Picks the schedule for a contraction, and the launches that go before and after it. */
#include "lowering/cpu/contract/contract.h"

#include "lowering/cpu/contract/blocks.h"
#include "lowering/cpu/cpu.h"
#include "lowering/schedule/split.h"
#include "support/integers.h"

/* A stage's block is in cache already, and its code adds to a kernel that is slow to compile. */
static void trim_for_stage(TileVariant *variant) {
  variant->prefetches = false;
  variant->vectors = (int32_t)min_i64(variant->vectors, 2);
}

static void launch_whole(Planner *planner, const Fusion *fusion, bool for_threads) {
  Tiling tiling;
  if (!tiling_choose(planner->target, fusion, &tiling)) {
    cpu_schedule_loops(planner, fusion);
    return;
  }
  if (!for_threads) trim_for_stage(&tiling.variant);
  LaunchShape shape = blocks_shape(planner->target, fusion, &tiling, for_threads);
  planner_launch(planner, fusion, &shape);
}

void cpu_schedule_contraction_serially(Planner *planner, const Fusion *fusion) {
  launch_whole(planner, fusion, false);
}

void cpu_schedule_contraction(Planner *planner, const Fusion *fusion) {
  Tiling tiling;
  bool may_split = split_is_possible(fusion) && tiling_choose(planner->target, fusion, &tiling);
  int64_t parts = may_split ? blocks_depth_parts(&tiling) : 1;
  if (parts == 1) {
    launch_whole(planner, fusion, true);
    return;
  }
  /* Rounding down leaves next to nothing for the last chunk, which runs alone. */
  int axis = split_longest_axis(fusion);
  SplitRows split = split_rows(planner, fusion, axis, max_i64(fusion->extents[axis] / parts, 1));
  for (int i = 0; i < split.partial_count; i++)
    launch_whole(planner, &split.partials[i], true);
  cpu_schedule_loops(planner, &split.total);
}
