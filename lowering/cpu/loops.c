/* Schedules a fusion as plain loops: cuts it into tasks, and long rows into two stages. */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/streams.h"
#include "lowering/cpu/traffic.h"
#include "lowering/cpu/turning.h"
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
  /* The same limit for each lane of a sum along a row, which narrow vectors reach sooner. */
  LONGEST_LANE_SUM = LONGEST_SUM / LOOP_MAX_LANES,
  /* Four vector additions or more are in flight on current cores. */
  UNROLL = 4,
  /* The streams that a sweep over columns reads at once, within the 8 ways of a cache set. */
  STREAMS_PER_SWEEP = 8,
  TALLEST_SWEEP = 128,
  SHORTEST_CHUNK = 6,
  /* Rows closer than this are one stream to a prefetcher. */
  FAR_BYTES = 512,
  /* The same limit as LONGEST_SUM, for a total that takes only a few terms in each sweep. */
  MOST_SWEEPS = 1 << 12,
  /* Arithmetic sets the pace of a costlier body, however its rows are read. */
  CHEAP_BODY_COST = 16,
};

static bool sweeps_memory(const Fusion *fusion, const NestVariant *variant) {
  return variant->exceeds_caches && split_is_possible(fusion) &&
         fusion->extents[variant->vector_axis] >= NEST_LONG_RUN / 2;
}

/* A sweep over short rows has few lines in flight, so even the last cache is too slow for it. */
static bool waits_for_last_cache(const Target *target, const Fusion *fusion,
                                 const Vectorisation *way) {
  return way->schedule == &cpu_columns && way->across_axis == NONE &&
         streams_of(target).prefetches_far &&
         fusion->extents[way->vector_axis] <= NEST_LONG_RUN / 4 &&
         fusion_size(fusion, fusion_all_axes(fusion)) * (int64_t)sizeof(float) >
             target->cache_bytes[1];
}

/* A sweep takes a small window whole. Of a large one, such as all the pixels of a batch, it takes
 * only neighbours. */
static int choose_chunk_axis(const Fusion *fusion) {
  bool is_window = fusion_size(fusion, fusion->inner) <= TALLEST_SWEEP;
  int last = axes_last(fusion->inner);
  return is_window || fusion->extents[last] < SHORTEST_CHUNK ? __builtin_ctz(fusion->inner) : last;
}

static bool has_far_rows(const Fusion *fusion, const NestVariant *variant) {
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++)
    if (access->strides[variant->vector_axis] != 0 &&
        llabs(access->strides[variant->chunk_axis]) * dtype_bytes(access->dtype) >= FAR_BYTES)
      return true;
  return false;
}

static int64_t choose_sweep_height(const Target *target, const Fusion *fusion,
                                   const NestVariant *variant) {
  if (!has_far_rows(fusion, variant)) return TALLEST_SWEEP;
  return sweeps_memory(fusion, variant) ? streams_of(target).sweep_height : STREAMS_PER_SWEEP;
}

static bool suits_bands(const Target *target, const Fusion *fusion, const Vectorisation *way) {
  enum { FEWEST_TRIPS = 4 };
  return way->schedule == &cpu_rows && streams_of(target).band_height > 1 &&
         fusion->inner == 1u << way->vector_axis && fusion_outer_axes(fusion) &&
         fusion->extents[way->vector_axis] >= (int64_t)FEWEST_TRIPS * UNROLL * way->lanes &&
         split_is_possible(fusion) && !fusion_stores_positions(fusion) &&
         fusion_cost(fusion) <= CHEAP_BODY_COST;
}

/* A sweep leaves each row after one vector. If that is a part of a cache line, a streamed store
 * goes to memory in pieces, which takes three times as long. And a cheap body waits for its one
 * total, so it gains from a second. */
static int lanes_of_whole_lines(const Target *target, int lanes) {
  return (int)clamp_i64(lanes * LINE_BYTES / target->vector_bytes, lanes, LOOP_MAX_LANES);
}

/* Gives one dimension of the group id even blocks of about `positions`. */
static void cut(LaunchShape *shape, NestParameter block, int64_t extent, int64_t positions,
                int64_t multiple) {
  int64_t tasks = divide_up(extent, round_up(max_i64(positions, 1), multiple));
  shape->parameters[block] = round_up(divide_up(extent, tasks), multiple);
  shape->group_count[block] = divide_up(extent, shape->parameters[block]);
}

static int64_t widest_columns(const Target *target, const Fusion *fusion, const LaunchShape *shape,
                              int64_t budget) {
  /* Each column of such a scatter writes to a plane of its own, and those evict each other. */
  int axis = ((const NestVariant *)shape->variant)->vector_axis;
  if (fusion->kind == FUSION_SCATTER &&
      fusion->accesses[fusion->stores[0].access].strides[axis] >= NEST_LONG_RUN)
    return LOOP_MAX_LANES;
  if (shape->parameters[NEST_INNER_CHUNK] == TALLEST_SWEEP)
    return split_is_possible(fusion) ? NEST_LONG_RUN : min_i64(budget, NEST_LONG_RUN);
  if (sweeps_memory(fusion, shape->variant)) return streams_of(target).sweep_width;
  /* Each stream needs a long run. Rows that cannot be split have to give up some for tasks. */
  return split_is_possible(fusion) ? NEST_LONG_RUN
                                   : clamp_i64(budget, NEST_LONG_RUN / 8, NEST_LONG_RUN);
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
    if (variant->exceeds_caches) row_multiple = streams_of(target).band_height;
  } else if (shape->schedule == &cpu_interleave) {
    width = budget / rows;
    height = rows;
  } else if (shape->schedule == &cpu_transpose) {
    width = height = TURNING_SIDE;
    row_multiple = variant->lanes;
  } else if (shape->schedule == &cpu_columns) {
    shape->parameters[NEST_INNER_CHUNK] = choose_sweep_height(target, fusion, variant);
    width =
        variant->across_axis == NONE ? widest_columns(target, fusion, shape, budget) : TURNING_SIDE;
  }
  int64_t trip = shape->schedule == &cpu_elementwise ? variant->unroll * variant->lanes : 1;
  cut(shape, NEST_VECTOR_BLOCK, columns, width, max_i64(trip, LOOP_MAX_LANES));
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
  if (way->across_axis == NONE && fusion->kind != FUSION_SCAN && fusion->kind != FUSION_SCATTER)
    variant->lanes = nest_interleaved_lanes(fusion, way->lanes);
  variant->exceeds_caches &= way->schedule == &cpu_columns || suits_bands(target, fusion, way);
  variant->exceeds_caches |= waits_for_last_cache(target, fusion, way);
  if (way->schedule == &cpu_columns && way->across_axis == NONE && way->lanes > 1 &&
      (variant->exceeds_caches || fusion_cost(fusion) <= CHEAP_BODY_COST))
    variant->lanes = lanes_of_whole_lines(target, way->lanes);
  variant->across_axis = way->across_axis;
  variant->joins_rows = variant->joins_rows && way->schedule == &cpu_transpose &&
                        turning_joins_rows(fusion, way->vector_axis, way->across_axis);
  variant->row_axis = axes_last(other_outer);
  variant->chunk_axis = way->schedule == &cpu_columns ? choose_chunk_axis(fusion) : NONE;
  /* Streaming a line to each of several far rows in turn takes up to five times as long. */
  variant->streams &= way->schedule != &cpu_columns || !has_far_rows(fusion, variant);
  variant->masks_every_vector =
      !variant->streams &&
      (way->schedule == &cpu_columns ? target->has_mask_registers != 0
                                     : nest_masks_every_vector(target, fusion));
  variant->unroll = way->schedule == &cpu_rows && fusion->kind != FUSION_SCAN ? UNROLL : 1;
  if (variant->unroll > 1) variant->unroll = UNROLL * way->lanes / variant->lanes;
  if (way->schedule == &cpu_elementwise) variant->unroll = vectorise_widening(fusion, way);

  LaunchShape shape = {way->schedule, variant, sizeof *variant, 1u << way->vector_axis,
                       .parameter_count = NEST_PARAMETER_COUNT};
  if (way->across_axis != NONE) {
    if (!fusion->inner) variant->row_axis = way->across_axis;
    shape.literal_axes |= 1u << way->across_axis;
    shape.only_unit_literals = way->schedule != &cpu_interleave;
  }
  shape.parameters[NEST_LOOKAHEAD] = traffic_lookahead(target, fusion, way->vector_axis);
  cut_into_tasks(target, fusion, variant, &shape);
  return shape;
}

/* Into how many parts to cut each row. */
static int64_t choose_parts(const Fusion *fusion, const Vectorisation *way,
                            const LaunchShape *shape) {
  if (!split_is_possible(fusion)) return 1;
  int64_t row = fusion_size(fusion, fusion->inner);
  int64_t tasks = shape->group_count[1] * shape->group_count[2] * shape->group_count[0];
  int64_t worthwhile = fusion_size(fusion, fusion_all_axes(fusion)) /
                       divide_up(4 * TASK_COST, fusion_cost(fusion)) / tasks;
  int64_t for_threads = tasks < ENOUGH_TASKS ? min_i64(worthwhile, 4 * ENOUGH_TASKS / tasks) : 1;
  int64_t height = shape->parameters[NEST_INNER_CHUNK];
  int64_t longest = height && height < STREAMS_PER_SWEEP ? height * MOST_SWEEPS : LONGEST_SUM;
  if (way->schedule == &cpu_rows) longest = (int64_t)LONGEST_LANE_SUM * way->lanes;
  return max_i64(divide_up(row, longest), for_threads);
}

/* The least multiple from `chunk` on that leaves no last chunk to run alone, if one is near. */
static int64_t even_chunk(int64_t extent, int64_t chunk, int64_t multiple) {
  enum { MOST_TRIES = 64 };
  int64_t most = min_i64(chunk + min_i64(chunk / 2, MOST_TRIES * multiple), extent / 2);
  for (int64_t even = chunk; even <= most; even += multiple)
    if (extent % even == 0) return even;
  return chunk;
}

/* The length to which each row's longest axis is cut, or 0 if rows stay whole. */
static int64_t choose_chunk(const Fusion *fusion, const Vectorisation *way,
                            const LaunchShape *shape) {
  int64_t parts = way->across_axis == NONE ? choose_parts(fusion, way, shape) : 1;
  if (parts <= 1) return 0;
  int axis = split_longest_axis(fusion);
  int64_t multiple = 1;
  if (axis == way->vector_axis) multiple = UNROLL * way->lanes;
  if (axis == ((const NestVariant *)shape->variant)->chunk_axis) multiple = STREAMS_PER_SWEEP;
  int64_t chunk = round_up(divide_up(fusion->extents[axis], parts), multiple);
  return chunk < fusion->extents[axis] ? even_chunk(fusion->extents[axis], chunk, multiple) : 0;
}

static void launch_in_chunks(Planner *planner, const Fusion *fusion) {
  Vectorisation way = vectorise(planner->target, fusion);
  NestVariant traffic = traffic_weigh(planner, fusion), variant = traffic;
  LaunchShape whole = shape_nest(planner->target, fusion, &way, &variant);
  int axis = split_longest_axis(fusion);
  SplitRows split = split_rows(planner, fusion, axis, choose_chunk(fusion, &way, &whole));
  way.vector_axis += way.vector_axis >= axis;
  for (int i = 0; i < split.partial_count; i++) {
    variant = traffic;
    LaunchShape shape = shape_nest(planner->target, &split.partials[i], &way, &variant);
    planner_launch(planner, &split.partials[i], &shape);
  }
  cpu_schedule_loops(planner, &split.total);
}

/* An outer axis of one position stands in for the vector axis. */
static Launch build_on_scalars(const Planner *planner, const Fusion *fusion) {
  if (fusion->rank == LT_MAX_RANK)
    arena_fail(planner->arena, LT_ERROR_LIMIT, "a scatter has too many axes");
  Fusion scalar = fusion_compact(planner->arena, fusion);
  fusion_insert_axis(&scalar, 0, 1);
  Vectorisation way = {fusion->inner ? &cpu_columns : &cpu_elementwise, 0, 1, NONE};
  NestVariant variant = {0};
  LaunchShape shape = shape_nest(planner->target, &scalar, &way, &variant);
  return planner_build(planner, &scalar, &shape);
}

/* Whether memory is contiguous along the axis, but only backwards. */
static bool runs_backwards(const Fusion *fusion, int axis) {
  bool is_backwards = false;
  for (int i = 0; i < fusion->access_count; i++) {
    if (fusion->accesses[i].buffer == NONE) continue;
    if (fusion->accesses[i].strides[axis] == 1) return false;
    is_backwards |= fusion->accesses[i].strides[axis] == -1;
  }
  return is_backwards;
}

/* Only what runs forwards can be turned, as a map must be to rotate an image. */
static Fusion facing_forwards(Arena *arena, Fusion fusion) {
  for (int axis = 0; axis < fusion.rank && fusion.kind == FUSION_MAP; axis++) {
    if (!runs_backwards(&fusion, axis)) continue;
    fusion.accesses = arena_copy(arena, fusion.accesses, fusion.access_count, sizeof(Access));
    fusion_reverse_axis(&fusion, axis);
  }
  return fusion;
}

static bool build_whole(const Planner *planner, const Fusion *fusion, bool keeps_extents,
                        Launch *launch) {
  Vectorisation way = vectorise(planner->target, fusion);
  if (!way.schedule) {
    *launch = build_on_scalars(planner, fusion);
    return true;
  }
  NestVariant variant = traffic_weigh(planner, fusion);
  variant.joins_rows = keeps_extents;
  LaunchShape shape = shape_nest(planner->target, fusion, &way, &variant);
  if (choose_chunk(fusion, &way, &shape)) return false;
  *launch = planner_build(planner, fusion, &shape);
  return true;
}

bool cpu_build_loops(const Planner *planner, const Fusion *fusion, Launch *launch) {
  return build_whole(planner, fusion, false, launch);
}

void cpu_schedule_loops(Planner *planner, const Fusion *fusion) {
  Launch launch;
  Fusion forwards = facing_forwards(planner->arena, *fusion);
  if (build_whole(planner, &forwards, true, &launch))
    planner_commit(planner, launch);
  else
    launch_in_chunks(planner, fusion);
}
