/* Runs a contraction's epilogue over a strip of sums. It is a loop, so there is one copy of it. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/shuffles.h"

/* The side of the squares in which sums are transposed. */
enum { SQUARE = TILE_MOST_HEIGHT };

/* Gives a point its sums, from the run's row `row`. */
static void load_sums(const TileTask *task, Point *point, Value sums, Value row) {
  LoopBuilder *b = task->body->b;
  Value column = loop_sub(b, point->index[task->variant->column_axis], task->columns.range.begin);
  point->values[contraction_of(task->body->fusion)] =
      loop_load(b, sums, loop_fma(b, row, task->columns.padded, column), point->lanes);
}

/* It also asks for what the next rows will load and store. */
static void store_vector(const TileTask *task, Point *point) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  if (variant->prefetches || variant->is_depthwise)
    nest_prefetch(body, point, axes_last(variant->row_axes), task->rows_ahead);
  body_emit_stores(body, point, true);
}

/* Neighbouring rows along the last row axis. */
typedef struct Run {
  const Point *corner;
  Value sums, count;
} Run;

static Point at_row(const TileTask *task, const Run *run, const Point *parent, Value row) {
  int axis = axes_last(task->variant->row_axes);
  return body_at(task->body, parent, axis, loop_add(task->body->b, run->corner->index[axis], row));
}

/* A long epilogue has no registers to spare, and goes along one row or two. An odd last row is its
 * own partner, so both are loaded before either is stored. */
static void store_row_by_row(const TileTask *task, const Run *run, const NestVariant *nest) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int height = nest_suits_pairs(body->fusion) ? 2 : 1, axis = nest->vector_axis;
  Value top = loop_for_nonempty(b, loop_int(0), run->count, loop_int(height));
  Value last = loop_sub(b, run->count, loop_int(1));
  Value rows[] = {top, loop_min(b, loop_add(b, top, loop_int(1)), last)};
  Point lines[2], points[2];
  for (int i = 0; i < height; i++) {
    lines[i] = at_row(task, run, run->corner, rows[i]);
    nest_hoist_stores(body, &lines[i]);
  }
  for (Sweep sweep = sweep_over(body, nest, lines, task->columns.range); sweep_next(&sweep);) {
    for (int i = 0; i < height; i++) {
      points[i] = body_along(body, &lines[i], axis, sweep.point.index[axis], nest->lanes,
                             sweep.point.count);
      load_sums(task, &points[i], run->sums, rows[i]);
    }
    if (height == 2) nest_hoist_stores_of_pair(body, points);
    for (int i = 0; i < height; i++)
      store_vector(task, &points[i]);
  }
  loop_end(b);
}

/* A short one goes down the rows, with what they have in common in registers. */
static void store_down_rows(const TileTask *task, const Run *run, const NestVariant *nest) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Point line = *run->corner;
  line.known &= ~axes_only_last(task->variant->row_axes);
  for (Sweep sweep = sweep_over(body, nest, &line, task->columns.range); sweep_next(&sweep);) {
    nest_hoist_stores(body, &sweep.point);
    Value row = loop_for_nonempty(b, loop_int(0), run->count, loop_int(1));
    Point point = at_row(task, run, &sweep.point, row);
    load_sums(task, &point, run->sums, row);
    store_vector(task, &point);
    loop_end(b);
  }
}

static void store_run_of_rows(const TileTask *task, const Run *run) {
  const Body *body = task->body;
  NestVariant nest = {task->variant->column_axis,
                      nest_interleaved_lanes(body->fusion, task->variant->shape.lanes),
                      .masks_every_vector = body->target->has_mask_registers != 0};
  (nest_waits_for_latency(body->fusion) ? store_row_by_row : store_down_rows)(task, run, &nest);
}

/* A strip may cross from one run of the last row axis into the next, as from one line of an image
 * into another. */
static void store_along_columns(const TileTask *task, const Odometer *rows, Value height) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Variable done = loop_variable(b, loop_int(0));
  loop_repeat(b);
  Value first = loop_get(b, done), count = loop_sub(b, height, first);
  Point corner = odometer_point(body, rows, &task->batch);
  count = loop_min(b, count, odometer_run_left(body, rows));
  Value sums = loop_advance(b, task->sums, loop_mul(b, first, task->columns.padded));
  store_run_of_rows(task, &(Run){&corner, sums, count});
  odometer_advance(body, rows, count);
  loop_set(b, done, loop_add(b, first, count));
  loop_break_if(b, loop_greater_equal(b, loop_get(b, done), height));
  loop_end(b);
}

/* `band` is a vector along the rows, from the strip's row `first` on. */
static void store_along_rows(const TileTask *task, const Point *band, Value first) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Value turned = loop_private_array(b, task->type, (SQUARE + 1) * SQUARE), square[SQUARE];

  Value left = loop_for(b, loop_int(0), task->column_count, loop_int(SQUARE));
  Value sums = loop_advance(b, task->sums, left);
  for (int row = 0; row < SQUARE; row++) {
    square[row] = loop_load(b, sums, loop_int(0), SQUARE);
    if (row + 1 < variant->shape.height) sums = loop_advance(b, sums, task->columns.padded);
  }
  shuffle_transpose(b, square);
  for (int i = 0; i < SQUARE; i++)
    loop_store(b, turned, loop_int(i * SQUARE), square[i]);

  Value count = loop_min(b, loop_sub(b, task->column_count, left), loop_int(SQUARE));
  Value column = loop_for(b, loop_int(0), count, loop_int(1));
  Value index = loop_add(b, loop_add(b, task->columns.range.begin, left), column);
  Point point = body_at(body, band, variant->column_axis, index);
  point.values[contraction_of(body->fusion)] =
      loop_load(b, turned, loop_fma(b, column, loop_int(SQUARE), first), SQUARE);
  body_emit_stores(body, &point, true);
  loop_end(b);
  loop_end(b);
}

/* A strip may cross from one run into the next, as from one image of a batch into another. In a
 * run the last axis stands for them all, and its index goes on past its extent. */
static void store_runs(const TileTask *task, Value top, Value height) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  uint32_t run_axes = task->variant->run_axes, other_axes = task->variant->row_axes & ~run_axes;
  if (!other_axes) {
    Point band = body_along(body, &task->batch, axes_last(run_axes), top, SQUARE, height);
    store_along_rows(task, &band, loop_int(0));
    return;
  }
  Value length = body_size(body, run_axes), bottom = loop_add(b, top, height);
  Value run = loop_for(b, loop_div(b, top, length), loop_div_up(b, bottom, length), loop_int(1));
  Value start = loop_mul(b, run, length), begin = loop_max(b, start, top);
  Value count = loop_sub(b, loop_min(b, loop_add(b, start, length), bottom), begin);
  Point band = body_at_flat(body, &task->batch, other_axes, run);
  band = body_along(body, &band, axes_last(run_axes), loop_sub(b, begin, start), SQUARE, count);
  store_along_rows(task, &band, loop_sub(b, begin, top));
  loop_end(b);
}

void tile_store_sums(const TileTask *task, const Odometer *rows, Value top, Value height) {
  if (task->variant->run_axes)
    store_runs(task, top, height);
  else
    store_along_columns(task, rows, height);
}
