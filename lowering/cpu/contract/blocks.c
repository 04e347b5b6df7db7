/* Sizes the blocks of a tiled product. Only those of the depth affect its results. */
#include "lowering/cpu/contract/blocks.h"

#include "lowering/cpu/contract/crossed.h"
#include "support/integers.h"

#include <math.h>
#include <string.h>

enum {
  /* Sharing a launch among threads takes about a microsecond, and a task that is worth it a few. */
  SHARING_CYCLES = 2500,
  TASK_CYCLES = 1 << 13,
  TASK_START_CYCLES = 500, /* for its divisions, and the first misses of its streams */
  TASKS_PER_THREAD = 16,
  /* For a vector that another task reads again, out of a shared cache. */
  REREAD_CYCLES = 4,
  REPACKED_CYCLES = 12,     /* for one that it reads again in short runs, to pack it */
  COLD_CYCLES = 16,         /* for one that comes from memory unasked, or is gathered in a strip */
  STRIP_START_CYCLES = 300, /* for its setting up, and the first misses of its rows */
  /* A factor that is read in place is read in as many streams as the block is deep. Hardware
   * follows about this many, but short rows run together. */
  FEWEST_STREAMS = 8,
  STREAMED_BYTES = 16 << 10,
  /* In vectors: shorter runs leave memory well short of its bandwidth. */
  SHORTEST_STREAM = 24,
  /* Decoded in place: a page of bytes, whose sums stay in the first-level cache. */
  DECODED_COLUMNS = 4096,
  /* Fewer rows are cheap to read again, so they take narrower blocks of columns. */
  MANY_ROWS = 256,
  /* Bands of low tiles are 3% faster at this depth than at 256. */
  DEPTH_OF_LOW_BANDS = 192,
  STORED_BYTES = 4 << 10, /* by one epilogue */
  /* Of a block of streaming panels, through the whole depth. */
  STREAMING_BYTES = 128 << 10,
  STREAMING_CYCLES = 2, /* for a vector of those, which arrives behind the arithmetic */
  /* The sums of more blocks than this are too many to add up in order. */
  MOST_DEPTH_BLOCKS = 1024,
  /* The parts of the depth do affect results, so their count ignores that of the threads. */
  MOST_PARTS_FOR_THREADS = 64,
};

/* Cores differ in speed from moment to moment, so one ends this share of a task after the rest. */
static const double LAST_TASK_WAIT = 0.3, LAST_STREAMING_TASK_WAIT = 0.1;

static bool copies_strips(const Tiling *tiling) {
  if (tiling->variant.is_crossed) return tiling->rows > CROSSED_FEW_ROWS;
  return tiling->variant.strip_copy != COPY_NOTHING;
}

static int64_t deepest_block(const Tiling *tiling) {
  if (tiling->variant.reading == READ_DOTS && tiling->variant.strip_copy == COPY_NOTHING)
    return (int64_t)TILE_MOST_DEPTH * tiling->variant.shape.lanes;
  /* Transposed rows are copied again for each block of columns, so those are wide and shallow. */
  bool copies_bands = tiling->variant.strip_copy == COPY_ALONG_ROWS;
  /* So are those of codes that lie along the columns, to span whole cache lines of them. */
  bool decodes_bands = tile_decodes(&tiling->variant) && tiling->variant.reading == READ_PACKED;
  if (copies_bands && tile_packs(&tiling->variant) &&
      tiling->variant.shape.height < TILE_MOST_HEIGHT)
    return DEPTH_OF_LOW_BANDS;
  if (tile_packs(&tiling->variant))
    return copies_bands || decodes_bands ? TILE_MOST_DEPTH / 2 : TILE_MOST_DEPTH;
  if (tile_decodes(&tiling->variant)) return TILE_MOST_DEPTH;
  return clamp_i64(STREAMED_BYTES / tiling->element_bytes / tiling->columns, FEWEST_STREAMS,
                   TILE_MOST_DEPTH);
}

/* Columns that are read in place go faster in long runs, unless that would leave threads idle. */
static int64_t most_tasks(const Tiling *tiling, const int64_t *units, TileDimension dimension,
                          int64_t threads) {
  if (dimension != TILE_COLUMNS || tiling->variant.reading != READ_IN_PLACE)
    return units[dimension];
  int64_t streams = units[dimension] * tiling->variant.shape.vectors / SHORTEST_STREAM;
  return min_i64(max_i64(streams, threads), units[dimension]);
}

typedef struct Cut {
  const Target *target;
  const Tiling *tiling;
  int64_t units[TILE_DIMENSIONS];
  int64_t depth_block;
  int64_t column_block; /* in which a task's kept panels stream, or 0 */
} Cut;

/* For each vector of the column factor, in each block of rows but the first. Every few rows hide a
 * cycle of a streaming one. */
static double column_reread_cycles(const Cut *cut, int64_t rows) {
  if (!cut->column_block) return REPACKED_CYCLES + cut->tiling->packing_cycles;
  return STREAMING_CYCLES + fmax(COLD_CYCLES - (double)rows / 3, 0);
}

/* What cutting adds to the whole. More blocks of one dimension mean more passes over the other's
 * factor. Rows that stay in a core's cache are fetched only once by each thread, unless they
 * are copied. */
static double cycles_added(const Cut *cut, const int64_t *counts) {
  const Tiling *tiling = cut->tiling;
  const TileShape *shape = &tiling->variant.shape;
  double vectors = (double)tiling->batch * (double)tiling->depth / shape->lanes;
  int64_t row_bytes = tiling->rows / counts[TILE_ROWS] * tiling->depth * tiling->element_bytes;
  int64_t row_passes = counts[TILE_COLUMNS];
  bool copies = copies_strips(tiling);
  if (!copies && row_bytes < cut->target->cache_bytes[1] / 2)
    row_passes = min_i64(row_passes, divide_up(cut->target->thread_hint, counts[TILE_ROWS]));
  if (tiling->variant.is_depthwise) row_passes = 1;
  double rereads = vectors * (double)tiling->rows * (double)(row_passes - 1) *
                       (copies ? COLD_CYCLES : REREAD_CYCLES) +
                   vectors * (double)tiling->columns * (double)(counts[TILE_ROWS] - 1) *
                       column_reread_cycles(cut, tiling->rows / counts[TILE_ROWS]);
  double strips = (double)(tiling->batch * cut->units[TILE_ROWS] * (counts[TILE_COLUMNS] - 1));
  return rereads + strips * STRIP_START_CYCLES;
}

/* The width of a full tile over the mean width. The narrow tiles are the last ones, so a cut of the
 * columns alone gives the first tasks that much more than their share. */
static double full_tile_excess(const Cut *cut) {
  const TileShape *shape = &cut->tiling->variant.shape;
  return (double)(cut->units[TILE_COLUMNS] * shape->vectors) /
         (double)divide_up(cut->tiling->columns, shape->lanes);
}

/* When the last thread is done. Nothing has prefetched a thread's first block of the column factor,
 * and larger tasks mean a longer wait for the last. */
static double cycles_of_cut(const Cut *cut, const int64_t *counts) {
  const Tiling *tiling = cut->tiling;
  double tasks = 1, largest = 1;
  for (int dimension = 0; dimension < TILE_DIMENSIONS; dimension++) {
    int64_t units = cut->units[dimension];
    tasks *= (double)counts[dimension];
    largest *= (double)divide_up(units, counts[dimension]) / (double)units;
  }
  double first_columns = (double)tiling->columns / (double)counts[TILE_COLUMNS];
  if (cut->column_block) first_columns = fmin(first_columns, (double)cut->column_block);
  double first_vectors = first_columns / tiling->variant.shape.lanes *
                         (double)min_i64(cut->depth_block, tiling->depth);
  double start = tile_packs(&tiling->variant) ? first_vectors * COLD_CYCLES : 0;
  double total = tiling->cycles + cycles_added(cut, counts) + tasks * TASK_START_CYCLES;
  if (tasks == 1) return start + total;
  double waves = ceil(tasks / (double)cut->target->thread_hint);
  if (tasks == (double)counts[TILE_COLUMNS]) waves *= full_tile_excess(cut);
  double wait = cut->column_block ? LAST_STREAMING_TASK_WAIT : LAST_TASK_WAIT;
  return start + total * (fmax(waves / tasks, largest) + largest * wait) + SHARING_CYCLES;
}

/* Tries doubling each of the counts that the caches call for. */
static void cut_for_threads(const Cut *cut, int64_t *counts) {
  int64_t threads = cut->target->thread_hint;
  int64_t most[TILE_DIMENSIONS], least[TILE_DIMENSIONS], tried[TILE_DIMENSIONS];
  for (TileDimension dimension = 0; dimension < TILE_DIMENSIONS; dimension++) {
    tried[dimension] = least[dimension] = counts[dimension];
    most[dimension] = min_i64(most_tasks(cut->tiling, cut->units, dimension, threads),
                              least[dimension] * TASKS_PER_THREAD * threads);
  }
  double lowest = INFINITY;
  for (int dimension = 0; dimension < TILE_DIMENSIONS;) {
    double cycles = cycles_of_cut(cut, tried);
    if (cycles < lowest) memcpy(counts, tried, sizeof tried);
    lowest = fmin(lowest, cycles);
    for (dimension = 0; dimension < TILE_DIMENSIONS && tried[dimension] >= most[dimension];
         dimension++)
      tried[dimension] = least[dimension];
    if (dimension < TILE_DIMENSIONS)
      tried[dimension] = min_i64(2 * tried[dimension], most[dimension]);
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

/* Narrow strips share an epilogue, whose loops would else take longer to start than to run. */
static int64_t stored_rows(const Tiling *tiling, int64_t columns) {
  int64_t height = tiling->variant.shape.height;
  if (tiling->variant.run_axes) return height;
  return height * max_i64(STORED_BYTES / (height * columns * tiling->element_bytes), 1);
}

int64_t blocks_depth(const Tiling *tiling) {
  const TileVariant *variant = &tiling->variant;
  int64_t blocks = divide_up(tiling->depth, deepest_block(tiling));
  int64_t unit = variant->reading == READ_IN_PLACE ? 1 : tile_square_depth(variant);
  return round_up(divide_up(tiling->depth, blocks),
                  tile_decodes(variant) ? DECODING_DEPTH_UNIT : unit);
}

static int64_t tile_width(const Tiling *tiling) {
  return (int64_t)tiling->variant.shape.vectors * tiling->variant.shape.lanes;
}

static Cut cut_of(const Target *target, const Tiling *tiling) {
  const TileShape *shape = &tiling->variant.shape;
  return (Cut){
      target,
      tiling,
      {tile_count(shape, tiling->columns), divide_up(tiling->rows, shape->height), tiling->batch},
      blocks_depth(tiling)};
}

/* The panels leave most of the cache to the next block's source, and to what streams past. */
static int64_t most_columns(const Cut *cut) {
  const Tiling *tiling = cut->tiling;
  const TileVariant *variant = &tiling->variant;
  if (tile_decodes(variant) && !tile_packs(variant)) return DECODED_COLUMNS;
  int64_t cache_share = tiling->rows > MANY_ROWS || copies_strips(tiling) ? 3 : 6;
  if (variant->strip_copy == COPY_ALONG_ROWS ||
      (tile_decodes(variant) && variant->reading == READ_PACKED))
    cache_share = 2;
  int64_t line_bytes = cut->target->cache_bytes[1] / cache_share / cut->depth_block;
  if (tile_packs(variant))
    line_bytes =
        min_i64(line_bytes, TILE_PANEL_BYTES / (cut->depth_block + tile_spare_lines(variant)));
  return clamp_i64(line_bytes / tiling->element_bytes, tile_width(tiling), TILE_MOST_COLUMNS);
}

static int64_t columns_of_task(const Cut *cut, const int64_t *counts) {
  return divide_up(cut->units[TILE_COLUMNS], counts[TILE_COLUMNS]) * tile_width(cut->tiling);
}

/* The fewest tasks that have at most these columns and rows, and room for their sums. */
static void cut_for_caches(const Cut *cut, int64_t columns, int64_t rows, int64_t *counts) {
  const Tiling *tiling = cut->tiling;
  counts[TILE_COLUMNS] = count_blocks(cut->units[TILE_COLUMNS], columns / tile_width(tiling));
  rows = min_i64(rows, TILE_SUMS_BYTES / tiling->element_bytes / columns_of_task(cut, counts));
  counts[TILE_ROWS] = count_blocks(cut->units[TILE_ROWS], rows / tiling->variant.shape.height);
  counts[TILE_BATCH] = 1;
}

static LaunchShape shape_of(const Cut *cut, const Fusion *fusion, const int64_t *counts) {
  const Tiling *tiling = cut->tiling;
  const TileVariant *variant = &tiling->variant;
  int64_t columns = columns_of_task(cut, counts);
  if (cut->column_block) columns = min_i64(columns, cut->column_block);
  LaunchShape shape = {variant->is_depthwise ? &cpu_depthwise : &cpu_tiles,
                       variant,
                       sizeof *variant,
                       literal_axes(fusion, variant),
                       {[TILE_DEPTH_BLOCK] = cut->depth_block,
                        [TILE_COLUMN_BLOCK] = cut->column_block,
                        [TILE_PREFETCHES] = outgrows_cache(cut->target, tiling),
                        [TILE_STORED_ROWS] = stored_rows(tiling, columns)},
                       TILE_PARAMETER_COUNT};
  memcpy(shape.group_count, counts, sizeof shape.group_count);
  return shape;
}

LaunchShape blocks_shape(const Target *target, const Fusion *fusion, const Tiling *tiling,
                         bool for_threads) {
  Cut cut = cut_of(target, tiling);
  int64_t counts[TILE_DIMENSIONS];
  cut_for_caches(&cut, most_columns(&cut), TILE_MOST_ROWS, counts);
  if (for_threads) cut_for_threads(&cut, counts);
  return shape_of(&cut, fusion, counts);
}

/* The copies of a task's strips may take half of the cache, and so may its partial sums. */
LaunchShape blocks_streaming_shape(const Target *target, const Fusion *fusion,
                                   const Tiling *tiling) {
  Cut cut = cut_of(target, tiling);
  int64_t width = tile_width(tiling), counts[TILE_DIMENSIONS];
  cut.column_block =
      width * max_i64(STREAMING_BYTES / tiling->element_bytes / tiling->depth / width, 1);
  int64_t elements = target->cache_bytes[1] / 2 / tiling->element_bytes;
  int64_t rows = clamp_i64(elements / cut.depth_block, TILE_MOST_HEIGHT, CROSSED_MOST_ROWS);
  int64_t columns = TILE_MOST_COLUMNS;
  if (cut.depth_block < tiling->depth)
    columns = clamp_i64(elements / min_i64(rows, tiling->rows), width, columns);
  cut_for_caches(&cut, columns, rows, counts);
  cut_for_threads(&cut, counts);
  return shape_of(&cut, fusion, counts);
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
