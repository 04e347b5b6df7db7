/* Copies a strip of the row factor to a private array, converting it on the way. */
#include "lowering/cpu/contract/tiles.h"

void tile_point_to_rows(const TileTask *task, const Strip *strip, Value *rows) {
  LoopBuilder *b = task->body->b;
  for (int row = 0; row < task->variant->height; row++)
    rows[row] = loop_advance(b, strip->base, offsets_at(b, &strip->rows, loop_int(row)));
}

static Strip staged_strip(const TileTask *task, int row_stride, int depth_stride) {
  LoopBuilder *b = task->body->b;
  Value array =
      loop_private_array(b, task->type, TILE_MOST_HEIGHT * (TILE_MOST_DEPTH + LOOP_MAX_LANES));
  return (Strip){array, {loop_int(0), loop_int(row_stride)}, {loop_int(0), loop_int(depth_stride)}};
}

/* Takes `lanes` elements of each row at a time. */
static Strip stage_along_depth(const TileTask *task, const Strip *strip, int lanes) {
  LoopBuilder *b = task->body->b;
  Strip staged = staged_strip(task, TILE_MOST_DEPTH + LOOP_MAX_LANES, 1);
  Value sources[TILE_MOST_HEIGHT], targets[TILE_MOST_HEIGHT];
  tile_point_to_rows(task, strip, sources);
  tile_point_to_rows(task, &staged, targets);
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(lanes));
  Value offset = offsets_at(b, &strip->depths, depth);
  Value count = lanes > 1 ? loop_sub(b, task->depth_count, depth) : (Value){0};
  for (int row = 0; row < task->variant->height; row++) {
    Value stored = loop_load_first(b, sources[row], offset, lanes, count);
    loop_store(b, targets[row], depth, factor_decode(task->body, &task->row_factor, stored));
  }
  loop_end(b);
  return staged;
}

static Strip stage_along_rows(const TileTask *task, const Strip *strip, Value height) {
  LoopBuilder *b = task->body->b;
  Strip staged = staged_strip(task, 1, TILE_MOST_HEIGHT);
  Value source = loop_advance(b, strip->base, offsets_at(b, &strip->rows, loop_int(0)));
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(1));
  Value offset = offsets_at(b, &strip->depths, depth);
  Value stored = loop_load_first(b, source, offset, TILE_MOST_HEIGHT, height);
  loop_store(b, staged.base, offsets_at(b, &staged.depths, depth),
             factor_decode(task->body, &task->row_factor, stored));
  loop_end(b);
  return staged;
}

Strip tile_stage(const TileTask *task, const Strip *strip, Value height) {
  switch (task->variant->staging) {
  case STAGE_ALONG_DEPTH: return stage_along_depth(task, strip, task->variant->lanes);
  case STAGE_ALONG_ROWS: return stage_along_rows(task, strip, height);
  case STAGE_SINGLY: return stage_along_depth(task, strip, 1);
  default: return *strip;
  }
}
