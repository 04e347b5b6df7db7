/* Tiles of a few rows, which read the column factor where it lies. Without mask registers, only the
 * edges can afford masks. */
#include "lowering/cpu/contract/in_place.h"

#include "lowering/cpu/masking.h"
#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/streams.h"

/* `count` is for the last vector. The same place in the next block is asked for meanwhile. */
static void multiply_lines(const TileTask *task, const Strip *strip, const Tile *tile, Value column,
                           Value count) {
  LoopBuilder *b = tile->b;
  Value rows[TILE_MOST_HEIGHT], vectors[TILE_MOST_VECTORS];
  tile_point_to_rows(task, strip, rows);
  Value lines_ahead = streams_steps_ahead(b, task->depth_count, task->depth.end,
                                          body_size(task->body, task->body->fusion->inner));
  Value depth = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(1));
  Value line = loop_advance(b, tile_column_address(task, column),
                            offsets_at(b, &task->column_depths, depth));
  Value ahead = loop_advance(b, line, loop_mul(b, lines_ahead, task->column_depths.stride));
  for (int i = 0; i < tile->width; i++) {
    Value at = loop_int(i * tile->lanes), inside = i + 1 < tile->width ? (Value){0} : count;
    vectors[i] = factor_decode(task->body, &task->column_factor,
                               loop_load_first(b, line, at, tile->lanes, inside));
    if (i * tile->lanes * tile_element_bytes(task) % LINE_BYTES == 0)
      streams_prefetch(task->body, ahead, at);
  }
  Value offset = offsets_at(b, &strip->depths, depth);
  for (int row = 0; row < tile->height; row++)
    tile_add_products(tile, row, loop_splat(b, loop_load(b, rows[row], offset, 1), tile->lanes),
                      vectors);
  loop_end(b);
}

void in_place_multiply(const TileTask *task, const Strip *strip, const Tile *tile, Value column) {
  LoopBuilder *b = tile->b;
  Value last = loop_add(b, column, loop_int((tile->width - 1) * tile->lanes));
  Value count = loop_max(b, loop_sub(b, task->column_count, last), loop_int(0));
  Masking masking =
      masking_if_short(b, count, tile->lanes, !task->body->target->has_mask_registers);
  while (masking_next(&masking))
    multiply_lines(task, strip, tile, column, masking.count);
}

typedef struct Dots {
  Tile tile; /* each sum is a vector along the depth */
  Value rows[TILE_MOST_HEIGHT], columns[TILE_DOT_COLUMNS];
  Value ahead; /* from a column to the next tile's */
} Dots;

/* The next tile's columns are asked for meanwhile. */
static void add_dots(const TileTask *task, const Dots *dots, Range depths, bool has_masks) {
  const Body *body = task->body;
  const Tile *tile = &dots->tile;
  LoopBuilder *b = body->b;
  Value depth = loop_for(b, depths.begin, depths.end, loop_int(tile->lanes));
  Value count = has_masks ? loop_sub(b, depths.end, depth) : (Value){0}, vectors[TILE_DOT_COLUMNS];
  for (int i = 0; i < tile->width; i++) {
    vectors[i] = factor_decode(body, &task->column_factor,
                               loop_load_first(b, dots->columns[i], depth, tile->lanes, count));
    streams_prefetch(body, dots->columns[i], loop_add(b, depth, dots->ahead));
  }
  for (int row = 0; row < tile->height; row++) {
    Value stored = loop_load_first(b, dots->rows[row], depth, tile->lanes, count);
    tile_add_products(tile, row, factor_decode(body, &task->row_factor, stored), vectors);
  }
  loop_end(b);
}

static Value offset_of_next_tile(const TileTask *task, Value first, int width) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int axis = task->variant->column_axis;
  Value end = loop_add(b, task->columns.range.begin, loop_add(b, first, loop_int(width)));
  return loop_mul(b, streams_steps_ahead(b, loop_int(width), end, body->extents[axis]),
                  body_stride(body, task->column_factor.access, axis));
}

/* A short tile repeats its last column. */
static Tile multiply_columns(const TileTask *task, const Strip *strip, Value first, int width) {
  LoopBuilder *b = task->body->b;
  Dots dots = {tile_of_zeros(b, task->type, &task->variant->shape, width),
               .ahead = offset_of_next_tile(task, first, width)};
  Value last = loop_sub(b, task->column_count, loop_int(1));
  tile_point_to_rows(task, strip, dots.rows);
  for (int i = 0; i < width; i++)
    dots.columns[i] = tile_column_address(task, loop_min(b, loop_add(b, first, loop_int(i)), last));
  Range rest = task->depth;
  if (!task->body->target->has_mask_registers) {
    rest.begin = range_whole_end(b, task->depth, dots.tile.lanes);
    add_dots(task, &dots, (Range){task->depth.begin, rest.begin}, false);
  }
  add_dots(task, &dots, rest, true);
  return dots.tile;
}

/* It takes as many columns at a time as have their sums in half of the registers. */
Tile in_place_dots(const TileTask *task, const Strip *strip, Value column) {
  LoopBuilder *b = task->body->b;
  int height = task->variant->shape.height;
  int width = (int)min_i64(task->body->target->vector_registers / 2 / height, TILE_DOT_COLUMNS);
  Value vectors[TILE_MOST_HEIGHT][TILE_DOT_COLUMNS];
  for (int done = 0; done < TILE_DOT_COLUMNS; done += width) {
    Tile part = multiply_columns(task, strip, loop_add(b, column, loop_int(done)), width);
    for (int row = 0; row < height; row++)
      for (int i = 0; i < width; i++)
        vectors[row][done + i] = loop_get(b, part.sums[row][i]);
  }
  Tile tile = {b, height, 1, TILE_DOT_COLUMNS};
  for (int row = 0; row < height; row++)
    tile.sums[row][0] = loop_variable(b, shuffle_sum_each(b, vectors[row], TILE_DOT_COLUMNS));
  return tile;
}
