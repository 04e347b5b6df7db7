/* Packs a block of the column factor into panels, converting it on the way. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/shuffles.h"

/* Where the panel that starts at `column` of the task holds line `depth`. */
static Value panel_line(const TileTask *task, Value column, Value depth) {
  LoopBuilder *b = task->body->b;
  Value line = loop_mul(b, depth, loop_int(tile_width(task->variant)));
  return loop_advance(b, task->panels, loop_add(b, loop_mul(b, column, task->panel_pitch), line));
}

static void pack_along_columns(const TileTask *task, const Offsets *depths) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  const Factor *factor = &task->column_factor;
  LoopBuilder *b = body->b;
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(1));
  Value offset = offsets_at(b, depths, depth);
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(tile_width(variant)));
  Value line = panel_line(task, column, depth);
  for (int lane = 0; lane < tile_width(variant); lane += variant->lanes) {
    Value index = loop_add(b, loop_add(b, task->columns.begin, column), loop_int(lane));
    Value count = loop_max(b, loop_sub(b, task->columns.end, index), loop_int(0));
    Point point =
        body_along(body, &task->batch, variant->column_axis, index, variant->lanes, count);
    point.values[factor->source] = body_load(body, &point, factor->access, offset);
    loop_store(b, line, loop_int(lane), body_value(body, &point, factor->expr));
  }
  loop_end(b);
  loop_end(b);
}

/* Reads one vector from each of a vector's worth of columns, and transposes that square. */
static void pack_along_depth(const TileTask *task, const Offsets *depths) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int access = task->column_factor.access, axis = task->variant->column_axis;
  int lanes = task->variant->lanes, width = tile_width(task->variant);
  Point corner = body_at(body, &task->batch, axis, task->columns.begin);
  Value base = loop_advance(b, body->bases[access],
                            loop_add(b, body_offset(body, &corner, access), depths->start));
  Value last = loop_sub(b, task->column_count, loop_int(1));

  Value panel = loop_for(b, loop_int(0), task->column_count, loop_int(width));
  Value lane = loop_for(b, loop_int(0), loop_int(width), loop_int(lanes));
  Value columns[LOOP_MAX_LANES], square[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    Value column = loop_min(b, loop_add(b, loop_add(b, panel, lane), loop_int(i)), last);
    columns[i] = loop_advance(b, base, loop_mul(b, column, body_stride(body, access, axis)));
  }
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(lanes));
  Value count = loop_sub(b, task->depth_count, depth);
  for (int i = 0; i < lanes; i++)
    square[i] = factor_decode(body, &task->column_factor,
                              loop_load_first(b, columns[i], depth, lanes, count));
  shuffle_transpose(b, square);
  Value line = loop_advance(b, panel_line(task, panel, depth), lane);
  for (int i = 0; i < lanes; i++)
    loop_store(b, line, loop_int(i * width), square[i]);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

void tile_pack(const TileTask *task) {
  Offsets depths = tile_depth_offsets(task, !task->variant->row_side);
  if (task->variant->packs_across)
    pack_along_depth(task, &depths);
  else
    pack_along_columns(task, &depths);
}
