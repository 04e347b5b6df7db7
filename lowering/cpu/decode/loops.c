/* Decodes a block of the column factor: into panels, or straight into the sums of a few rows. */
#include "lowering/cpu/decode/loops.h"

#include "lowering/cpu/decode/decoder.h"
#include "lowering/cpu/shuffles.h"

/* More would not leave registers for their scales. */
enum { DOT_LINES = 2 };

/* The lines of panels span few columns, so it takes many to hide the latency of memory. */
enum { SHORT_LINES_AHEAD = 32 };

/* A block of the factor, and where it goes. */
typedef struct Block {
  const TileTask *task;
  const Strip *strip; /* NULL if it goes into panels */
  LoopBuilder *b;
  Decoder decoder;
  Value rows[TILE_MOST_HEIGHT];
} Block;

/* Columns and depths count from the first of the block. */
static Value in_panel(const Block *block, Value column, Value depth, Value *width) {
  const TileTask *task = block->task;
  LoopBuilder *b = block->b;
  TilePlace place = tile_place(b, &task->variant->shape, &task->columns, column);
  *width = place.width;
  return loop_advance(b, tile_panel(task, place),
                      loop_fma(b, depth, place.width, loop_sub(b, column, place.start)));
}

static void store_lines(const Block *block, Value column, Value depth, const Value *lines,
                        int count) {
  Value width, line = in_panel(block, column, depth, &width);
  for (int i = 0; i < count; i++, line = loop_advance(block->b, line, width))
    loop_store(block->b, line, loop_int(0), lines[i]);
}

static Value load_row(const Block *block, int row, Value depth, int lanes, Value count) {
  const TileTask *task = block->task;
  Value offset = offsets_at(block->b, &block->strip->depths, depth);
  Value stored = loop_load_first(block->b, block->rows[row], offset, lanes, count);
  if (task->variant->strip_copy != COPY_NOTHING) return stored;
  return factor_decode(task->body, &task->row_factor, stored);
}

static void add_to_sums(const Block *block, int row, Value column, Value terms) {
  LoopBuilder *b = block->b;
  Value at = loop_fma(b, loop_int(row), block->task->columns.padded, column);
  Value sums = loop_load(b, block->task->sums, at, terms.lanes);
  loop_store(b, block->task->sums, at, loop_add(b, sums, terms));
}

static void hoist(const Block *block, Point *line) {
  body_hoist(block->decoder.body, line, &(int16_t){(int16_t)block->decoder.expr}, 1);
}

/* Opens a loop over the columns, `count` at a time. Past the last, they repeat it. */
static LineWalk open_columns(const Block *block, Point *lines, int count, Value *column) {
  const TileTask *task = block->task;
  const Decoder *decoder = &block->decoder;
  LoopBuilder *b = block->b;
  *column = loop_for(b, loop_int(0), task->column_count, loop_int(count));
  Value first = loop_add(b, task->columns.range.begin, *column);
  Value last = loop_sub(b, task->columns.range.end, loop_int(1));
  for (int i = 0; i < count; i++) {
    lines[i] = decoder_line(decoder, loop_min(b, loop_add(b, first, loop_int(i)), last));
    hoist(block, &lines[i]);
  }
  Value stride = body_stride(decoder->body, decoder->decoding->codes, axes_last(decoder->across));
  return (LineWalk){decoder,     lines, count,
                    task->depth, 1,     loop_mul(b, stride, loop_int(max_i64(count, 4)))};
}

static void pack_along_depth(const Block *block) {
  Point lines[LOOP_MAX_LANES];
  Value column;
  int lanes = block->decoder.lanes;
  for (LineWalk walk = open_columns(block, lines, lanes, &column); line_walk_next(&walk);) {
    shuffle_transpose(block->b, walk.vectors);
    store_lines(block, column, loop_sub(block->b, walk.position, walk.range.begin), walk.vectors,
                lanes);
  }
  loop_end(block->b);
}

/* A single row has two sets of sums, which take turns, to hide the latency of a multiply-add. */
static void multiply_along_depth(const Block *block) {
  const TileTask *task = block->task;
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = block->b;
  Point lines[DOT_LINES];
  Value column;
  LineWalk walk = open_columns(block, lines, DOT_LINES, &column);
  walk.unroll = block->decoder.decoding->unroll;
  int sets = shape->height == 1 ? 2 : 1;
  Tile tile = tile_of_zeros(b, task->type, shape, DOT_LINES);
  Tile tiles[] = {tile, sets > 1 ? tile_of_zeros(b, task->type, shape, DOT_LINES) : tile};
  while (line_walk_next(&walk)) {
    Value inside =
        body_active_lanes(task->body, &(Point){.lanes = tile.lanes, .count = walk.count});
    for (int i = 0; i < tile.width && value_exists(inside); i++)
      walk.vectors[i] = loop_select(b, inside, walk.vectors[i], loop_float(0));
    Value depth = loop_sub(b, walk.position, walk.range.begin);
    for (int row = 0; row < tile.height; row++)
      tile_add_products(&tiles[walk.emitted % sets], row,
                        load_row(block, row, depth, tile.lanes, walk.count), walk.vectors);
  }
  for (int row = 0; row < tile.height; row++)
    for (int i = 0; i < tile.width; i++) {
      Value sums = loop_get(b, tile.sums[row][i]);
      if (sets > 1) sums = loop_add(b, sums, loop_get(b, tiles[1].sums[row][i]));
      add_to_sums(block, row, loop_add(b, column, loop_int(i)),
                  arithmetic_combine_lanes(b, PRIM_ADD, LT_FLOAT32, sums));
    }
  loop_end(b);
}

/* Opens a loop over the depth, a few lines at a time. */
static LineWalk open_depths(const Block *block, Point *lines, Value *depth) {
  const Decoder *decoder = &block->decoder;
  const Body *body = decoder->body;
  LoopBuilder *b = block->b;
  int count = decoder->decoding->lines, fields = decoder->decoding->line_fields;
  uint32_t axes = decoder->across & ~(fields > 1 ? axes_only_last(decoder->across) : 0);
  int axis = axes_last(axes);
  *depth = loop_for(b, loop_int(0), block->task->depth_count, loop_int(count));
  Value word = loop_div(b, loop_add(b, block->task->depth.begin, *depth), loop_int(fields));
  Point first = body_at_flat(body, &decoder->origin, axes, word);
  for (int i = 0; i < count; i++) {
    lines[i] = body_at(body, &first, axis, loop_add(b, first.index[axis], loop_int(i / fields)));
    if (fields > 1)
      lines[i] = body_at(body, &lines[i], axes_last(decoder->across), loop_int(i % fields));
    hoist(block, &lines[i]);
  }
  Value stride = body_stride(body, decoder->decoding->codes, axis);
  Value ahead =
      loop_mul(b, stride, loop_int((block->strip ? 2 * count : SHORT_LINES_AHEAD) / fields));
  return (LineWalk){decoder, lines, count, block->task->columns.range, 1, ahead};
}

static void pack_along_columns(const Block *block) {
  Point lines[DECODING_MOST_LINES];
  Value depth;
  for (LineWalk walk = open_depths(block, lines, &depth); line_walk_next(&walk);)
    store_lines(block, loop_sub(block->b, walk.position, walk.range.begin), depth, walk.vectors,
                walk.line_count);
  loop_end(block->b);
}

static void multiply_along_columns(const Block *block) {
  LoopBuilder *b = block->b;
  int height = block->task->variant->shape.height;
  Point lines[DECODING_MOST_LINES];
  Value depth, factors[TILE_MOST_HEIGHT][DECODING_MOST_LINES] = {0};
  LineWalk walk = open_depths(block, lines, &depth);
  walk.unroll = block->decoder.decoding->unroll;
  for (int row = 0; row < height; row++)
    for (int i = 0; i < walk.line_count; i++)
      factors[row][i] = load_row(block, row, loop_add(b, depth, loop_int(i)), 1, (Value){0});
  while (line_walk_next(&walk)) {
    Value terms[TILE_MOST_HEIGHT] = {0};
    for (int i = 0; i < walk.line_count; i++)
      for (int row = 0; row < height; row++)
        terms[row] = i ? loop_mad(b, factors[row][i], walk.vectors[i], terms[row])
                       : loop_mul(b, factors[row][i], walk.vectors[i]);
    for (int row = 0; row < height; row++)
      add_to_sums(block, row, loop_sub(b, walk.position, walk.range.begin), terms[row]);
  }
  loop_end(b);
}

/* For scalars that the vectors are not made for. */
static void decode_singly(const Block *block) {
  const TileTask *task = block->task;
  const Body *body = block->decoder.body;
  LoopBuilder *b = block->b;
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(1));
  Point line = body_at_flat(body, &task->batch, task->variant->decoding.column_axes,
                            loop_add(b, task->columns.range.begin, column));
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(1));
  Point point =
      body_at_flat(body, &line, body->fusion->inner, loop_add(b, task->depth.begin, depth));
  Value value = body_value(body, &point, block->decoder.expr);
  if (!block->strip) store_lines(block, column, depth, &value, 1);
  for (int row = 0; block->strip && row < task->variant->shape.height; row++)
    add_to_sums(block, row, column, loop_mul(b, load_row(block, row, depth, 1, (Value){0}), value));
  loop_end(b);
  loop_end(b);
}

static void decode_block(const TileTask *task, const Strip *strip, void (*emit)(const Block *)) {
  const Decoding *decoding = &task->variant->decoding;
  LoopBuilder *b = task->body->b;
  Point batch = task->batch;
  batch.known &= ~decoding->column_axes;
  Block block = {task, strip, b,
                 decoder_begin(task->whole_body, decoding, task->column_factor.expr,
                               task->variant->shape.lanes, &batch)};
  if (strip) tile_point_to_rows(task, strip, block.rows);
  bool may_be_unbounded = value_exists(block.decoder.is_bounded);
  if (may_be_unbounded) loop_if(b, block.decoder.is_bounded);
  emit(&block);
  lookup_end(&block.decoder);
  if (!may_be_unbounded) return;
  loop_else(b);
  decode_singly(&block);
  loop_end(b);
}

void decoded_pack(const TileTask *task) {
  decode_block(task, NULL,
               task->variant->decoding.runs_along_depth ? pack_along_depth : pack_along_columns);
}

void decoded_multiply(const TileTask *task, const Strip *strip) {
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = task->body->b;
  Value count = loop_mul(b, task->columns.padded, loop_int(shape->height));
  loop_if(b, loop_equal(b, task->depth.begin, loop_int(0)));
  Value at = loop_for(b, loop_int(0), count, loop_int(shape->lanes));
  loop_store(b, task->sums, at, loop_splat(b, loop_constant(task->type, 0), shape->lanes));
  loop_end(b);
  loop_end(b);
  decode_block(task, strip,
               task->variant->decoding.runs_along_depth ? multiply_along_depth
                                                        : multiply_along_columns);
}
