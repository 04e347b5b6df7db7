/* Schedules a fusion as plain loops: picks the axis to run vectors along, and cuts it into tasks.
 */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/nest.h"
#include "lowering/schedule/split.h"
#include "support/integers.h"

#include <stdlib.h>

enum {
  /* Positions times their cost: a few microseconds, against a fraction of one to hand a task out.
   */
  TASK_COST = 1 << 18,
  /* Enough tasks to balance a large machine. It must not depend on the number of threads. */
  ENOUGH_TASKS = 16,
  /* A longer sum loses accuracy, so it is split even where there are tasks enough. */
  LONGEST_SUM = 1 << 17,
  /* Combining a vector's lanes is a chain of shuffles, each with a latency of several cycles. */
  LANE_COMBINING_COST = 24,
  /* A body this cheap is bound by the latency of its totals. A costlier one hides a mask. */
  CHEAP_BODY_COST = 16,
  /* Four vector additions or more are in flight on current cores. */
  UNROLL = 4,
  /* The streams that a sweep over columns reads at once, within the 8 ways of a cache set. */
  STREAMS_PER_SWEEP = 8,
  TALLEST_SWEEP = 128,
  PAGE_BYTES = 4096,
};

static int choose_lanes(const Target *target, const Fusion *fusion) {
  int64_t narrowest = sizeof(double);
  for (int i = 0; i < fusion->access_count; i++)
    if (access_axes(&fusion->accesses[i]))
      narrowest = min_i64(narrowest, dtype_bytes(fusion->accesses[i].dtype));
  return (int)min_i64(target->vector_bytes / max_i64(narrowest, sizeof(float)), LOOP_MAX_LANES);
}

static int count_totals(const Fusion *fusion) {
  int totals = 0;
  for (int i = 0; i < fusion->expr_count; i++)
    totals += fusion->exprs[i].prim >= PRIM_REDUCE;
  return totals;
}

/* Gathers and scatters take a cycle or more for each lane, and a cache line for each too. */
static int64_t memory_cost(const Fusion *fusion, int axis, int64_t lanes) {
  int64_t cost = 0;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (!expr_loads(expr)) continue;
    int64_t stride = fusion->accesses[expr->access].strides[axis];
    if (stride < LOWEST_LITERAL_STRIDE || stride > HIGHEST_LITERAL_STRIDE)
      cost += 4 * lanes;
    else if (stride == 0 && expr->prim == PRIM_GATHER)
      cost += 2 * lanes;
    else if (stride != 0 && stride != 1)
      cost += 4;
  }
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    const Access *access = &fusion->accesses[store->access];
    bool is_rare = fusion->inner && fusion_stores_per_row(fusion, store);
    if (access->strides[axis] != 1 && !is_rare) cost += 8 * lanes;
  }
  return cost;
}

static double position_cost(const Fusion *fusion, int axis, int lanes) {
  int64_t extent = fusion->extents[axis], vectors = divide_up(extent, lanes);
  int64_t vector_cost = fusion_cost(fusion) + memory_cost(fusion, axis, min_i64(lanes, extent));
  double cost = (double)vectors * (double)vector_cost / (double)extent;
  if (!axis_in(fusion->inner, axis)) return cost;
  if (fusion->kind == FUSION_SCAN) return cost + (double)LANE_COMBINING_COST / lanes;
  return cost + (double)(count_totals(fusion) * LANE_COMBINING_COST) /
                    (double)fusion_size(fusion, fusion->inner);
}

static int choose_vector_axis(const Fusion *fusion, int lanes) {
  /* The positions of one row of a scatter must go one by one. */
  uint32_t allowed =
      fusion->kind == FUSION_SCATTER ? fusion_outer_axes(fusion) : fusion_all_axes(fusion);
  int best = NONE;
  double lowest = 0;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(allowed, axis)) continue;
    /* A near tie goes to the later axis, so that like shapes share a kernel. */
    double cost = position_cost(fusion, axis, lanes);
    if (best != NONE && cost > 0.75 * lowest) continue;
    best = axis;
    lowest = cost;
  }
  return best;
}

static int find_transposed_axis(const Fusion *fusion, const NestVariant *variant) {
  if (fusion->kind != FUSION_MAP || variant->lanes == 1) return NONE;
  for (int axis = 0; axis < fusion->rank; axis++) {
    if (axis == variant->vector_axis || 4 * fusion->extents[axis] < variant->lanes) continue;
    for (int i = 0; i < fusion->expr_count; i++)
      if (nest_load_is_transposed(fusion, &fusion->exprs[i], variant->vector_axis, axis))
        return axis;
  }
  return NONE;
}

static int64_t choose_sweep_height(const Fusion *fusion, int vector_axis) {
  int streams = 0, first_inner = __builtin_ctz(fusion->inner);
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++)
    streams += access->strides[vector_axis] != 0 &&
               llabs(access->strides[first_inner]) * dtype_bytes(access->dtype) >= PAGE_BYTES / 8;
  return streams ? STREAMS_PER_SWEEP : TALLEST_SWEEP;
}

/* Gives one dimension of the group id even blocks of about `positions`, and returns what is left
 * of that budget for the next. */
static int64_t cut(LaunchShape *shape, NestParameter block, int64_t extent, int64_t positions,
                   int64_t multiple) {
  int64_t tasks = divide_up(extent, round_up(max_i64(positions, 1), multiple));
  shape->parameters[block] = round_up(divide_up(extent, tasks), multiple);
  shape->group_count[block] = divide_up(extent, shape->parameters[block]);
  return positions / extent;
}

static void cut_into_tasks(const Fusion *fusion, const NestVariant *variant, LaunchShape *shape) {
  int64_t budget = TASK_COST / fusion_cost(fusion) / fusion_size(fusion, fusion->inner);
  int64_t columns = fusion->extents[variant->vector_axis];
  int64_t rows = variant->row_axis == NONE ? 1 : fusion->extents[variant->row_axis];
  if (shape->schedule == &cpu_transpose) {
    cut(shape, NEST_VECTOR_BLOCK, columns, NEST_TRANSPOSED_COLUMNS, variant->lanes);
    cut(shape, NEST_ROW_BLOCK, rows, NEST_TRANSPOSED_ROWS, variant->lanes);
    budget /= columns * rows;
  } else if (shape->schedule == &cpu_columns) {
    shape->parameters[NEST_INNER_CHUNK] = choose_sweep_height(fusion, variant->vector_axis);
    bool streams = shape->parameters[NEST_INNER_CHUNK] == STREAMS_PER_SWEEP;
    int64_t narrowest = split_is_possible(fusion) ? NEST_WIDEST_COLUMNS : NEST_WIDEST_COLUMNS / 8;
    cut(shape, NEST_VECTOR_BLOCK, columns,
        clamp_i64(budget, streams ? narrowest : 1, NEST_WIDEST_COLUMNS), LOOP_MAX_LANES);
    budget /= columns;
  } else if (shape->schedule == &cpu_elementwise) {
    budget = cut(shape, NEST_VECTOR_BLOCK, columns, budget, 4 * LOOP_MAX_LANES);
  }
  if (shape->schedule != &cpu_transpose) budget = cut(shape, NEST_ROW_BLOCK, rows, budget, 1);
  cut(shape, NEST_REST_BLOCK, fusion_size(fusion, nest_rest_axes(fusion, variant)), budget, 1);
}

static LaunchShape shape_nest(const Target *target, const Fusion *fusion, NestVariant *variant) {
  LaunchShape shape = {&cpu_elementwise, variant, sizeof *variant, 1u << variant->vector_axis,
                       .parameter_count = NEST_PARAMETER_COUNT};
  uint32_t other_outer = fusion_outer_axes(fusion) & ~(1u << variant->vector_axis);
  bool is_cheap = fusion_cost(fusion) <= CHEAP_BODY_COST;
  int transposed = find_transposed_axis(fusion, variant);
  variant->row_axis = other_outer ? 31 - __builtin_clz(other_outer) : NONE;
  variant->masks_every_vector =
      target->has_mask_registers && fusion_cost(fusion) > 8 * CHEAP_BODY_COST;
  variant->unroll = 1;
  if (axis_in(fusion->inner, variant->vector_axis)) {
    shape.schedule = &cpu_rows;
    if (fusion->kind != FUSION_SCAN && (is_cheap || fusion_revisits_rows(fusion)))
      variant->unroll = is_cheap ? UNROLL : UNROLL / 2;
  } else if (fusion->inner) {
    shape.schedule = &cpu_columns;
  } else if (transposed != NONE) {
    shape.schedule = &cpu_transpose;
    shape.literal_axes |= 1u << transposed;
    variant->row_axis = transposed;
  }
  cut_into_tasks(fusion, variant, &shape);
  return shape;
}

/* A plain store first fetches its line. That is wasted unless the line was just loaded, or will
 * still be in a cache when it is next read. */
static bool should_stream(const Planner *planner, const Fusion *fusion) {
  int64_t traffic = 0;
  for (int i = 0; i < fusion->access_count; i++) {
    const Access *access = &fusion->accesses[i];
    if (access->buffer == NONE) continue;
    bool is_new = true;
    for (int j = 0; j < i; j++) {
      int32_t other = fusion->accesses[j].buffer;
      if (other == NONE || planner->buffers[other].owner != planner->buffers[access->buffer].owner)
        continue;
      if (other != access->buffer) return false;
      is_new = false;
    }
    if (is_new) traffic += fusion_size(fusion, access_axes(access)) * dtype_bytes(access->dtype);
  }
  bool stores_positions = !fusion->inner;
  for (int i = 0; i < fusion->store_count; i++)
    stores_positions |= !fusion_stores_per_row(fusion, &fusion->stores[i]);
  return stores_positions && fusion->kind != FUSION_SCATTER &&
         traffic >= max_i64(planner->target->cache_bytes[2], planner->target->cache_bytes[1]);
}

static int longest_inner_axis(const Fusion *fusion) {
  int longest = __builtin_ctz(fusion->inner);
  for (int axis = longest; axis < fusion->rank; axis++)
    if (axis_in(fusion->inner, axis) && fusion->extents[axis] > fusion->extents[longest])
      longest = axis;
  return longest;
}

/* Into how many parts to cut each row. */
static int64_t choose_parts(const Fusion *fusion, const LaunchShape *shape) {
  if (!split_is_possible(fusion)) return 1;
  int64_t row = fusion_size(fusion, fusion->inner);
  int64_t tasks = shape->group_count[1] * shape->group_count[2] * max_i64(shape->group_count[0], 1);
  int64_t worthwhile = fusion_size(fusion, fusion_all_axes(fusion)) /
                       divide_up(4 * TASK_COST, fusion_cost(fusion)) / tasks;
  int64_t for_threads = tasks < ENOUGH_TASKS ? min_i64(worthwhile, 4 * ENOUGH_TASKS / tasks) : 1;
  return max_i64(divide_up(row, LONGEST_SUM), for_threads);
}

static void launch_in_two_stages(Planner *planner, const Fusion *fusion, NestVariant variant,
                                 int axis, int64_t chunk) {
  SplitRows split = split_rows(planner, fusion, axis, chunk);
  variant.vector_axis += variant.vector_axis >= axis;
  for (int i = 0; i < split.partial_count; i++) {
    LaunchShape shape = shape_nest(planner->target, &split.partials[i], &variant);
    planner_launch(planner, &split.partials[i], &shape);
  }
  cpu_schedule_loops(planner, &split.total);
}

void cpu_schedule_loops(Planner *planner, const Fusion *fusion) {
  NestVariant variant = {.lanes = choose_lanes(planner->target, fusion)};
  variant.vector_axis = choose_vector_axis(fusion, variant.lanes);
  Fusion scalar;
  if (variant.vector_axis == NONE) {
    scalar = fusion_compact(planner->arena, fusion);
    if (scalar.rank == LT_MAX_RANK)
      arena_fail(planner->arena, LT_ERROR_LIMIT, "a scatter has too many axes");
    fusion_insert_axis(&scalar, 0, 1);
    fusion = &scalar;
    variant = (NestVariant){.vector_axis = 0, .lanes = 1};
  }

  variant.streams = should_stream(planner, fusion);
  LaunchShape shape = shape_nest(planner->target, fusion, &variant);
  int64_t parts = choose_parts(fusion, &shape);
  if (parts > 1) {
    int axis = longest_inner_axis(fusion);
    int64_t multiple = axis == variant.vector_axis ? UNROLL * variant.lanes : STREAMS_PER_SWEEP;
    int64_t chunk = round_up(divide_up(fusion->extents[axis], parts), multiple);
    if (chunk < fusion->extents[axis]) {
      launch_in_two_stages(planner, fusion, variant, axis, chunk);
      return;
    }
  }
  planner_launch(planner, fusion, &shape);
}
