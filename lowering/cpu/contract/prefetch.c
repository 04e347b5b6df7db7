/* Finds what a packed product reads next, as rectangles of memory. */
#include "lowering/cpu/contract/prefetch.h"

#include "lowering/cpu/contract/crossed.h"
#include "lowering/cpu/streams.h"

enum {
  /* A core has only so many misses in flight. Past this much of each row of a strip for each tile,
   * the hardware is left to follow the streams that have been started. */
  STRIP_DEPTH_PER_TILE = 16,
  SHORT_ROW = 128, /* too short to be a stream, so all of it is asked for */
};

typedef struct Side {
  Value count, stride;
} Side;

static int line_elements(Value pointer) {
  return LINE_BYTES / (type_bits(pointer.type) / 8);
}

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

static void ask_for_run(LoopBuilder *b, const Prefetch *prefetch, Value run) {
  Value start = loop_advance(b, prefetch->corner, loop_mul(b, run, prefetch->run_stride));
  Value line = loop_int(line_elements(start));
  loop_prefetch_far(b, start, loop_for_nonempty(b, loop_int(0), prefetch->run_length, line));
  loop_end(b);
}

void prefetch_one_run(LoopBuilder *b, const Prefetch *prefetch) {
  Value run = loop_get(b, prefetch->next_run);
  loop_if(b, loop_less(b, run, prefetch->runs));
  loop_set(b, prefetch->next_run, loop_add(b, run, loop_int(1)));
  ask_for_run(b, prefetch, run);
  loop_end(b);
}

void prefetch_step(LoopBuilder *b, const Prefetch *prefetch) {
  if (!value_exists(prefetch->corner)) return;
  Value first = loop_get(b, prefetch->next_run);
  Value end = loop_min(b, loop_add(b, first, prefetch->runs_per_step), prefetch->runs);
  loop_set(b, prefetch->next_run, end);
  ask_for_run(b, prefetch, loop_for(b, first, end, loop_int(1)));
  loop_end(b);
}

static Value count_tiles(const TileTask *task) {
  int width = task->variant->shape.vectors * task->variant->shape.lanes;
  return loop_div_up(task->body->b, task->column_count, loop_int(width));
}

static Value address_at(const Body *body, const Point *point, int access) {
  return loop_advance(body->b, body->bases[access], body_offset(body, point, access));
}

/* After the last block of its columns and its depth, a thread mostly goes on to the next task: the
 * next columns, then the next rows, and then the next of the batch. */
NextBlock prefetch_find_next_block(const TileTask *task) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value end = task->columns.range.end;
  Value stays = loop_less(b, end, task->all_columns.end);
  Value goes_deeper = loop_less(b, task->depth.end, body_size(body, body->fusion->inner));
  Value goes_right = loop_less(b, end, body->extents[task->variant->column_axis]);
  Value goes_down = loop_less(b, task->rows.end, body_size(body, task->variant->row_axes));
  Value column = loop_select(b, goes_deeper, task->all_columns.begin,
                             loop_select(b, goes_right, end, loop_int(0)));
  Value depth = loop_select(b, goes_deeper, task->depth.end, loop_int(0));
  return (NextBlock){loop_select(b, stays, end, column),
                     loop_select(b, stays, task->depth.begin, depth),
                     loop_or(b, goes_deeper, loop_or(b, goes_right, goes_down))};
}

static Prefetch next_source(const TileTask *task, Value is_on) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  if (!variant->depth_is_even[!variant->row_side]) return (Prefetch){0};
  int access = task->column_factor.access, depth_axis = axes_last(body->fusion->inner);
  Point next = body_at(body, &task->batch, variant->column_axis, task->next.column);
  next = body_at(body, &next, depth_axis, task->next.depth);

  Value goes_on = task->next.is_of_this_product;
  Side depth = {task->depth_count, body_stride(body, access, depth_axis)};
  Side columns = {task->column_count, body_stride(body, access, variant->column_axis)};
  uint32_t batch_axes = tile_batch_axes(body->fusion, variant);
  if (batch_axes) {
    Value *index = &next.index[axes_last(batch_axes)];
    *index = loop_select(b, goes_on, *index, loop_add(b, *index, loop_int(1)));
  } else {
    depth.count = loop_select(b, goes_on, depth.count, loop_int(0));
  }
  Prefetch prefetch = rectangle(b, address_at(body, &next, access), depth, columns, (Value){0});
  if (value_exists(prefetch.corner))
    prefetch.runs = loop_select(b, is_on, prefetch.runs, loop_int(0));
  return prefetch;
}

static Value is_worthwhile(const Body *body) {
  return loop_not_equal(body->b, body->parameters[TILE_PREFETCHES], loop_int(0));
}

void prefetch_next_block(TileTask *task) {
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = task->body->b;
  if (!task->variant->prefetches) return;
  Value rows = loop_sub(b, task->rows.end, task->rows.begin);
  Value strips = loop_div_up(b, rows, loop_int(shape->height));
  if (task->variant->is_like_weight)
    task->lookahead = lookahead_reciprocal(b, shape, rows, task->panels.are_kept);
  task->next_source =
      next_source(task, loop_and(b, is_worthwhile(task->body), loop_not(b, task->panels.are_kept)));
  if (!value_exists(task->next_source.corner)) return;
  if (prefetch_takes_step_per_strip(task->variant)) {
    task->next_source.runs_per_step =
        loop_div_up(b, task->next_source.runs, loop_max(b, strips, loop_int(1)));
    return;
  }
  if (task->variant->is_crossed) /* only its tall strips have periods */
    strips =
        loop_div_up(b, loop_sub(b, rows, loop_int(shape->short_height)), loop_int(shape->height));
  Value trips = loop_mul(b, loop_mul(b, strips, count_tiles(task)), task->line_count);
  Value period = loop_div(b, trips, loop_max(b, task->next_source.runs, loop_int(1)));
  Value unit = loop_int(task->variant->is_crossed ? CROSSED_ROUND : shape->unroll);
  task->prefetch_period = loop_mul(b, loop_max(b, loop_div(b, period, unit), loop_int(1)), unit);
}

/* The last rows look on into the next product of a batch, if its rows follow theirs. */
Value prefetch_rows_ahead(const TileTask *task, Value end) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value rows = body_size(body, task->variant->row_axes);
  int batch = axes_last(tile_batch_axes(body->fusion, task->variant));
  if (batch != NONE && batch < axes_last(task->variant->row_axes))
    rows = loop_mul(b, rows, loop_sub(b, body->extents[batch], task->batch.index[batch]));
  return streams_steps_ahead(b, body->parameters[TILE_STORED_ROWS], end, rows);
}

Prefetch prefetch_of_strips(const TileTask *task) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  if (!variant->prefetches || !variant->depth_is_even[variant->row_side]) return (Prefetch){0};
  int access = task->row_factor.access;
  Side rows = {loop_int(variant->shape.height),
               body_stride(body, access, axes_last(variant->row_axes))};
  Side depth = {task->depth_count, task->row_depths.stride};
  Value steps = count_tiles(task);
  if (variant->strip_copy == COPY_ALONG_ROWS) {
    rows = (Side){loop_mul(b, rows.count, loop_int(TILE_BAND_STRIPS)), loop_int(1)};
    steps = loop_mul(b, steps, loop_int(TILE_BAND_STRIPS));
  } else {
    /* A crossed strip is read whole before its first tile, so nothing hides its misses. */
    Value per_tile = loop_int(STRIP_DEPTH_PER_TILE << variant->is_crossed);
    depth.count = loop_select(b, loop_less_equal(b, depth.count, loop_int(SHORT_ROW)), depth.count,
                              loop_min(b, depth.count, loop_mul(b, steps, per_tile)));
  }
  Prefetch prefetch = rectangle(b, body->bases[access], rows, depth, steps);
  Value is_first_pass = loop_equal(b, task->columns.range.begin, task->all_columns.begin);
  if (value_exists(prefetch.corner))
    prefetch.runs =
        loop_select(b, loop_and(b, is_worthwhile(body), is_first_pass), prefetch.runs, loop_int(0));
  return prefetch;
}

void prefetch_after_strip(const TileTask *task, Prefetch *prefetch, const Strip *strip) {
  const TileVariant *variant = task->variant;
  LoopBuilder *b = task->body->b;
  if (!value_exists(prefetch->corner)) return;
  Value height = loop_int(variant->shape.height), ahead = height, next_run = loop_int(0);
  if (variant->strip_copy == COPY_ALONG_ROWS) {
    /* The next band, less the line that it may share with this one. */
    Value place = tile_place_in_band(task, strip);
    ahead = loop_fma(b, loop_sub(b, loop_int(TILE_BAND_STRIPS), place), height,
                     loop_int(line_elements(strip->base) - 1));
    next_run = loop_mul(b, place, loop_mul(b, count_tiles(task), prefetch->runs_per_step));
  }
  Value stride = body_stride(task->body, task->row_factor.access, axes_last(variant->row_axes));
  Value offset = loop_fma(b, ahead, stride, offsets_at(b, &strip->rows, loop_int(0)));
  prefetch->corner = loop_advance(b, strip->base, loop_add(b, offset, strip->depths.start));
  loop_set(b, prefetch->next_run, next_run);
}
