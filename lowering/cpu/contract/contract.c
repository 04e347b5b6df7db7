/* Picks the schedule for a contraction, and the launches that go before and after it. */
#include "lowering/cpu/contract/contract.h"

#include "lowering/cpu/contract/blocks.h"
#include "lowering/cpu/contract/crossed.h"
#include "lowering/cpu/contract/finish.h"
#include "lowering/cpu/contract/groups.h"
#include "lowering/cpu/contract/keep.h"
#include "lowering/cpu/contract/lines.h"
#include "lowering/cpu/contract/taps.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/winograd/winograd.h"
#include "lowering/schedule/split.h"

static void launch_tiles(Planner *planner, const Fusion *fusion, Tiling tiling) {
  tiling.variant.may_keep = tile_packs(&tiling.variant);
  tiling.variant.pairs_depths = lines_may_pair(planner->target, fusion, &tiling.variant);
  crossed_choose(planner->target, fusion, &tiling);
  finish_choose(planner->target, fusion, &tiling);
  LaunchShape shape = blocks_shape(planner->target, fusion, &tiling, true);
  if (tiling.variant.may_keep)
    keep_launch(planner, fusion, &tiling, &shape);
  else
    planner_launch(planner, fusion, &shape);
}

static void launch_whole(Planner *planner, const Fusion *fusion) {
  Tiling tiling;
  if (tiling_choose(planner->target, fusion, &tiling))
    launch_tiles(planner, fusion, tiling);
  else
    cpu_schedule_loops(planner, fusion);
}

/* A stage's block is in cache already, and its code adds to a kernel that is slow to compile. */
static void trim_for_stage(TileVariant *variant) {
  TileShape shape = variant->shape;
  int32_t vectors = (int32_t)min_i64(shape.vectors, 2);
  int32_t height = (int32_t)min_i64(shape.height * shape.vectors / vectors, TILE_MOST_HEIGHT);
  variant->shape = (TileShape){shape.lanes, height, vectors, .unroll = 1};
  variant->prefetches = false;
  variant->window_width = 0; /* a block's lines may be shorter than a strip */
}

bool cpu_schedule_contraction_serially(Planner *planner, const Fusion *fusion,
                                       uint64_t private_accesses, Launch *launch) {
  Tiling tiling;
  if (!tiling_choose_for_stage(planner->target, fusion, private_accesses, &tiling))
    return cpu_build_loops(planner, fusion, launch);
  trim_for_stage(&tiling.variant);
  LaunchShape shape = blocks_shape(planner->target, fusion, &tiling, false);
  *launch = planner_build(planner, fusion, &shape);
  return true;
}

static void schedule_plain(Planner *planner, const Fusion *fusion) {
  if (winograd_schedule(planner, fusion) || winograd_schedule_gradient(planner, fusion)) return;
  Fusion unrolled;
  if (taps_unroll(planner->arena, fusion, &unrolled)) {
    cpu_schedule_loops(planner, &unrolled);
    return;
  }
  Tiling tiling;
  Fusion joined;
  if (groups_join(planner, fusion, &joined, &tiling)) {
    launch_tiles(planner, &joined, tiling);
    return;
  }
  bool may_split = split_is_possible(fusion) && tiling_choose(planner->target, fusion, &tiling);
  int64_t parts = may_split ? blocks_depth_parts(&tiling) : 1;
  if (parts == 1) {
    launch_whole(planner, fusion);
    return;
  }
  /* Rounding down leaves next to nothing for the last chunk, which runs alone. */
  int axis = split_longest_axis(fusion);
  SplitRows split = split_rows(planner, fusion, axis, max_i64(fusion->extents[axis] / parts, 1));
  for (int i = 0; i < split.partial_count; i++)
    launch_whole(planner, &split.partials[i]);
  cpu_schedule_loops(planner, &split.total);
}

void cpu_schedule_contraction(Planner *planner, const Fusion *fusion) {
  Fusion plain = *fusion;
  if (fusion_decoded_side(fusion) == NONE || !decoding_schedule(planner, &plain))
    schedule_plain(planner, &plain);
}
