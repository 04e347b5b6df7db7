/* Finds the convolutions that Winograd's method suits, picks the patch, and cuts them into tasks.
 */
#include "lowering/cpu/winograd/winograd.h"

#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/winograd/kernels.h"
#include "lowering/schedule/derivation.h"

#include <math.h>
#include <stdlib.h>

enum {
  MOST_CHANNELS = 2048,
  MOST_STRIPS = 16,
  SPILL_TRIPS = 3, /* a line is fetched to be written, is evicted, and is fetched to be read */
  /* For each vector of each point of a filter, whose taps are transposed first. */
  FILTER_CYCLES = 8,
  /* Of a task that makes its own panels. */
  BLOCK_COLUMNS = 96,
  BLOCK_PATCHES = 64,
};

/* Of the second-level cache, what the streaming weights leave for the points. */
static const double CACHE_SHARE = 0.75;

/* Of two streams of work that overlap, what the shorter still adds. */
static const double OVERLAP_LOSS = 0.25;

typedef struct Convolution {
  WinogradVariant variant;
  int64_t images, height, width, channels, columns;
} Convolution;

typedef struct Cut {
  int64_t column_tasks, patch_tasks;
  double cycles;
} Cut;

/* The outer axis along which the input moves as it does along a tap, and the weight does not. */
static int find_pixel_axis(const Fusion *fusion, const Access *input, int tap_axis) {
  for (int axis = 0; axis < fusion->rank; axis++)
    if (!axis_in(fusion->inner, axis) && input->strides[axis] == input->strides[tap_axis])
      return axis;
  return NONE;
}

/* The layouts pass leaves the axes as: images..., down, across, columns; down, across, channels. */
static bool match(const Fusion *fusion, Convolution *conv) {
  Factor factors[] = {factor_of(fusion, 0), factor_of(fusion, 1)};
  int channel = fusion->rank - 1, column = channel - 3;
  if (column < 2 || fusion->inner != 7u << (column + 1)) return false;
  for (int side = 0; side < 2; side++)
    if (factors[side].access == NONE || factors[side].expr != factors[side].source ||
        fusion->accesses[factors[side].access].dtype != LT_FLOAT32 ||
        fusion->extents[column + 1 + side] != WINOGRAD_TAPS)
      return false;
  const Access *input = &fusion->accesses[factors[0].access];
  const Access *weight = &fusion->accesses[factors[1].access];
  int down = find_pixel_axis(fusion, input, column + 1);
  int across = find_pixel_axis(fusion, input, column + 2);
  if (down == NONE || across == NONE || down == across || down == column || across == column ||
      input->strides[channel] != 1 || input->strides[column] != 0 ||
      (access_axes(weight) & fusion_outer_axes(fusion)) != 1u << column)
    return false;
  int64_t tap_step = weight->strides[column + 2];
  bool is_dense = llabs(tap_step) == 1 && weight->strides[column + 1] == WINOGRAD_TAPS * tap_step;
  *conv = (Convolution){
      {.filters.weight = {factors[1].access, column, channel, column + 1, column + 2, is_dense},
       .input_access = factors[0].access,
       .down_axis = down,
       .across_axis = across,
       .column_axis = column,
       .channel_axis = channel},
      .height = fusion->extents[down],
      .width = fusion->extents[across],
      .channels = fusion->extents[channel],
      .columns = fusion->extents[column]};
  conv->images = fusion_size(fusion, winograd_batch_axes(fusion, &conv->variant));
  return conv->channels >= WINOGRAD_FEWEST_CHANNELS && conv->channels <= MOST_CHANNELS &&
         conv->columns >= WINOGRAD_FEWEST_CHANNELS;
}

static int64_t count_patches(const Convolution *conv, int side) {
  return conv->images * divide_up(conv->height, side) * divide_up(conv->width, side);
}

static int64_t filter_bytes(const Convolution *conv, int side) {
  int64_t panels = conv->channels * round_up(conv->columns, conv->variant.filters.shape.lanes);
  return winograd_points(side) * (panels + LOOP_MAX_LANES) * (int64_t)sizeof(float);
}

/* Of a task's inputs or sums, with the most padding that they can have. */
static int64_t points_bytes(int side, int64_t rows, int64_t columns) {
  return winograd_points(side) * (rows * (columns + 2 * LOOP_MAX_LANES) + LOOP_MAX_LANES) *
         (int64_t)sizeof(float);
}

static double overlapped(double a, double b) {
  return fmax(a, b) + OVERLAP_LOSS * fmin(a, b);
}

/* The time of one task, or infinity if it does not fit its arrays. Weights that stream from afar
 * arrive during the products. Points that outgrow the cache go out and come back. */
static double task_cycles(const Target *target, const Convolution *conv, int side, int64_t rows,
                          int64_t columns) {
  int64_t inputs = points_bytes(side, rows, conv->channels),
          sums = points_bytes(side, rows, columns);
  if (max_i64(inputs, sums) > WINOGRAD_POINTS_BYTES || columns > WINOGRAD_MOST_COLUMNS)
    return INFINITY;
  double vectors = (double)(winograd_points(side) * rows) / conv->variant.filters.shape.lanes;
  double products = vectors * (double)(columns * conv->channels) / WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
  double transforms = vectors * (double)(columns + conv->channels) * WINOGRAD_TRANSFORM_CYCLES;
  double cache = (double)target->cache_bytes[1], points = (double)(inputs + sums);
  double weights = (double)(winograd_points(side) * conv->channels * columns) * sizeof(float);
  double streaming = weights + points > cache ? weights / WINOGRAD_FAR_BYTES_PER_CYCLE : 0;
  double spilling =
      SPILL_TRIPS * fmax(points - CACHE_SHARE * cache, 0) / WINOGRAD_FAR_BYTES_PER_CYCLE;
  return overlapped(products, streaming) + transforms + spilling;
}

static Cut choose_cut(const Target *target, const Convolution *conv, int side, int64_t threads) {
  const TileShape *shape = &conv->variant.filters.shape;
  int64_t strips = divide_up(count_patches(conv, side), shape->height),
          tiles = tile_count(shape, conv->columns);
  Cut best = {.cycles = INFINITY};
  for (int64_t column_tasks = 1; column_tasks <= tiles; column_tasks *= 2) {
    int64_t columns = min_i64(divide_up(tiles, column_tasks) * shape->vectors * shape->lanes,
                              round_up(conv->columns, shape->lanes));
    for (int64_t most = 1; most <= min_i64(strips, MOST_STRIPS); most++) {
      Cut cut = {column_tasks, divide_up(strips, most)};
      cut.cycles = (double)divide_up(column_tasks * cut.patch_tasks, threads) *
                   task_cycles(target, conv, side, most * shape->height, columns);
      if (cut.cycles < best.cycles) best = cut;
    }
  }
  return best;
}

static double direct_cycles(const Convolution *conv) {
  const TileShape *shape = &conv->variant.filters.shape;
  int64_t rows = round_up(conv->images * conv->height * conv->width, shape->height);
  double weights = (double)(WINOGRAD_TAPS * WINOGRAD_TAPS * conv->channels *
                            round_up(conv->columns, shape->lanes));
  double products = weights * (double)rows / shape->lanes / WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
  double streaming = weights * sizeof(float) / WINOGRAD_FAR_BYTES_PER_CYCLE;
  return overlapped(products, streaming);
}

/* 0 if the direct way is as good. */
static int choose_side(const Target *target, const Convolution *conv) {
  int best = 0;
  double lowest = WINOGRAD_CLEAR_GAIN * direct_cycles(conv);
  for (int side = 2; side <= WINOGRAD_MOST_SIDE; side += 2) {
    double cycles = choose_cut(target, conv, side, 1).cycles;
    if (cycles >= lowest || filter_bytes(conv, side) > WINOGRAD_MOST_SCRATCH_BYTES) continue;
    best = side;
    lowest = cycles;
  }
  return best;
}

/* Returns the buffer of the panels. */
static int32_t launch_filters(Planner *planner, const Fusion *fusion, const Convolution *conv) {
  enum { WEIGHT, PANELS, ACCESS_COUNT };
  FilterVariant variant = conv->variant.filters;
  WeightAxes *at = &variant.weight;
  const Access *weight = &fusion->accesses[at->access];
  int32_t panels = planner_temporary(planner, filter_bytes(conv, variant.side));
  Access accesses[] = {{weight->buffer, LT_FLOAT32, weight->offset}, {panels, LT_FLOAT32}};
  int32_t *axes[] = {&at->columns, &at->channels, &at->down, &at->across};
  Fusion filters = {FUSION_MAP, COUNT_OF(axes), .accesses = accesses, .access_count = ACCESS_COUNT};
  at->access = WEIGHT;
  for (int i = 0; i < filters.rank; i++) {
    filters.extents[i] = fusion->extents[*axes[i]];
    accesses[WEIGHT].strides[i] = weight->strides[*axes[i]];
    *axes[i] = i;
  }
  LaunchShape shape = {&cpu_winograd_filters, &variant, sizeof variant,
                       .group_count = {tile_count(&variant.shape, conv->columns)}};
  Launch launch = planner_build(planner, &filters, &shape);
  int32_t twin = derivation_find(planner, weight->buffer, derivation_recipe(planner, &launch));
  if (twin != NONE) return twin;
  derivation_commit(planner, launch, panels);
  return panels;
}

/* For tasks that make their own panels. */
static Cut cut_into_blocks(const Convolution *conv, int64_t threads) {
  const FilterVariant *filters = &conv->variant.filters;
  int64_t tiles = tile_count(&filters->shape, conv->columns);
  int64_t most_tiles = BLOCK_COLUMNS / (filters->shape.vectors * filters->shape.lanes);
  Cut cut = {.patch_tasks = divide_up(count_patches(conv, filters->side), BLOCK_PATCHES)};
  cut.column_tasks =
      clamp_i64(divide_up(threads, cut.patch_tasks), divide_up(tiles, most_tiles), tiles);
  return cut;
}

/* Panels that cannot be kept go out to memory and come back. Tasks that make their own repeat each
 * other's transforms instead. */
static bool suits_own_panels(const Convolution *conv) {
  const FilterVariant *filters = &conv->variant.filters;
  Cut cut = cut_into_blocks(conv, 1);
  double repeated = (double)((cut.patch_tasks - 1) * conv->columns * FILTER_CYCLES +
                             (cut.column_tasks - 1) * count_patches(conv, filters->side) *
                                 WINOGRAD_TRANSFORM_CYCLES);
  double vectors = (double)(winograd_points(filters->side) * conv->channels) / filters->shape.lanes;
  return repeated * vectors <
         SPILL_TRIPS * (double)filter_bytes(conv, filters->side) / WINOGRAD_FAR_BYTES_PER_CYCLE;
}

bool winograd_schedule(Planner *planner, const Fusion *fusion) {
  const Target *target = planner->target;
  Convolution conv;
  if (!target->allows_winograd || !match(fusion, &conv)) return false;
  FilterVariant *filters = &conv.variant.filters;
  filters->shape = tile_shape_for_weight(target, tile_shape(target, sizeof(float), conv.columns));
  if (!(filters->side = choose_side(target, &conv))) return false;

  int32_t weight = fusion->accesses[filters->weight.access].buffer;
  conv.variant.makes_panels = !derivation_is_possible(planner, weight) && suits_own_panels(&conv);
  Fusion with_panels = *fusion;
  if (!conv.variant.makes_panels)
    fusion_append_access(planner->arena, &with_panels,
                         &(Access){launch_filters(planner, fusion, &conv), LT_FLOAT32});
  Cut cut = conv.variant.makes_panels
                ? cut_into_blocks(&conv, target->thread_hint)
                : choose_cut(target, &conv, filters->side, target->thread_hint);
  LaunchShape shape = {
      &cpu_winograd,
      &conv.variant,
      sizeof conv.variant,
      .literal_axes = 1u << conv.variant.column_axis,
      .only_unit_literals = true,
      .group_count = {[WINOGRAD_COLUMNS] = cut.column_tasks, [WINOGRAD_PATCHES] = cut.patch_tasks}};
  planner_launch(planner, &with_panels, &shape);
  return true;
}
