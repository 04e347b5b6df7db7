/* Packs a block of the column factor into panels, converting it on the way. */
#include "lowering/cpu/contract/lines.h"

#include "lowering/cpu/masking.h"
#include "lowering/cpu/shuffles.h"

Value tile_column_address(const TileTask *task, Value column) {
  const Body *body = task->body;
  int access = task->column_factor.access;
  Point point = body_at(body, &task->batch, task->variant->column_axis,
                        loop_add(body->b, task->columns.range.begin, column));
  return loop_advance(body->b, body->bases[access], body_offset(body, &point, access));
}

Value tile_panel(const TileTask *task, TilePlace place) {
  LoopBuilder *b = task->body->b;
  Value skipped = loop_mul(b, task->panels.first_line, place.width);
  return loop_advance(b, task->panels.base, loop_fma(b, place.start, task->panels.pitch, skipped));
}

static void pack_vector(const TileTask *task, const Line *source, Value column, Value count,
                        Value target) {
  const Body *body = task->body;
  const Factor *factor = &task->column_factor;
  const TileVariant *variant = task->variant;
  Value values[2];
  for (int k = 0; k < source->depths; k++) {
    Point point =
        body_along(body, &task->batch, variant->column_axis, column, variant->shape.lanes, count);
    point.values[factor->source] = body_load(body, &point, factor->access, source->offsets[k]);
    values[k] = body_value(body, &point, factor->expr);
  }
  loop_store(body->b, target, loop_int(0), line_join(body->b, source, values));
}

/* Without mask registers, masked loads stream from memory up to a third slower. */
static void pack_last_vector(const TileTask *task, const Line *source, Value column, Value target) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  const Access *access = &body->fusion->accesses[task->column_factor.access];
  Value count = loop_sub(b, task->columns.range.end, column);
  bool spares_masks =
      !body->target->has_mask_registers && access->strides[task->variant->column_axis] == 1;
  Masking masking = masking_if_short(b, count, task->variant->shape.lanes, spares_masks);
  while (masking_next(&masking))
    pack_vector(task, source, column, masking.count, target);
}

static void pack_along_columns(const TileTask *task) {
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = task->body->b;
  Value depth = loop_for_nonempty(b, loop_int(0), task->line_count, loop_int(1));
  Line source = line_at(task, &task->column_depths, depth);
  for (TileWalk walk = {b, shape, &task->columns}; tile_walk_next(&walk);) {
    Value width = loop_int(walk.width * shape->lanes);
    Value line = loop_advance(b, tile_panel(task, (TilePlace){walk.column, width}),
                              loop_mul(b, depth, width));
    Value first = loop_add(b, task->columns.range.begin, walk.column);
    for (int i = 0; i < walk.width; i++) {
      Value at = loop_int(i * shape->lanes), column = loop_add(b, first, at);
      if (i + 1 < walk.width)
        pack_vector(task, &source, column, (Value){0}, loop_advance(b, line, at));
      else
        pack_last_vector(task, &source, column, loop_advance(b, line, at));
    }
  }
  loop_end(b);
}

/* A vector of depths from each of a vector's columns, which becomes as many lines of a panel. */
typedef struct Square {
  Value corner, depths, last_column; /* columns past the last repeat it */
  Value first_line, line_width;
} Square;

static Value load_column(const TileTask *task, const Square *square, Value column, Value count) {
  LoopBuilder *b = task->body->b;
  Value stride = body_stride(task->body, task->column_factor.access, task->variant->column_axis);
  Value offset = loop_mul(b, loop_min(b, column, square->last_column), stride);
  return lines_load(task, &task->column_factor, square->corner, offset, task->variant->shape.lanes,
                    count);
}

static void store_lines(LoopBuilder *b, const Square *square, Value first, const Value *lines,
                        int count) {
  Value line = loop_advance(b, square->first_line, loop_mul(b, first, square->line_width));
  for (int i = 0; i < count; i++, line = loop_advance(b, line, square->line_width))
    loop_store(b, line, loop_int(0), lines[i]);
}

/* As in pack_last_vector, only a short square has masks if there are no registers for them. */
static void transpose_at_once(const TileTask *task, const Square *square) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Variable loaded[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    loaded[i] = loop_variable(b, loop_splat(b, loop_constant(task->type, 0), lanes));
  Masking masking = masking_if_short(b, square->depths, tile_square_depth(task->variant),
                                     !task->body->target->has_mask_registers);
  while (masking_next(&masking))
    for (int i = 0; i < lanes; i++)
      loop_set(b, loaded[i], load_column(task, square, loop_int(i), masking.count));
  Value vectors[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    vectors[i] = loop_get(b, loaded[i]);
  shuffle_transpose(b, vectors);
  store_lines(b, square, loop_int(0), vectors, lanes);
}

/* Interleaving four vectors at a time, twice, transposes sixteen. That takes as many shuffles, and
 * a quarter of the code. */
static void transpose_in_fours(const TileTask *task, const Square *square) {
  enum { FOUR = 4, LANES = FOUR * FOUR };
  LoopBuilder *b = task->body->b;
  Value halfway = loop_private_array(b, task->type, LANES * LANES), vectors[FOUR];
  Value group = loop_for(b, loop_int(0), loop_int(FOUR), loop_int(1));
  for (int i = 0; i < FOUR; i++)
    vectors[i] = load_column(task, square, loop_add(b, group, loop_int(i * FOUR)), square->depths);
  shuffle_interleave_all(b, vectors, FOUR);
  Value stored = loop_advance(b, halfway, loop_mul(b, group, loop_int(LANES)));
  for (int i = 0; i < FOUR; i++)
    loop_store(b, stored, loop_int(i * FOUR * LANES), vectors[i]);
  loop_end(b);

  Value line = loop_for(b, loop_int(0), loop_int(LANES), loop_int(FOUR));
  stored = loop_advance(b, halfway, loop_mul(b, line, loop_int(LANES)));
  for (int i = 0; i < FOUR; i++)
    vectors[i] = loop_load(b, stored, loop_int(i * LANES), LANES);
  shuffle_interleave_all(b, vectors, FOUR);
  store_lines(b, square, line, vectors, FOUR);
  loop_end(b);
}

static void pack_along_depth(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(lanes));
  Value first = loop_advance(b, tile_column_address(task, column), task->column_depths.start);
  Value last = loop_sub(b, loop_sub(b, task->column_count, column), loop_int(1));
  TilePlace place = tile_place(b, &task->variant->shape, &task->columns, column);
  Value panel = loop_advance(b, tile_panel(task, place), loop_sub(b, column, place.start));

  Value depth = loop_for_nonempty(b, loop_int(0), task->depth_count,
                                  loop_int(tile_square_depth(task->variant)));
  Square square = {loop_advance(b, first, depth), loop_sub(b, task->depth_count, depth), last,
                   loop_advance(b, panel, loop_mul(b, lines_for(task, depth), place.width)),
                   place.width};
  (lanes == LOOP_MAX_LANES ? transpose_in_fours : transpose_at_once)(task, &square);
  loop_end(b);
  loop_end(b);
}

void tile_pack(const TileTask *task) {
  if (task->variant->reading == READ_PACKED) pack_along_columns(task);
  if (task->variant->reading == READ_TRANSPOSED) pack_along_depth(task);
}
