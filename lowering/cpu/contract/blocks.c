/* Sizes the blocks of a tiled product. Only those of the depth affect its results. */
#include "lowering/cpu/contract/blocks.h"

#include "support/integers.h"

enum {
  /* A few microseconds, against about one to share a launch among threads. */
  TASK_CYCLES = 1 << 13,
  TASKS_PER_THREAD = 16,
  /* For a vector that another task reads again, out of a shared cache. */
  REREAD_CYCLES = 6,
  /* A factor that is read in place is read in as many streams as the block is deep. Hardware
   * follows about this many, but short rows run together. */
  FEWEST_STREAMS = 8,
  STREAMED_BYTES = 16 << 10,
  /* In vectors: shorter runs leave memory well short of its bandwidth. */
  SHORTEST_STREAM = 24,
  /* Fewer rows are cheap to read again, so they take narrower blocks of columns. */
  MANY_ROWS = 256,
  /* The sums of more blocks than this are too many to add up in order. */
  MOST_DEPTH_BLOCKS = 1024,
  /* The parts of the depth do affect results, so their count ignores that of the threads. */
  MOST_PARTS_FOR_THREADS = 64,
};

/* The share of a product's time that a doubling of its tasks may cost. */
static const double WORTH_OF_MORE_THREADS = 0.8, WORTH_OF_BALANCE = 0.015;

static int64_t deepest_block(const Tiling *tiling) {
  if (tiling->variant.reading == READ_DOTS) return (int64_t)TILE_MOST_DEPTH * tiling->variant.lanes;
  if (tile_packs(&tiling->variant)) return TILE_MOST_DEPTH;
  return clamp_i64(STREAMED_BYTES / tiling->element_bytes / tiling->columns, FEWEST_STREAMS,
                   TILE_MOST_DEPTH);
}

/* How a product is shared out so far. */
typedef struct Cut {
  const Tiling *tiling;
  const int64_t *units;
  int64_t *counts;
  bool leaves_threads_idle;
} Cut;

/* Tiles need two vectors, and columns that are read in place go faster in long runs. */
static int64_t fewest_units(const Cut *cut, TileDimension dimension) {
  if (dimension != TILE_COLUMNS) return 1;
  bool streams = cut->tiling->variant.reading == READ_IN_PLACE && !cut->leaves_threads_idle;
  return streams ? SHORTEST_STREAM : 2;
}

/* What halving the blocks of a dimension adds: more passes over the other factor, and the wait
 * for the larger half. */
static double cost_of_halving(const Cut *cut, TileDimension dimension) {
  const Tiling *tiling = cut->tiling;
  int64_t count = cut->counts[dimension], units = cut->units[dimension];
  if (2 * count * fewest_units(cut, dimension) > units) return tiling->cycles;
  int64_t others[] = {[TILE_COLUMNS] = tiling->rows, [TILE_ROWS] = tiling->columns, 0};
  double pass = (double)tiling->batch * (double)others[dimension] * (double)tiling->depth /
                tiling->variant.lanes * REREAD_CYCLES;
  bool is_uneven = cut->leaves_threads_idle && units % (2 * count) != 0;
  return pass * (double)count + (is_uneven ? tiling->cycles * (double)count / (double)units : 0);
}

static void cut_for_threads(Cut *cut, int64_t threads) {
  const int64_t *counts = cut->counts;
  double cycles = cut->tiling->cycles;
  for (int64_t tasks = counts[TILE_COLUMNS] * counts[TILE_ROWS];
       tasks < TASKS_PER_THREAD * threads && cycles >= 2.0 * TASK_CYCLES * (double)tasks;
       tasks *= 2) {
    cut->leaves_threads_idle = tasks < threads;
    TileDimension best = TILE_BATCH;
    for (TileDimension other = TILE_COLUMNS; other < TILE_BATCH; other++)
      if (cost_of_halving(cut, other) < cost_of_halving(cut, best)) best = other;
    double worth = cut->leaves_threads_idle ? WORTH_OF_MORE_THREADS : WORTH_OF_BALANCE;
    if (cost_of_halving(cut, best) >= worth * cycles) return;
    cut->counts[best] *= 2;
  }
}

/* An even count, where there are units enough, leaves no thread of two with a task more. */
static int64_t count_blocks(int64_t units, int64_t most) {
  int64_t blocks = divide_up(units, max_i64(most, 1));
  return blocks == 1 ? 1 : min_i64(round_up(blocks, 2), units);
}

static uint32_t literal_axes(const Fusion *fusion, const TileVariant *variant) {
  uint32_t axes = 1u << variant->column_axis | axes_only_last(fusion->inner);
  return variant->run_axes ? axes | axes_only_last(variant->row_axes) : axes;
}

static bool outgrows_cache(const Target *target, const Tiling *tiling) {
  double rows = (double)tiling->rows, columns = (double)tiling->columns;
  double elements =
      (double)tiling->batch * (rows * columns + (rows + columns) * (double)tiling->depth);
  return elements * (double)tiling->element_bytes > (double)target->cache_bytes[1];
}

LaunchShape blocks_shape(const Target *target, const Fusion *fusion, const Tiling *tiling,
                         bool for_threads) {
  const TileVariant *variant = &tiling->variant;
  int64_t blocks = divide_up(tiling->depth, deepest_block(tiling));
  int64_t depth = round_up(divide_up(tiling->depth, blocks),
                           variant->reading == READ_IN_PLACE ? 1 : variant->lanes);
  LaunchShape shape = {
      &cpu_tiles,
      variant,
      sizeof *variant,
      literal_axes(fusion, variant),
      {[TILE_DEPTH_BLOCK] = depth, [TILE_PREFETCHES] = outgrows_cache(target, tiling)},
      TILE_PARAMETER_COUNT};

  /* The panels leave most of the cache to the next block's source, and to what streams past. */
  int64_t most_elements = TILE_SUMS_BYTES / tiling->element_bytes;
  int64_t cache_share = tiling->rows > MANY_ROWS ? 3 : 6;
  int64_t line_bytes = target->cache_bytes[1] / cache_share / depth;
  if (tile_packs(variant)) line_bytes = min_i64(line_bytes, TILE_PACKED_LINE_BYTES);
  int64_t columns = clamp_i64(line_bytes / tiling->element_bytes,
                              TILE_MOST_VECTORS * variant->lanes, TILE_MOST_COLUMNS);
  int64_t units[] = {divide_up(tiling->columns, variant->lanes),
                     divide_up(tiling->rows, variant->height), tiling->batch};
  int64_t *counts = shape.group_count;
  counts[TILE_COLUMNS] = count_blocks(units[TILE_COLUMNS], columns / variant->lanes);
  columns = divide_up(units[TILE_COLUMNS], counts[TILE_COLUMNS]) * variant->lanes;
  int64_t rows =
      min_i64(most_elements / max_i64(columns, TILE_MOST_VECTORS * LOOP_MAX_LANES), TILE_MOST_ROWS);
  counts[TILE_ROWS] = count_blocks(units[TILE_ROWS], rows / variant->height);
  counts[TILE_BATCH] = 1;
  if (for_threads) cut_for_threads(&(Cut){tiling, units, counts}, target->thread_hint);
  return shape;
}

int64_t blocks_depth_parts(const Tiling *tiling) {
  /* A part must be deep enough to dwarf storing its sums and loading them again. */
  int64_t parts = 1, side = max_i64(tiling->rows, tiling->columns) * tiling->batch;
  while (parts < MOST_PARTS_FOR_THREADS &&
         tiling->depth / (2 * parts) >= max_i64(TILE_MOST_DEPTH, 8 * side) &&
         tiling->cycles >= 8.0 * TASK_CYCLES * (double)parts)
    parts *= 2;
  return max_i64(parts, divide_up(tiling->depth, MOST_DEPTH_BLOCKS * deepest_block(tiling)));
}
