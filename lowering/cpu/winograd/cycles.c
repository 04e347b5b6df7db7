/* A model of cycles, which picks the way to run a convolution and cuts it into tasks. */
#include "lowering/cpu/winograd/convolution.h"

#include <math.h>

enum {
  MOST_STRIPS = WINOGRAD_MOST_PATCHES / TILE_MOST_HEIGHT,
  SPILL_TRIPS = 3, /* a line is fetched to be written, is evicted, and is fetched to be read */
  /* For each vector of each point of a filter, whose taps are transposed first. */
  FILTER_CYCLES = 8,
  /* Panels that stay in the last cache, and what one core gets from there. */
  NEAR_FILTER_BYTES = 5 << 20,
  NEAR_BYTES_PER_CYCLE = 16,
  /* Finding where each is, and starting its loops. */
  TASK_START_CYCLES = 1000,
  PATCH_CYCLES = 100,
  PIECE_CYCLES = 20,
  TILE_START_DEPTH = 2, /* storing a tile's sums takes as long as this much more depth */
  /* Of a task that makes its own panels. */
  BLOCK_COLUMNS = 96,
  BLOCK_PATCHES = 64,
};

/* Of the second-level cache, what the streaming weights leave for the points. */
static const double CACHE_SHARE = 0.75;

/* Of the cycles of a transform along two axes, what one along one takes. */
static const double FLAT_SHARE = 0.6;

/* What a vector of too few channels counts as. */
static const double MASKED_VECTOR = 1.5, HALF_VECTOR = 0.5;

/* Of two streams of work that overlap, what the shorter still adds. */
static const double OVERLAP_LOSS = 0.25;

/* Of the direct method's cycles, the most that a way may take. Where the direct products may be
 * crossed, the model overstates those. */
static const double MOST_SHARE = 0.9, MOST_SHARE_OF_CROSSED = 0.8;

static Method method_of(const Convolution *conv) {
  return conv->variant.filters.window.method;
}

int64_t winograd_filter_bytes(const Convolution *conv) {
  int64_t panels =
      winograd_depth(conv) * round_up(conv->columns, conv->variant.filters.shape.lanes);
  return conv->groups * winograd_points(method_of(conv)) * (panels + LOOP_MAX_LANES) *
         (int64_t)sizeof(float);
}

int32_t winograd_input_lanes(const Convolution *conv) {
  enum { FEWEST_LANES = 4 };
  int32_t lanes = conv->variant.filters.shape.lanes;
  while (lanes > FEWEST_LANES && conv->channels <= lanes / 2)
    lanes /= 2;
  return lanes;
}

/* Of a task's inputs or sums, with the most padding that they can have. */
static int64_t points_bytes(Method method, int64_t rows, int64_t columns) {
  return winograd_points(method) * (rows * (columns + 2 * LOOP_MAX_LANES) + 2 * LOOP_MAX_LANES) *
         (int64_t)sizeof(float);
}

static double overlapped(double a, double b) {
  return fmax(a, b) + OVERLAP_LOSS * fmin(a, b);
}

/* For one patch. */
static double product_cycles(const Convolution *conv, int64_t columns) {
  const Window *window = &conv->variant.filters.window;
  double points = 1, depth = (double)winograd_depth(conv);
  for (int i = 0; i < DIRECTIONS; i++)
    points *= (double)cover_points(conv->covers[i], window->method.along[i]) /
              (double)conv->covers[i].patches;
  double padded =
      1 - (double)window_count_full_pieces(window) / (double)window_count_pieces(window);
  depth *= 1 - padded / winograd_span(window->method.along[ACROSS]);
  return points * (depth + TILE_START_DEPTH) * (double)columns / conv->variant.filters.shape.lanes /
         WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
}

/* For one patch. */
static double transform_cycles(const Target *target, const Convolution *conv, int64_t columns) {
  int64_t lanes = conv->variant.filters.shape.lanes;
  double piece = conv->channels < lanes ? MASKED_VECTOR : (double)divide_up(conv->channels, lanes);
  if (target->has_half_width_units && winograd_input_lanes(conv) < lanes) piece = HALF_VECTOR;
  double vectors = (double)columns / (double)lanes + (double)conv->pieces * piece;
  return vectors * (double)winograd_points(method_of(conv)) * WINOGRAD_TRANSFORM_CYCLES *
             (winograd_is_flat(method_of(conv)) ? FLAT_SHARE : 1) +
         (double)(PATCH_CYCLES + conv->pieces * PIECE_CYCLES);
}

/* The time of one task, or infinity if it does not fit its arrays. Weights that stream from afar
 * arrive during the products. Points that outgrow the cache go out and come back. */
static double task_cycles(const Target *target, const Convolution *conv, int64_t rows,
                          int64_t columns, double bytes_per_cycle) {
  Method method = method_of(conv);
  int64_t depth = winograd_depth(conv), widest = max_i64(depth + LOOP_MAX_LANES, columns);
  if (points_bytes(method, rows + TILE_MOST_HEIGHT, widest) > WINOGRAD_POINTS_BYTES ||
      columns > WINOGRAD_MOST_COLUMNS)
    return INFINITY;
  double cache = (double)target->cache_bytes[1];
  double points = (double)(points_bytes(method, rows, depth) + points_bytes(method, rows, columns));
  double weights = (double)(winograd_points(method) * depth * columns) * sizeof(float);
  double streaming = weights + points > cache ? weights / bytes_per_cycle : 0;
  double spilling = SPILL_TRIPS * fmax(points - CACHE_SHARE * cache, 0) / bytes_per_cycle;
  return overlapped((double)rows * product_cycles(conv, columns), streaming) +
         (double)rows * transform_cycles(target, conv, columns) + spilling + TASK_START_CYCLES;
}

/* The first of the tasks that read the same panels gets them from memory. */
static double mean_bytes_per_cycle(double of_later_tasks, int64_t tasks) {
  return (double)tasks /
         (1.0 / WINOGRAD_FAR_BYTES_PER_CYCLE + (double)(tasks - 1) / of_later_tasks);
}

static Cut best_cut(const Target *target, const Convolution *conv, int64_t threads,
                    double bytes_per_cycle) {
  const TileShape *shape = &conv->variant.filters.shape;
  int64_t strips = divide_up(conv->patches, shape->height),
          tiles = tile_count(shape, conv->columns);
  Cut best = {.cycles = INFINITY};
  for (int64_t column_tasks = 1; column_tasks <= tiles; column_tasks *= 2) {
    int64_t columns = min_i64(divide_up(tiles, column_tasks) * shape->vectors * shape->lanes,
                              round_up(conv->columns, shape->lanes));
    for (int64_t most = 1; most <= min_i64(strips, MOST_STRIPS); most++) {
      Cut cut = {column_tasks, divide_up(strips, most)};
      cut.cycles = (double)divide_up(conv->groups * column_tasks * cut.patch_tasks, threads) *
                   task_cycles(target, conv, most * shape->height, columns,
                               mean_bytes_per_cycle(bytes_per_cycle, cut.patch_tasks));
      if (cut.cycles < best.cycles) best = cut;
    }
  }
  return best;
}

/* Tasks are sized for panels that come from memory, as they do in the first. */
Cut winograd_choose_cut(const Target *target, const Convolution *conv, int64_t threads) {
  return best_cut(target, conv, threads, WINOGRAD_FAR_BYTES_PER_CYCLE);
}

/* Later tasks find small panels in the last cache. Intel's is little faster than memory. */
static double way_cycles(const Target *target, const Convolution *conv) {
  bool is_near = !target->is_intel && winograd_filter_bytes(conv) <= NEAR_FILTER_BYTES;
  return best_cut(target, conv, 1, is_near ? NEAR_BYTES_PER_CYCLE : WINOGRAD_FAR_BYTES_PER_CYCLE)
      .cycles;
}

static double direct_cycles(const Fusion *fusion, const Convolution *conv) {
  const TileShape *shape = &conv->variant.filters.shape;
  int64_t pixels = fusion_size(fusion, window_pixel_axes(&conv->variant.filters.window));
  int64_t rows = round_up(pixels, shape->height);
  double weights =
      (double)fusion_size(fusion, fusion->inner) * (double)round_up(conv->columns, shape->lanes);
  double products = weights * (double)rows / shape->lanes / WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
  double streaming = weights * sizeof(float) / WINOGRAD_FAR_BYTES_PER_CYCLE;
  return (double)conv->groups * overlapped(products, streaming);
}

const Convolution *winograd_choose_way(const Target *target, const Fusion *fusion,
                                       const Convolution *ways, int count) {
  if (!count) return NULL;
  const Convolution *best = NULL;
  bool may_cross =
      target->has_spare_adders && ways->channels % ways->variant.filters.shape.lanes == 0;
  double lowest = (may_cross ? MOST_SHARE_OF_CROSSED : MOST_SHARE) * direct_cycles(fusion, ways);
  for (const Convolution *conv = ways; conv < ways + count; conv++) {
    if (winograd_filter_bytes(conv) > WINOGRAD_MOST_SCRATCH_BYTES) continue;
    double cycles = way_cycles(target, conv);
    if (cycles >= lowest) continue;
    best = conv;
    lowest = cycles;
  }
  return best;
}

Cut winograd_cut_into_blocks(const Convolution *conv, int64_t threads) {
  const FilterVariant *filters = &conv->variant.filters;
  int64_t tiles = tile_count(&filters->shape, conv->columns);
  int64_t most_tiles = BLOCK_COLUMNS / (filters->shape.vectors * filters->shape.lanes);
  Cut cut = {.patch_tasks = divide_up(conv->patches, BLOCK_PATCHES)};
  cut.column_tasks = clamp_i64(divide_up(threads, conv->groups * cut.patch_tasks),
                               divide_up(tiles, most_tiles), tiles);
  return cut;
}

/* Panels that cannot be kept go out to memory and come back. Tasks that make their own repeat each
 * other's transforms instead. */
bool winograd_suits_own_panels(const Convolution *conv) {
  const FilterVariant *filters = &conv->variant.filters;
  Cut cut = winograd_cut_into_blocks(conv, 1);
  double repeated = (double)((cut.patch_tasks - 1) * conv->columns * FILTER_CYCLES +
                             (cut.column_tasks - 1) * conv->patches * WINOGRAD_TRANSFORM_CYCLES);
  double vectors = (double)(conv->groups * winograd_points(method_of(conv)) * conv->channels) /
                   filters->shape.lanes;
  double spilled = SPILL_TRIPS * (double)winograd_filter_bytes(conv);
  return conv->pieces == 1 && repeated * vectors < spilled / WINOGRAD_FAR_BYTES_PER_CYCLE;
}
