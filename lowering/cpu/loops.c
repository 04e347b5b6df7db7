/* Schedules a fusion as plain loops: cuts it into tasks, and long rows into two stages. */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/staging.h"
#include "lowering/cpu/vectorise.h"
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
  /* Beside a body of this cost, working out a mask is nothing, and a second copy is slow to build.
   */
  MASK_HIDING_COST = 48,
  /* Four vector additions or more are in flight on current cores. */
  UNROLL = 4,
  /* The streams that a sweep over columns reads at once, within the 8 ways of a cache set. */
  STREAMS_PER_SWEEP = 8,
  TALLEST_SWEEP = 128,
  LONG_RUN = 1024, /* a page of floats */
  /* Rows closer than this are one stream to a prefetcher. */
  FAR_BYTES = 512,
  /* The same limit as LONGEST_SUM, for a total that takes only a few terms in each sweep. */
  MOST_SWEEPS = 1 << 12,
  LOOKAHEAD_BYTES = 4096,
};

static int64_t choose_sweep_height(const Target *target, const Fusion *fusion,
                                   const NestVariant *variant) {
  int first_inner = __builtin_ctz(fusion->inner);
  bool has_far_rows = false;
  for (int i = 0; i < fusion->access_count; i++) {
    const Access *access = &fusion->accesses[i];
    has_far_rows |= access->strides[variant->vector_axis] != 0 &&
                    llabs(access->strides[first_inner]) * dtype_bytes(access->dtype) >= FAR_BYTES;
  }
  if (!has_far_rows) return TALLEST_SWEEP;
  bool is_wide = fusion->extents[variant->vector_axis] >= LONG_RUN / 2;
  if (!variant->exceeds_caches || !is_wide || !split_is_possible(fusion)) return STREAMS_PER_SWEEP;
  /* Memory is fastest when it is read in its own order, as long as the first-level cache holds the
   * totals, a row and the next. */
  bool has_room = target->cache_bytes[0] >= 3 * (int64_t)sizeof(float[NEST_WIDEST_COLUMNS]);
  return has_room ? 1 : STREAMS_PER_SWEEP / 2;
}

/* The bytes that an access covers in order, with no gap to speak of. */
static int64_t unbroken_bytes(const Fusion *fusion, const Access *access) {
  int64_t run = 1;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (access->strides[axis] < run || access->strides[axis] > run + run / 8) break;
    run = access->strides[axis] * fusion->extents[axis];
  }
  return run * dtype_bytes(access->dtype);
}

/* It wastes what it fetches past the end of a run, and gains nothing on data in the core's cache.
 */
static int64_t choose_lookahead(const Target *target, const Fusion *fusion, int vector_axis) {
  int64_t bytes = 0;
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++) {
    if (access->buffer == NONE || !nest_passes_over(fusion, access, vector_axis)) continue;
    if (unbroken_bytes(fusion, access) < 4 * LOOKAHEAD_BYTES) return 0;
    bytes += fusion_size(fusion, fusion_all_axes(fusion)) * dtype_bytes(access->dtype);
  }
  return bytes > target->cache_bytes[1] / 2 ? LOOKAHEAD_BYTES : 0;
}

/* Gives one dimension of the group id even blocks of about `positions`. */
static void cut(LaunchShape *shape, NestParameter block, int64_t extent, int64_t positions,
                int64_t multiple) {
  int64_t tasks = divide_up(extent, round_up(max_i64(positions, 1), multiple));
  shape->parameters[block] = round_up(divide_up(extent, tasks), multiple);
  shape->group_count[block] = divide_up(extent, shape->parameters[block]);
}

static int64_t widest_columns(const Fusion *fusion, const LaunchShape *shape, int64_t budget) {
  if (shape->parameters[NEST_INNER_CHUNK] == 1) return NEST_WIDEST_COLUMNS;
  if (shape->parameters[NEST_INNER_CHUNK] == TALLEST_SWEEP) return min_i64(budget, LONG_RUN);
  /* Each stream needs a long run. Rows that cannot be split have to give up some for tasks. */
  return clamp_i64(budget, split_is_possible(fusion) ? LONG_RUN : LONG_RUN / 8, LONG_RUN);
}

static void cut_into_tasks(const Target *target, const Fusion *fusion, const NestVariant *variant,
                           LaunchShape *shape) {
  int64_t budget = TASK_COST / fusion_cost(fusion) / fusion_size(fusion, fusion->inner);
  int64_t columns = fusion->extents[variant->vector_axis];
  int64_t rows = variant->row_axis == NONE ? 1 : fusion->extents[variant->row_axis];
  int64_t width = budget, height = budget / columns, row_multiple = 1;
  if (shape->schedule == &cpu_rows) {
    columns = 1;
    height = budget;
  } else if (shape->schedule == &cpu_interleave) {
    width = budget / rows;
    height = rows;
  } else if (shape->schedule == &cpu_transpose) {
    width = height = STAGING_SIDE;
    row_multiple = variant->lanes;
  } else if (shape->schedule == &cpu_columns) {
    shape->parameters[NEST_INNER_CHUNK] = choose_sweep_height(target, fusion, variant);
    width = variant->across_axis == NONE ? widest_columns(fusion, shape, budget) : STAGING_SIDE;
  }
  cut(shape, NEST_VECTOR_BLOCK, columns, width, LOOP_MAX_LANES);
  cut(shape, NEST_ROW_BLOCK, rows, height, row_multiple);
  cut(shape, NEST_REST_BLOCK, fusion_size(fusion, nest_rest_axes(fusion, variant)),
      budget / columns / rows, 1);
}

/* Fills in the rest of the variant, which the shape points to. */
static LaunchShape shape_nest(const Target *target, const Fusion *fusion, const Vectorisation *way,
                              NestVariant *variant) {
  uint32_t other_outer = fusion_outer_axes(fusion) & ~(1u << way->vector_axis);
  variant->vector_axis = way->vector_axis;
  variant->lanes = way->lanes;
  variant->exceeds_caches &= way->schedule == &cpu_columns; /* no other would differ */
  variant->across_axis = way->across_axis;
  variant->row_axis = axes_last(other_outer);
  variant->masks_every_vector =
      target->has_mask_registers && !variant->streams &&
      (way->schedule == &cpu_columns || fusion_cost(fusion) >= MASK_HIDING_COST);
  variant->unroll = way->schedule == &cpu_rows && fusion->kind != FUSION_SCAN ? UNROLL : 1;

  LaunchShape shape = {way->schedule, variant, sizeof *variant, 1u << way->vector_axis,
                       .parameter_count = NEST_PARAMETER_COUNT};
  if (way->across_axis != NONE) {
    if (!fusion->inner) variant->row_axis = way->across_axis;
    shape.literal_axes |= 1u << way->across_axis;
    shape.only_unit_literals = way->schedule != &cpu_interleave;
  }
  shape.parameters[NEST_LOOKAHEAD] = choose_lookahead(target, fusion, way->vector_axis);
  cut_into_tasks(target, fusion, variant, &shape);
  return shape;
}

static int32_t owner_of(const Planner *planner, const Access *access) {
  return access->buffer == NONE ? NONE : planner->buffers[access->buffer].owner;
}

/* A plain store first fetches its line. That is wasted unless the line was just loaded, or will
 * still be in a cache when it is next read. */
static NestVariant weigh_traffic(const Planner *planner, const Fusion *fusion) {
  int64_t bytes = 0;
  bool is_in_place = fusion->kind == FUSION_SCATTER, stores_positions = !fusion->inner;
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++) {
    const Access *first = fusion->accesses;
    while (owner_of(planner, first) != owner_of(planner, access))
      first++;
    is_in_place |= first->buffer != access->buffer;
    if (first == access && access->buffer != NONE)
      bytes += min_i64(fusion_size(fusion, access_axes(access)) * dtype_bytes(access->dtype),
                       planner->buffers[access->buffer].bytes);
  }
  for (int i = 0; i < fusion->store_count; i++)
    stores_positions |= !fusion_stores_per_row(fusion, &fusion->stores[i]);
  const int64_t *caches = planner->target->cache_bytes;
  int64_t room = max_i64(caches[1], caches[2]);
  /* A model's weights push each other out, though each would fit. */
  bool is_evicted = bytes >= caches[1] && planner->input_bytes >= 2 * room;
  return (NestVariant){.exceeds_caches = bytes >= room || (is_evicted && !stores_positions),
                       .streams = bytes >= room && stores_positions && !is_in_place};
}

/* Into how many parts to cut each row. */
static int64_t choose_parts(const Fusion *fusion, const LaunchShape *shape) {
  if (!split_is_possible(fusion)) return 1;
  int64_t row = fusion_size(fusion, fusion->inner);
  int64_t tasks = shape->group_count[1] * shape->group_count[2] * shape->group_count[0];
  int64_t worthwhile = fusion_size(fusion, fusion_all_axes(fusion)) /
                       divide_up(4 * TASK_COST, fusion_cost(fusion)) / tasks;
  int64_t for_threads = tasks < ENOUGH_TASKS ? min_i64(worthwhile, 4 * ENOUGH_TASKS / tasks) : 1;
  int64_t height = shape->parameters[NEST_INNER_CHUNK];
  int64_t longest = height && height < STREAMS_PER_SWEEP ? height * MOST_SWEEPS : LONGEST_SUM;
  return max_i64(divide_up(row, longest), for_threads);
}

static void launch_in_two_stages(Planner *planner, const Fusion *fusion, Vectorisation way,
                                 NestVariant variant, int axis, int64_t chunk) {
  SplitRows split = split_rows(planner, fusion, axis, chunk);
  way.vector_axis += way.vector_axis >= axis;
  for (int i = 0; i < split.partial_count; i++) {
    LaunchShape shape = shape_nest(planner->target, &split.partials[i], &way, &variant);
    planner_launch(planner, &split.partials[i], &shape);
  }
  cpu_schedule_loops(planner, &split.total);
}

/* An outer axis of one position stands in for the vector axis. */
static void launch_on_scalars(Planner *planner, const Fusion *fusion) {
  if (fusion->rank == LT_MAX_RANK)
    arena_fail(planner->arena, LT_ERROR_LIMIT, "a scatter has too many axes");
  Fusion scalar = fusion_compact(planner->arena, fusion);
  fusion_insert_axis(&scalar, 0, 1);
  Vectorisation way = {fusion->inner ? &cpu_columns : &cpu_elementwise, 0, 1, NONE};
  NestVariant variant = {0};
  LaunchShape shape = shape_nest(planner->target, &scalar, &way, &variant);
  planner_launch(planner, &scalar, &shape);
}

void cpu_schedule_loops(Planner *planner, const Fusion *fusion) {
  Vectorisation way = vectorise(planner->target, fusion);
  if (!way.schedule) {
    launch_on_scalars(planner, fusion);
    return;
  }
  NestVariant variant = weigh_traffic(planner, fusion);
  LaunchShape shape = shape_nest(planner->target, fusion, &way, &variant);
  int64_t parts = way.across_axis == NONE ? choose_parts(fusion, &shape) : 1;
  if (parts > 1) {
    int axis = split_longest_axis(fusion);
    int64_t multiple = axis == way.vector_axis ? UNROLL * way.lanes : STREAMS_PER_SWEEP;
    int64_t chunk = round_up(divide_up(fusion->extents[axis], parts), multiple);
    if (chunk < fusion->extents[axis]) {
      launch_in_two_stages(planner, fusion, way, variant, axis, chunk);
      return;
    }
  }
  planner_launch(planner, fusion, &shape);
}
