/* Sizes, axis orders and launches for the GPU schedules. */
#include "lowering/gpu/launch.h"

#include "lowering/gpu/gpu.h"
#include "lowering/schedule/split.h"
#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

enum {
  TASKS_PER_COMPUTE_UNIT = 8,
  /* Far more than any device runs at once, and few enough that an item's number fits in 32 bits. */
  MOST_GROUPS = 1 << 20,
  MOST_SPIRV_ARGUMENTS = 255,
  SMALL_COUNT = 1 << 29,
  /* Memory's latency takes about four loads in flight from each item to cover. A costlier body
   * covers it with arithmetic. */
  UNROLL = 4,
  COSTLIEST_UNROLLED_BODY = 64,
};

int gpu_group_size(const Target *target) {
  int size = GPU_GROUP_SIZE;
  while (size > 1 && size > target->max_group_size)
    size /= 2;
  return size;
}

int gpu_subgroup_size(const Target *target) {
  int64_t size = target->subgroup_size;
  return size > 1 && gpu_group_size(target) % size == 0 ? (int)size : 1;
}

int64_t gpu_enough_tasks(const Target *target) {
  return TASKS_PER_COMPUTE_UNIT * max_i64(target->compute_units, 1);
}

bool gpu_is_small(int64_t count) {
  return count < SMALL_COUNT;
}

int gpu_unroll(const Fusion *fusion) {
  return fusion_cost(fusion) <= COSTLIEST_UNROLLED_BODY ? UNROLL : 1;
}

int gpu_log2_up(int64_t count) {
  return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
}

uint32_t gpu_expr_axes(Arena *arena, const Fusion *fusion, int expr) {
  uint32_t *axes = arena_allocate(arena, expr + 1, sizeof *axes);
  for (int index = 0; index <= expr; index++) {
    const Expr *each = &fusion->exprs[index];
    if (each->access != NONE) axes[index] = access_axes(&fusion->accesses[each->access]);
    for (int i = 0; i < each->operand_count; i++)
      axes[index] |= axes[each->operands[i]];
  }
  return axes[expr];
}

/* An access counts by its size, and for less the longer its stride is. */
static double density(const Fusion *fusion, int axis) {
  double sum = 0;
  for (int i = 0; i < fusion->access_count; i++) {
    const Access *access = &fusion->accesses[i];
    if (access->buffer == NONE || !access->strides[axis]) continue;
    double bytes =
        (double)fusion_size(fusion, access_axes(access)) * (double)dtype_bytes(access->dtype);
    sum += bytes / (double)llabs(access->strides[axis]);
  }
  return sum;
}

int gpu_densest_axis(const Fusion *fusion, uint32_t axes) {
  int best = NONE;
  for (int axis = 0; axis < fusion->rank; axis++)
    if (axis_in(axes, axis) && (best == NONE || density(fusion, axis) >= density(fusion, best)))
      best = axis;
  return best;
}

static void move_entry_last(int64_t *entries, int at, int count) {
  int64_t moved = entries[at];
  memmove(entries + at, entries + at + 1, (count - 1 - at) * sizeof *entries);
  entries[count - 1] = moved;
}

void gpu_move_axis_last(Fusion *fusion, int axis) {
  if (axis == NONE) return;
  uint32_t before = (1U << axis) - 1, is_inner = axis_in(fusion->inner, axis);
  fusion->inner =
      (fusion->inner & before) | (fusion->inner >> 1 & ~before) | is_inner << (fusion->rank - 1);
  move_entry_last(fusion->extents, axis, fusion->rank);
  for (int i = 0; i < fusion->access_count; i++)
    move_entry_last(fusion->accesses[i].strides, axis, fusion->rank);
}

uint32_t gpu_last_axis(uint32_t axes) {
  return axes ? 1U << axes_last(axes) : 0;
}

int16_t gpu_add_scratch(Planner *planner, Fusion *fusion, lt_dtype dtype, int64_t count) {
  int64_t bytes;
  if (__builtin_mul_overflow(count, dtype_bytes(dtype), &bytes))
    arena_fail(planner->arena, LT_ERROR_LIMIT, "a kernel needs more scratch than can be addressed");
  Access access = {planner_temporary(planner, bytes), dtype};
  return fusion_add_access(planner->arena, fusion, &access);
}

void gpu_launch(Planner *planner, const Fusion *fusion, LaunchShape shape, int64_t tasks) {
  const Target *target = planner->target;
  if (!shape.group_size[0]) shape.group_size[0] = gpu_group_size(target);
  shape.group_count[0] = min_i64(tasks, min_i64(target->max_group_count[0], MOST_GROUPS));
  planner_launch(planner, fusion, &shape);
  const Launch *launch = &planner->plan->launches[planner->plan->launch_count - 1];
  if (launch->argument_count > min_i64(target->max_argument_bytes / 8, MOST_SPIRV_ARGUMENTS))
    arena_fail(planner->arena, LT_ERROR_LIMIT,
               "a fused kernel has %d arguments, which is more than the device takes",
               launch->argument_count);
}

bool gpu_launch_split(Planner *planner, const Fusion *fusion, int64_t parts,
                      void (*schedule)(Planner *, Fusion *)) {
  if (parts <= 1 || !fusion->inner || !split_is_possible(fusion)) return false;
  int axis = split_longest_axis(fusion);
  int64_t chunk = divide_up(fusion->extents[axis], parts);
  chunk = chunk > GPU_COALESCED_ITEMS ? round_up(chunk, GPU_COALESCED_ITEMS) : max_i64(chunk, 2);
  if (chunk >= fusion->extents[axis]) return false;
  SplitRows split = split_rows(planner, fusion, axis, chunk);
  for (int i = 0; i < split.partial_count; i++)
    schedule(planner, &split.partials[i]);
  gpu_schedule(planner, &split.total);
  return true;
}
