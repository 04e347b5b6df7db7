/* Finds what a packed product reads and writes next, as rectangles of memory. */
#include "lowering/cpu/contract/prefetch.h"

enum {
  LINE_BYTES = 64,
  /* A core has only so many misses in flight. Past this much of each row of a strip for each tile,
   * the hardware is left to follow the streams that have been started. */
  STRIP_DEPTH_PER_TILE = 128,
};

typedef struct Side {
  Value count, stride;
} Side;

static bool is_unit(Side side) {
  return loop_is_int(side.stride, 1);
}

/* A rectangle of memory, in `steps` steps or else a run at a time. Nothing, unless one of its sides
 * is contiguous. */
static Prefetch rectangle(LoopBuilder *b, Value corner, Side x, Side y, Value steps) {
  if (!is_unit(x) && !is_unit(y)) return (Prefetch){0};
  Side along = is_unit(y) ? y : x, across = is_unit(y) ? x : y;
  return (Prefetch){corner,
                    across.count,
                    across.stride,
                    along.count,
                    value_exists(steps)
                        ? loop_div_up(b, across.count, loop_max(b, steps, loop_int(1)))
                        : loop_int(1),
                    loop_variable(b, loop_int(0))};
}

void prefetch_step(LoopBuilder *b, const Prefetch *prefetch) {
  if (!value_exists(prefetch->corner)) return;
  Value first = loop_get(b, prefetch->next_run);
  Value end = loop_min(b, loop_add(b, first, prefetch->runs_per_step), prefetch->runs);
  loop_set(b, prefetch->next_run, end);
  Value run = loop_for(b, first, end, loop_int(1));
  Value start = loop_advance(b, prefetch->corner, loop_mul(b, run, prefetch->run_stride));
  Value line = loop_int(LINE_BYTES / (type_bits(start.type) / 8));
  loop_prefetch(b, start, loop_for(b, loop_int(0), prefetch->run_length, line));
  loop_end(b);
  loop_end(b);
}

static Value count_tiles(const TileTask *task) {
  int width = task->variant->vectors * task->variant->lanes;
  return loop_div_up(task->body->b, task->column_count, loop_int(width));
}

static Value address_at(const Body *body, const Point *point, int access) {
  return loop_advance(body->b, body->bases[access], body_offset(body, point, access));
}

/* After its last block, a thread mostly goes on to the next task: the next columns, then the next
 * rows, and then the next of the batch. */
Prefetch prefetch_next_panels(const TileTask *task, Value *period) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  if (!variant->prefetches || !variant->depth_is_even[!variant->row_side]) return (Prefetch){0};
  int access = task->column_factor.access, depth_axis = axes_last(body->fusion->inner);
  Value goes_deeper = loop_less(b, task->depth.end, body_size(body, body->fusion->inner));
  Value goes_right = loop_less(b, task->columns.end, body->extents[variant->column_axis]);
  Value goes_down = loop_less(b, task->rows.end, body_size(body, variant->row_axes));
  Value column = loop_select(b, goes_deeper, task->columns.begin,
                             loop_select(b, goes_right, task->columns.end, loop_int(0)));
  Point next = body_at(body, &task->batch, variant->column_axis, column);
  next =
      body_at(body, &next, depth_axis, loop_select(b, goes_deeper, task->depth.end, loop_int(0)));

  Value goes_on = loop_or(b, goes_deeper, loop_or(b, goes_right, goes_down));
  Side depth = {task->depth_count, body_stride(body, access, depth_axis)};
  Side columns = {task->column_count, body_stride(body, access, variant->column_axis)};
  uint32_t batch_axes = tile_batch_axes(body->fusion, variant);
  if (batch_axes) {
    Value *index = &next.index[axes_last(batch_axes)];
    *index = loop_select(b, goes_on, *index, loop_add(b, *index, loop_int(1)));
  } else {
    depth.count = loop_select(b, goes_on, depth.count, loop_int(0));
  }
  Value strips =
      loop_div_up(b, loop_sub(b, task->rows.end, task->rows.begin), loop_int(variant->height));
  Value trips = loop_mul(b, loop_mul(b, strips, count_tiles(task)), task->depth_count);
  Prefetch prefetch = rectangle(b, address_at(body, &next, access), depth, columns, (Value){0});
  if (!value_exists(prefetch.corner)) return prefetch;
  Value is_on = loop_not_equal(b, body->parameters[TILE_PREFETCHES], loop_int(0));
  prefetch.runs = loop_select(b, is_on, prefetch.runs, loop_int(0));
  *period = loop_div(b, trips, loop_max(b, prefetch.runs, loop_int(1)));
  *period = loop_max(b, *period, loop_int(1));
  return prefetch;
}

Prefetch prefetch_next_strip(const TileTask *task, Value top) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  if (!variant->prefetches || !variant->depth_is_even[variant->row_side] ||
      __builtin_popcount(variant->row_axes) > 1)
    return (Prefetch){0};
  int access = task->row_factor.access;
  int row_axis = axes_last(variant->row_axes), depth_axis = axes_last(body->fusion->inner);
  /* Two strips that are read along the rows share each cache line. */
  int ahead = variant->staging == STAGE_ALONG_ROWS ? 2 * TILE_MOST_HEIGHT : variant->height;
  Point next = body_at(body, &task->batch, row_axis, loop_add(b, top, loop_int(ahead)));
  next = body_at(body, &next, depth_axis, task->depth.begin);
  Side rows = {loop_int(variant->height), body_stride(body, access, row_axis)};
  Side depth = {task->depth_count, body_stride(body, access, depth_axis)};
  if (variant->staging == STAGE_ALONG_ROWS)
    rows.stride = loop_int(1);
  else
    depth.count =
        loop_min(b, depth.count, loop_mul(b, count_tiles(task), loop_int(STRIP_DEPTH_PER_TILE)));
  return rectangle(b, address_at(body, &next, access), rows, depth, count_tiles(task));
}

Prefetch prefetch_results(const TileTask *task, Value top, Value height) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  if (!variant->prefetches || __builtin_popcount(variant->row_axes) > 1 || variant->run_axes)
    return (Prefetch){0};
  int access = body->fusion->stores[0].access, row_axis = axes_last(variant->row_axes);
  Point corner = body_at(body, &task->batch, row_axis, top);
  corner = body_at(body, &corner, variant->column_axis, task->columns.begin);
  Value is_last = loop_equal(b, task->depth.end, body_size(body, body->fusion->inner));
  Side rows = {loop_select(b, is_last, height, loop_int(0)), body_stride(body, access, row_axis)};
  Side columns = {task->column_count, body_stride(body, access, variant->column_axis)};
  return rectangle(b, address_at(body, &corner, access), rows, columns, count_tiles(task));
}
