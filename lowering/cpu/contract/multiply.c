/* The innermost loops of a tiled product, whose sums stay in registers. */
#include "lowering/cpu/contract/prefetch.h"

typedef struct Tile {
  int height, width;
  Variable sums[TILE_MOST_HEIGHT][TILE_DOT_COLUMNS];
} Tile;

_Static_assert(TILE_MOST_VECTORS <= TILE_DOT_COLUMNS, "a tile holds either");

static Tile begin_tile(const TileTask *task, int width) {
  LoopBuilder *b = task->body->b;
  Tile tile = {task->variant->height, width};
  Value zeros = loop_splat(b, loop_constant(task->type, 0), task->variant->lanes);
  for (int row = 0; row < tile.height; row++)
    for (int i = 0; i < width; i++)
      tile.sums[row][i] = loop_variable(b, zeros);
  return tile;
}

static void add_products(LoopBuilder *b, const Tile *tile, int row, Value x, const Value *others) {
  for (int i = 0; i < tile->width; i++)
    loop_set(b, tile->sums[row][i], loop_fma(b, x, others[i], loop_get(b, tile->sums[row][i])));
}

/* Each block of the depth is summed afresh and then added to those before it, so that rounding
 * errors grow with neither alone. */
static void add_to_sums(const TileTask *task, const Tile *tile, Value column) {
  LoopBuilder *b = task->body->b;
  int lanes = tile->sums[0][0].slot.lanes;
  Value targets[TILE_MOST_HEIGHT] = {loop_advance(b, task->sums, column)};
  for (int row = 1; row < tile->height; row++)
    targets[row] = loop_advance(b, targets[row - 1], task->sums_pitch);

  loop_if(b, loop_greater(b, task->depth.begin, loop_int(0)));
  for (int row = 0; row < tile->height; row++)
    for (int i = 0; i < tile->width; i++) {
      Value earlier = loop_load(b, targets[row], loop_int(i * lanes), lanes);
      loop_set(b, tile->sums[row][i], loop_add(b, loop_get(b, tile->sums[row][i]), earlier));
    }
  loop_end(b);
  for (int row = 0; row < tile->height; row++)
    for (int i = 0; i < tile->width; i++)
      loop_store(b, targets[row], loop_int(i * lanes), loop_get(b, tile->sums[row][i]));
}

static void load_from_panels(const TileTask *task, const Tile *tile, Value column, Value depth,
                             Value *vectors) {
  int lanes = task->variant->lanes;
  Value line = tile_panel_line(task, column, depth);
  for (int i = 0; i < tile->width; i++)
    vectors[i] = loop_load(task->body->b, line, loop_int(i * lanes * TILE_PANEL_PITCH), lanes);
}

/* Only the last vector can be short. The same place in the next block is asked for meanwhile. */
static void load_in_place(const TileTask *task, const Tile *tile, Value column, Value depth,
                          Value *vectors) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->lanes;
  Value line = loop_advance(b, tile_column_address(task, column),
                            offsets_at(b, &task->column_depths, depth));
  Value ahead = loop_advance(b, line, loop_mul(b, task->depth_count, task->column_depths.stride));
  for (int i = 0; i < tile->width; i++) {
    Value at = loop_int(i * lanes), count = {0};
    if (i + 1 == tile->width)
      count = loop_max(b, loop_sub(b, loop_sub(b, task->column_count, column), at), loop_int(0));
    vectors[i] =
        factor_decode(task->body, &task->column_factor, loop_load_first(b, line, at, lanes, count));
    loop_prefetch(b, ahead, at);
  }
}

static Value open_depth(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  Range range = {loop_int(0), task->depth_count};
  if (value_exists(task->prefetch_period)) {
    range.begin = loop_for(b, range.begin, range.end, task->prefetch_period);
    range.end = loop_min(b, loop_add(b, range.begin, task->prefetch_period), range.end);
    prefetch_step(b, &task->next_panels);
  }
  return loop_for(b, range.begin, range.end, loop_int(1));
}

static void close_depth(const TileTask *task) {
  loop_end(task->body->b);
  if (value_exists(task->prefetch_period)) loop_end(task->body->b);
}

static void multiply_vectors(const TileTask *task, const Strip *strip, Value column, int width) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->lanes;
  Tile tile = begin_tile(task, width);
  Value rows[TILE_MOST_HEIGHT];
  tile_point_to_rows(task, strip, rows);
  Value depth = open_depth(task);
  Value offset = offsets_at(b, &strip->depths, depth), vectors[TILE_MOST_VECTORS];
  (tile_packs(task->variant) ? load_from_panels : load_in_place)(task, &tile, column, depth,
                                                                 vectors);
  for (int row = 0; row < tile.height; row++)
    add_products(b, &tile, row, loop_splat(b, loop_load(b, rows[row], offset, 1), lanes), vectors);
  close_depth(task);
  add_to_sums(task, &tile, column);
}

/* The sums of neighbouring lanes of x, and then of y, as many as fit in `lanes`. */
static Value add_pairs(LoopBuilder *b, Value x, Value y, int lanes) {
  int even[LOOP_MAX_LANES], odd[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++) {
    even[lane] = 2 * lane;
    odd[lane] = 2 * lane + 1;
  }
  return loop_add(b, loop_shuffle(b, x, y, even, lanes), loop_shuffle(b, x, y, odd, lanes));
}

/* The sum of the lanes of each vector of a row of the tile, as one vector. */
static Value sum_lanes(LoopBuilder *b, const Tile *tile, int row) {
  Value vectors[TILE_DOT_COLUMNS];
  for (int i = 0; i < TILE_DOT_COLUMNS; i++)
    vectors[i] = loop_get(b, tile->sums[row][i]);
  int lanes = vectors[0].lanes;
  Value sums = add_pairs(b, add_pairs(b, vectors[0], vectors[1], lanes),
                         add_pairs(b, vectors[2], vectors[3], lanes), lanes);
  while (sums.lanes > TILE_DOT_COLUMNS)
    sums = add_pairs(b, sums, sums, sums.lanes / 2);
  return sums;
}

/* A short tile repeats its last column. The next tile's columns are asked for meanwhile. */
static void multiply_dots(const TileTask *task, const Strip *strip, Value column) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int lanes = task->variant->lanes;
  Tile tile = begin_tile(task, TILE_DOT_COLUMNS);
  Value last = loop_sub(b, task->column_count, loop_int(1));
  Value ahead = loop_mul(b, loop_int(tile.width),
                         body_stride(body, task->column_factor.access, task->variant->column_axis));
  Value rows[TILE_MOST_HEIGHT], columns[TILE_DOT_COLUMNS], vectors[TILE_DOT_COLUMNS];
  tile_point_to_rows(task, strip, rows);
  for (int i = 0; i < tile.width; i++)
    columns[i] = tile_column_address(task, loop_min(b, loop_add(b, column, loop_int(i)), last));

  Value depth = loop_for(b, task->depth.begin, task->depth.end, loop_int(lanes));
  Value count = loop_sub(b, task->depth.end, depth);
  for (int i = 0; i < tile.width; i++) {
    vectors[i] = factor_decode(body, &task->column_factor,
                               loop_load_first(b, columns[i], depth, lanes, count));
    loop_prefetch(b, columns[i], loop_add(b, depth, ahead));
  }
  for (int row = 0; row < tile.height; row++) {
    Value stored = loop_load_first(b, rows[row], depth, lanes, count);
    add_products(b, &tile, row, factor_decode(body, &task->row_factor, stored), vectors);
  }
  loop_end(b);

  Tile dots = {tile.height, 1};
  for (int row = 0; row < tile.height; row++)
    dots.sums[row][0] = loop_variable(b, sum_lanes(b, &tile, row));
  add_to_sums(task, &dots, column);
}

Value tile_multiply(const TileTask *task, const Strip *strip, Value column) {
  LoopBuilder *b = task->body->b;
  int wide = task->variant->vectors, lanes = task->variant->lanes;
  if (task->variant->reading == READ_DOTS) {
    multiply_dots(task, strip, column);
    return loop_int(TILE_DOT_COLUMNS);
  }
  if (wide == 1) {
    multiply_vectors(task, strip, column, 1);
    return loop_int(lanes);
  }
  /* A wide tile is taken unless it would overhang, or leave too little for a narrow one. */
  Value left = loop_div_up(b, loop_sub(b, task->column_count, column), loop_int(lanes));
  Value is_wide = loop_or(b, loop_equal(b, left, loop_int(wide)),
                          loop_greater_equal(b, left, loop_int(2 * wide - 1)));
  loop_if(b, is_wide);
  multiply_vectors(task, strip, column, wide);
  loop_else(b);
  multiply_vectors(task, strip, column, wide - 1);
  loop_end(b);
  return loop_select(b, is_wide, loop_int(wide * lanes), loop_int((wide - 1) * lanes));
}
