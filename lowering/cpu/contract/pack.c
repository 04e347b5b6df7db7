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
  Value depth = loop_for(b, loop_int(0), task->line_count, loop_int(1));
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

/* A vector of `count` depths from each column. Those past column `last` repeat it. */
static void load_square(const TileTask *task, Value corner, Value last, Value count,
                        Value *square) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Value stride = body_stride(task->body, task->column_factor.access, task->variant->column_axis);
  for (int i = 0; i < lanes; i++) {
    Value offset = loop_mul(b, loop_min(b, loop_int(i), last), stride);
    square[i] = lines_load(task, &task->column_factor, corner, offset, lanes, count);
  }
}

/* As in pack_last_vector, only a short square has masks. */
static void load_square_sparing_masks(const TileTask *task, Value corner, Value last, Value count,
                                      Value *square) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Variable loaded[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    loaded[i] = loop_variable(b, loop_splat(b, loop_constant(task->type, 0), lanes));
  Masking masking = masking_if_short(b, count, tile_square_depth(task->variant), true);
  while (masking_next(&masking)) {
    load_square(task, corner, last, masking.count, square);
    for (int i = 0; i < lanes; i++)
      loop_set(b, loaded[i], square[i]);
  }
  for (int i = 0; i < lanes; i++)
    square[i] = loop_get(b, loaded[i]);
}

/* Reads one vector from each of a vector's columns, and transposes that square. */
static void pack_along_depth(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(lanes));
  Value first = loop_advance(b, tile_column_address(task, column), task->column_depths.start);
  Value last = loop_sub(b, loop_sub(b, task->column_count, column), loop_int(1));
  TilePlace place = tile_place(b, &task->variant->shape, &task->columns, column);
  Value panel = loop_advance(b, tile_panel(task, place), loop_sub(b, column, place.start));

  Value depth =
      loop_for(b, loop_int(0), task->depth_count, loop_int(tile_square_depth(task->variant)));
  Value count = loop_sub(b, task->depth_count, depth), square[LOOP_MAX_LANES];
  Value corner = loop_advance(b, first, depth);
  (task->body->target->has_mask_registers ? load_square : load_square_sparing_masks)(
      task, corner, last, count, square);
  shuffle_transpose_in_loop(b, square);
  Value line = loop_advance(b, panel, loop_mul(b, lines_for(task, depth), place.width));
  for (int i = 0; i < lanes; i++, line = loop_advance(b, line, place.width))
    loop_store(b, line, loop_int(0), square[i]);
  loop_end(b);
  loop_end(b);
}

void tile_pack(const TileTask *task) {
  if (task->variant->reading == READ_PACKED) pack_along_columns(task);
  if (task->variant->reading == READ_TRANSPOSED) pack_along_depth(task);
}
