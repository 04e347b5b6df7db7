/* Packs a block of the column factor into panels, converting it on the way. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/shuffles.h"

Value tile_column_address(const TileTask *task, Value column) {
  const Body *body = task->body;
  int access = task->column_factor.access;
  Point point = body_at(body, &task->batch, task->variant->column_axis,
                        loop_add(body->b, task->columns.begin, column));
  return loop_advance(body->b, body->bases[access], body_offset(body, &point, access));
}

Value tile_panel_line(const TileTask *task, Value column, Value depth) {
  LoopBuilder *b = task->body->b;
  Value line = loop_mul(b, depth, loop_int(task->variant->lanes));
  return loop_advance(b, task->panels, loop_fma(b, column, loop_int(TILE_PANEL_PITCH), line));
}

static void pack_along_columns(const TileTask *task) {
  const Body *body = task->body;
  const Factor *factor = &task->column_factor;
  LoopBuilder *b = body->b;
  NestVariant nest = {task->variant->column_axis, task->variant->lanes};
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(1));
  Value offset = offsets_at(b, &task->column_depths, depth);
  for (Sweep sweep = sweep_over(body, &nest, &task->batch, task->columns); sweep_next(&sweep);) {
    Point *point = &sweep.point;
    Value column = loop_sub(b, point->index[nest.vector_axis], task->columns.begin);
    point->values[factor->source] = body_load(body, point, factor->access, offset);
    loop_store(b, tile_panel_line(task, column, depth), loop_int(0),
               body_value(body, point, factor->expr));
  }
  loop_end(b);
}

/* Reads one vector from each of a panel's columns, and transposes that square. */
static void pack_along_depth(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->lanes;
  Value stride = body_stride(task->body, task->column_factor.access, task->variant->column_axis);
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(lanes));
  Value first = loop_advance(b, tile_column_address(task, column), task->column_depths.start);
  Value last = loop_sub(b, loop_sub(b, task->column_count, column), loop_int(1));

  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(lanes));
  Value count = loop_sub(b, task->depth_count, depth), square[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    Value offset = loop_mul(b, loop_min(b, loop_int(i), last), stride);
    Value stored = loop_load_first(b, loop_advance(b, first, depth), offset, lanes, count);
    square[i] = factor_decode(task->body, &task->column_factor, stored);
  }
  shuffle_transpose(b, square);
  Value line = tile_panel_line(task, column, depth);
  for (int i = 0; i < lanes; i++)
    loop_store(b, line, loop_int(i * lanes), square[i]);
  loop_end(b);
  loop_end(b);
}

void tile_pack(const TileTask *task) {
  if (task->variant->reading == READ_PACKED) pack_along_columns(task);
  if (task->variant->reading == READ_TRANSPOSED) pack_along_depth(task);
}
