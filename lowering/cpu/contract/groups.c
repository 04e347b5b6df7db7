/* Joins the groups and their outputs into one axis of columns. */
#include "lowering/cpu/contract/groups.h"

#include "lowering/cpu/cpu.h"
#include "lowering/schedule/derivation.h"

/* The layouts pass leaves the axes as: pixels..., groups, outputs; taps..., channels. */
static bool matches(const Target *target, const Fusion *fusion) {
  int output = axes_last(fusion_outer_axes(fusion)), group = output - 1;
  int channel = fusion->rank - 1;
  int input = factor_of(fusion, 0).access, weight = factor_of(fusion, 1).access;
  if (input == NONE || weight == NONE || group < 1 || channel < output + 2 ||
      fusion->inner != fusion_all_axes(fusion) >> (output + 1) << (output + 1) ||
      fusion->exprs[contraction_of(fusion)].dtype != LT_FLOAT32)
    return false;
  const int64_t *strides = fusion->accesses[input].strides, width = fusion->extents[output];
  if (target->vector_bytes / (int64_t)sizeof(float) % width != 0 ||
      fusion->extents[channel] != width || strides[channel] != 1 || strides[output] != 0 ||
      strides[group] != width ||
      (access_axes(&fusion->accesses[weight]) & fusion_outer_axes(fusion)) != 3u << group)
    return false;
  for (int i = 0; i < fusion->access_count; i++)
    if (i != input && i != weight && !access_is_even(fusion, &fusion->accesses[i], 3u << group))
      return false;
  return true;
}

static Access copy_weight(Planner *planner, const Fusion *fusion, const Access *weight) {
  uint32_t axes = access_axes(weight);
  int32_t buffer =
      planner_temporary(planner, fusion_size(fusion, axes) * dtype_bytes(weight->dtype));
  Access dense = fusion_dense_access(fusion, axes, buffer, weight->dtype);
  Fusion copy = {FUSION_MAP, fusion->rank};
  for (int axis = 0; axis < fusion->rank; axis++)
    copy.extents[axis] = axis_in(axes, axis) ? fusion->extents[axis] : 1;
  fusion_add_store(planner->arena, &copy, &dense, fusion_add_load(planner->arena, &copy, weight));
  fusion_coalesce(&copy);
  Launch launch;
  if (cpu_build_loops(planner, &copy, &launch))
    derivation_commit(planner, launch, buffer);
  else
    cpu_schedule_loops(planner, &copy);
  return dense;
}

/* The last taps go back to the end, for a strip to slide along. */
static Fusion join_axes(Arena *arena, Fusion fusion, const Access *weight) {
  int output = axes_last(fusion_outer_axes(&fusion));
  fusion.accesses = arena_copy(arena, fusion.accesses, fusion.access_count, sizeof(Access));
  fusion.accesses[factor_of(&fusion, 0).access].strides[output] = 1;
  fusion.accesses[factor_of(&fusion, 1).access] = *weight;
  fusion.extents[output] *= fusion.extents[output - 1];
  fusion_remove_axis(&fusion, output - 1);
  fusion_swap_axes(&fusion, fusion.rank - 2, fusion.rank - 1);
  return fusion;
}

bool groups_join(Planner *planner, const Fusion *fusion, Fusion *joined, Tiling *tiling) {
  if (!matches(planner->target, fusion)) return false;
  int output = axes_last(fusion_outer_axes(fusion));
  Access weight = *factor_access(fusion, 1);
  *joined = join_axes(planner->arena, *fusion, &weight);
  if (!tiling_choose(planner->target, joined, tiling)) return false;
  /* As for the gradient of the input, whose outputs are the weight's channels. */
  if (!access_is_even(fusion, &weight, access_axes(&weight) & fusion_outer_axes(fusion))) {
    weight = copy_weight(planner, fusion, &weight);
    *joined = join_axes(planner->arena, *fusion, &weight);
    tiling_choose(planner->target, joined, tiling);
  }
  tiling->variant.group_width = (int32_t)fusion->extents[output];
  return true;
}

Value groups_readable(const TileTask *task, Value column) {
  LoopBuilder *b = task->body->b;
  int unread = (int)max_i64(task->variant->group_width - 1, 0);
  return loop_sub(b, loop_sub(b, task->column_count, column), loop_int(unread));
}

Value groups_load(const TileTask *task, Value pointer, Value offset, Value count) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes, width = task->variant->group_width;
  bool is_one_group = width == lanes;
  Value stored = is_one_group ? loop_load(b, pointer, offset, 1)
                              : loop_load_first(b, pointer, offset, lanes, count);
  Value x = factor_decode(task->body, &task->row_factor, stored);
  if (!width || is_one_group) return loop_splat(b, x, lanes);
  int firsts[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++)
    firsts[lane] = lane - lane % width;
  return loop_shuffle(b, x, x, firsts, lanes);
}
