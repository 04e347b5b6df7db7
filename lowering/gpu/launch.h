/* What the GPU schedules share while a plan is made.
 *
 * A kernel's work is a count of tasks, each for one work-group. Launches have one dimension, and a
 * group takes several tasks if there are more than the device can start. Emitters walk a set of
 * axes in row-major order, so a schedule first moves last the axis that memory is dense along. */
#pragma once

#include "lowering/schedule/planner.h"

enum {
  /* Every GPU runs groups of this size at full occupancy. */
  GPU_GROUP_SIZE = 256,
  /* Neighbouring items read this many elements as one transaction of 128 bytes. */
  GPU_COALESCED_ITEMS = 32,
};

/* A power of two: GPU_GROUP_SIZE, unless the device takes less. */
int gpu_group_size(const Target *target);

/* How many items can exchange values, whichever size of sub-group a compiler picks: a power of
 * two, which may be 1. */
int gpu_subgroup_size(const Target *target);

/* How many tasks keep every compute unit busy while some of them wait for memory. */
int64_t gpu_enough_tasks(const Target *target);

/* Whether a kernel can count up to `count`, and a little past it, in 32 bits. */
bool gpu_is_small(int64_t count);

/* How many positions an item should load before it waits for the first. */
int gpu_unroll(const Fusion *fusion);

/* The least n for which 2^n >= count. */
int gpu_log2_up(int64_t count);

/* The axes along which an expression changes, given that no reduction lies beneath it. */
uint32_t gpu_expr_axes(Arena *arena, const Fusion *fusion, int expr);

/* Of `axes`, the one along which the most bytes are dense; NONE only if there are no axes. */
int gpu_densest_axis(const Fusion *fusion, uint32_t axes);

/* The other axes keep their order. NONE changes nothing. */
void gpu_move_axis_last(Fusion *fusion, int axis);

/* The bit of the last of `axes`, or 0. */
uint32_t gpu_last_axis(uint32_t axes);

/* Adds a new temporary as an access that does not move, and returns the access. */
int16_t gpu_add_scratch(Planner *planner, Fusion *fusion, lt_dtype dtype, int64_t count);

/* Fills in the groups of `shape`, and their size unless it has one, and launches it. */
void gpu_launch(Planner *planner, const Fusion *fusion, LaunchShape shape, int64_t tasks);

/* Reduces in two stages, with each row cut into about `parts`, and `schedule` for the first.
 * Returns false, and does nothing, if the rows cannot be cut. */
bool gpu_launch_split(Planner *planner, const Fusion *fusion, int64_t parts,
                      void (*schedule)(Planner *, Fusion *));
