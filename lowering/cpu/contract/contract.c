/* Picks the schedule for a contraction, and the launches that go before and after it. */
#include "lowering/cpu/contract/contract.h"

#include "lowering/cpu/contract/blocks.h"
#include "lowering/cpu/cpu.h"
#include "lowering/schedule/split.h"
#include "support/integers.h"

static void launch_whole(Planner *planner, const Fusion *fusion, bool for_threads) {
  Tiling tiling;
  if (!tiling_choose(planner->target, fusion, &tiling)) {
    cpu_schedule_loops(planner, fusion);
    return;
  }
  LaunchShape shape = blocks_shape(planner->target, fusion, &tiling, for_threads);
  planner_launch(planner, fusion, &shape);
}

void cpu_schedule_contraction_serially(Planner *planner, const Fusion *fusion) {
  launch_whole(planner, fusion, false);
}

static int longest_inner_axis(const Fusion *fusion) {
  int longest = last_axis(fusion->inner);
  for (int axis = 0; axis < fusion->rank; axis++)
    if (axis_in(fusion->inner, axis) && fusion->extents[axis] >= fusion->extents[longest])
      longest = axis;
  return longest;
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
  int axis = longest_inner_axis(fusion);
  SplitRows split = split_rows(planner, fusion, axis, max_i64(fusion->extents[axis] / parts, 1));
  for (int i = 0; i < split.partial_count; i++)
    launch_whole(planner, &split.partials[i], true);
  cpu_schedule_loops(planner, &split.total);
}
