/* The innermost loops of tiled products. */
#include "lowering/cpu/contract/registers.h"

_Static_assert(TILE_MOST_VECTORS <= TILE_DOT_COLUMNS, "a tile holds either");

enum {
  /* A tile of 64-byte vectors takes lines from the second-level cache faster than the hardware
   * prefetches them. This many hide that cache's latency, and much of memory's for a lone strip. */
  LINES_AHEAD = 48,
  SHARING_ROWS = 12, /* the fewest that take two strips */
  SHORT_HEIGHT = 4,
  RECIPROCAL_BITS = 20,
};

/* The sums take three quarters of the registers. x86 has no pointers for more than 8 rows. With 16
 * registers, loads and multiply-adds leave a core that issues four a cycle no room for the loop. */
TileShape tile_shape(const Target *target, int64_t element_bytes, int64_t columns) {
  int32_t lanes = (int32_t)min_i64(target->vector_bytes / element_bytes, LOOP_MAX_LANES);
  if (columns <= lanes) return (TileShape){lanes, TILE_MOST_HEIGHT, .vectors = 1, .unroll = 1};
  if (target->vector_registers < 32) return (TileShape){lanes, 6, .vectors = 2, .unroll = 4};
  return (TileShape){lanes, TILE_MOST_HEIGHT, TILE_MOST_VECTORS, .unroll = 1};
}

/* Four rows of three vectors have sums enough to hide the latency of a multiply-add. With 16
 * registers they make fewer loads than six rows of two, and waste less on the last strip. */
TileShape tile_shape_for_weight(const Target *target, TileShape shape) {
  if (shape.vectors == 1) return shape;
  if (target->vector_registers < 32)
    return (TileShape){shape.lanes, SHORT_HEIGHT, TILE_MOST_VECTORS, .unroll = 2};
  shape.short_height = SHORT_HEIGHT;
  return shape;
}

/* Part `index` of `count` even parts of [0, units). */
static Range range_share(LoopBuilder *b, Value units, Value index, Value count) {
  Value before = loop_mul(b, index, units);
  return (Range){loop_div(b, before, count), loop_div(b, loop_add(b, before, units), count)};
}

Range range_of_task(const Body *body, int dimension, Value extent, int unit) {
  LoopBuilder *b = body->b;
  Range units = range_share(b, loop_div_up(b, extent, loop_int(unit)), body->group_id[dimension],
                            body->group_count[dimension]);
  return (Range){loop_mul(b, units.begin, loop_int(unit)),
                 loop_min(b, loop_mul(b, units.end, loop_int(unit)), extent)};
}

static Value first_column(LoopBuilder *b, const TileShape *shape, Value wide_tiles, Value tile) {
  Value narrow_before = loop_max(b, loop_sub(b, tile, wide_tiles), loop_int(0));
  Value vectors = loop_sub(b, loop_mul(b, tile, loop_int(shape->vectors)), narrow_before);
  return loop_mul(b, vectors, loop_int(shape->lanes));
}

TileColumns tile_share_columns(LoopBuilder *b, const TileShape *shape, Value columns, Value index,
                               Value count) {
  Value vectors = loop_div_up(b, columns, loop_int(shape->lanes));
  Value tiles = loop_div_up(b, vectors, loop_int(shape->vectors));
  Value narrow_tiles = loop_sub(b, loop_mul(b, tiles, loop_int(shape->vectors)), vectors);
  Value wide_tiles = loop_max(b, loop_sub(b, tiles, narrow_tiles), loop_int(0));
  Range share = range_share(b, tiles, index, count);
  Value begin = first_column(b, shape, wide_tiles, share.begin);
  Value end = first_column(b, shape, wide_tiles, share.end);
  return (TileColumns){{begin, loop_min(b, end, columns)},
                       loop_sub(b, end, begin),
                       loop_sub(b, first_column(b, shape, wide_tiles, wide_tiles), begin)};
}

Value tile_wide_end(LoopBuilder *b, const TileColumns *columns) {
  return loop_max(b, loop_min(b, columns->wide_part, columns->padded), loop_int(0));
}

TileColumns tile_open_blocks(LoopBuilder *b, const TileColumns *columns, Value width) {
  Value wide = loop_max(b, tile_wide_end(b, columns), loop_int(1));
  Value skipped = loop_for_nonempty(b, loop_int(0), wide, width);
  Value is_last = loop_greater_equal(b, loop_add(b, skipped, width), wide);
  Value padded = loop_select(b, is_last, loop_sub(b, columns->padded, skipped), width);
  Value begin = loop_add(b, columns->range.begin, skipped);
  return (TileColumns){{begin, loop_min(b, loop_add(b, begin, padded), columns->range.end)},
                       padded,
                       loop_sub(b, columns->wide_part, skipped)};
}

bool tile_walk_next(TileWalk *walk) {
  LoopBuilder *b = walk->b;
  int wide = walk->shape->vectors;
  if (walk->width) loop_end(b);
  walk->width = walk->width ? walk->width - 1 : wide;
  if (walk->width == 0 || walk->width < wide - 1) return false;
  Value middle = tile_wide_end(b, walk->columns), padded = walk->columns->padded;
  Range range = walk->width == wide ? (Range){loop_int(0), middle} : (Range){middle, padded};
  walk->column = loop_for(b, range.begin, range.end, loop_int(walk->width * walk->shape->lanes));
  return true;
}

TilePlace tile_place(LoopBuilder *b, const TileShape *shape, const TileColumns *columns,
                     Value column) {
  Value wide = loop_int(shape->vectors * shape->lanes);
  if (shape->vectors == 1) return (TilePlace){column, wide};
  Value narrow = loop_int((shape->vectors - 1) * shape->lanes);
  Value is_wide = loop_less(b, column, columns->wide_part);
  Value within = loop_select(b, is_wide, loop_rem(b, column, wide),
                             loop_rem(b, loop_sub(b, column, columns->wide_part), narrow));
  return (TilePlace){loop_sub(b, column, within), loop_select(b, is_wide, wide, narrow)};
}

Tile tile_of_zeros(LoopBuilder *b, ScalarType type, const TileShape *shape, int width) {
  Tile tile = {b, shape->height, width, shape->lanes, shape->unroll};
  Value zeros = loop_splat(b, loop_constant(type, 0), shape->lanes);
  for (int row = 0; row < tile.height; row++)
    for (int i = 0; i < width; i++)
      tile.sums[row][i] = loop_variable(b, zeros);
  return tile;
}

Tile tile_slice(const Tile *tile, int first, int width) {
  Tile slice = *tile;
  slice.width = width;
  for (int row = 0; row < tile->height; row++)
    for (int i = 0; i < width; i++)
      slice.sums[row][i] = tile->sums[row][first + i];
  return slice;
}

static void add_product(const Tile *tile, Variable sum, Value x, Value y) {
  LoopBuilder *b = tile->b;
  Value before = loop_get(b, sum);
  loop_set(b, sum,
           tile->pairs_depths ? loop_dot_bfloat16(b, before, x, y) : loop_mad(b, x, y, before));
}

void tile_add_products(const Tile *tile, int row, Value x, const Value *others) {
  for (int i = 0; i < tile->width; i++)
    add_product(tile, tile->sums[row][i], x, others[i]);
}

Value lookahead_reciprocal(LoopBuilder *b, const TileShape *shape, Value rows, Value is_on) {
  Value unit = loop_int(shape->short_height ? shape->short_height : shape->height);
  Value computed = loop_mul(b, loop_div_up(b, loop_max(b, rows, loop_int(1)), unit), unit);
  return loop_select(b, is_on, loop_div_up(b, loop_int(1 << RECIPROCAL_BITS), computed),
                     loop_int(0));
}

Lookahead lookahead_share(const Tile *tile, Value panel, Value depth, Value top,
                          Value rows_reciprocal) {
  LoopBuilder *b = tile->b;
  int line_bytes = tile->width * tile->lanes * type_bits(panel.type) / 8;
  Value per_row = loop_mul(b, rows_reciprocal, loop_int(line_bytes));
  Value bits = loop_int(RECIPROCAL_BITS), half = loop_int(1 << (RECIPROCAL_BITS - 1));
  Value start = loop_shift_right(b, loop_mul(b, loop_mul(b, top, depth), per_row), bits);
  Value step = loop_shift_right(b, loop_fma(b, per_row, loop_int(tile->height), half), bits);
  return (Lookahead){loop_advance(b, loop_reinterpret(b, panel, TYPE_U8), start), step};
}

void tile_load_line(const Tile *tile, const TileOperands *operands, Value depth, Value *vectors) {
  LoopBuilder *b = tile->b;
  Value line =
      loop_advance(b, operands->panel, loop_mul(b, depth, loop_int(tile->width * tile->lanes)));
  int line_lanes = LINE_BYTES * 8 / type_bits(line.type);
  for (int i = 0; i < tile->width; i++) {
    vectors[i] = loop_load(b, line, loop_int(i * tile->lanes), tile->lanes);
    if (tile->lanes == line_lanes)
      loop_prefetch(b, line, loop_int(i * tile->lanes + LINES_AHEAD * line_lanes));
    if (!value_exists(operands->exponents[i])) continue;
    Value bits = loop_add(b, loop_bitcast(b, vectors[i], TYPE_I32), operands->exponents[i]);
    vectors[i] = loop_bitcast(b, bits, TYPE_F32);
  }
}

void tile_load_element(const Tile *tile, const TileOperands *operands, int row, Value offset,
                       Value *x) {
  LoopBuilder *b = tile->b;
  for (int i = 0; i < tile->width; i++)
    if (operands->folds_broadcasts)
      x[i] = loop_load_splat(b, operands->rows[row], offset, tile->lanes);
    else
      x[i] = i ? x[0] : loop_splat(b, loop_load(b, operands->rows[row], offset, 1), tile->lanes);
}

void tile_multiply_line(const Tile *tile, const TileOperands *operands, Value depth) {
  Value offset = offsets_at(tile->b, &operands->depths, depth);
  Value x[TILE_MOST_VECTORS], vectors[TILE_MOST_VECTORS];
  tile_load_line(tile, operands, depth, vectors);
  for (int row = 0; row < tile->height; row++) {
    tile_load_element(tile, operands, row, offset, x);
    for (int i = 0; i < tile->width; i++)
      add_product(tile, tile->sums[row][i], x[i], vectors[i]);
  }
}

/* Makes enough requests for as few as SHARING_ROWS to ask for a whole panel between them. */
static void multiply_lines(const Tile *tile, const TileOperands *operands, Value first, int count) {
  LoopBuilder *b = tile->b;
  const Lookahead *ahead = &operands->ahead;
  int line_bytes = tile->width * tile->lanes * type_bits(operands->panel.type) / 8;
  int most_step = line_bytes * tile->height / SHARING_ROWS;
  for (int copy = 0; copy < count; copy++) {
    Value index = loop_add(b, first, loop_int(copy));
    if (value_exists(ahead->start) && (2 * most_step > LINE_BYTES || copy % 2 == 0))
      for (int skip = 0; skip < most_step; skip += LINE_BYTES)
        loop_prefetch_far(b, ahead->start, loop_fma(b, index, ahead->step, loop_int(skip)));
    tile_multiply_line(tile, operands, index);
  }
}

void tile_multiply_steps(const Tile *tile, const TileOperands *operands, Range depth) {
  Value first = loop_for_nonempty(tile->b, depth.begin, depth.end, loop_int(tile->unroll));
  multiply_lines(tile, operands, first, tile->unroll);
  loop_end(tile->b);
}

void tile_multiply_panel(const Tile *tile, const TileOperands *operands, Range depth) {
  LoopBuilder *b = tile->b;
  int unroll = tile->unroll;
  if (unroll == 1) {
    tile_multiply_steps(tile, operands, depth);
    return;
  }
  Value whole_end = range_whole_end(b, depth, unroll);
  multiply_lines(tile, operands, loop_for(b, depth.begin, whole_end, loop_int(unroll)), unroll);
  loop_end(b);
  tile_multiply_line(tile, operands, loop_for(b, whole_end, depth.end, loop_int(1)));
  loop_end(b);
}

void tile_load(const Tile *tile, Value sums, Value pitch) {
  LoopBuilder *b = tile->b;
  for (int row = 0; row < tile->height; row++, sums = loop_advance(b, sums, pitch))
    for (int i = 0; i < tile->width; i++)
      loop_set(b, tile->sums[row][i], loop_load(b, sums, loop_int(i * tile->lanes), tile->lanes));
}

void tile_add_stored(const Tile *tile, Value sums, Value pitch) {
  LoopBuilder *b = tile->b;
  for (int row = 0; row < tile->height; row++, sums = loop_advance(b, sums, pitch))
    for (int i = 0; i < tile->width; i++) {
      Value earlier = loop_load(b, sums, loop_int(i * tile->lanes), tile->lanes);
      loop_set(b, tile->sums[row][i], loop_add(b, loop_get(b, tile->sums[row][i]), earlier));
    }
}

void tile_store(const Tile *tile, Value sums, Value pitch, Value adds) {
  LoopBuilder *b = tile->b;
  if (value_exists(adds)) {
    loop_if(b, adds);
    tile_add_stored(tile, sums, pitch);
    loop_end(b);
  }
  for (int row = 0; row < tile->height; row++, sums = loop_advance(b, sums, pitch))
    for (int i = 0; i < tile->width; i++)
      loop_store(b, sums, loop_int(i * tile->lanes), loop_get(b, tile->sums[row][i]));
}
