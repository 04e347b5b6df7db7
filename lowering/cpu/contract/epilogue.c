/* Runs a contraction's epilogue over a strip of sums. It is a loop, so there is one copy of it. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/shuffles.h"

/* The side of the squares in which sums are transposed. */
enum { SQUARE = TILE_MOST_HEIGHT };

static void store_along_columns(const TileTask *task, Value top, Value height) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  NestVariant nest = {variant->column_axis, variant->lanes,
                      .masks_every_vector = body->target->has_mask_registers != 0};
  Value row = loop_for(b, loop_int(0), height, loop_int(1));
  Point line = body_at_flat(body, &task->batch, variant->row_axes, loop_add(b, top, row));
  Value sums = loop_advance(b, task->sums,
                            loop_sub(b, loop_mul(b, row, task->sums_pitch), task->columns.begin));
  for (Sweep sweep = sweep_over(body, &nest, &line, task->columns); sweep_next(&sweep);) {
    sweep.point.values[contraction_of(body->fusion)] =
        loop_load(b, sums, sweep.point.index[variant->column_axis], variant->lanes);
    body_emit_stores(body, &sweep.point, true);
  }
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
    if (row + 1 < variant->height) sums = loop_advance(b, sums, task->sums_pitch);
  }
  shuffle_transpose(b, square);
  for (int i = 0; i < SQUARE; i++)
    loop_store(b, turned, loop_int(i * SQUARE), square[i]);

  Value count = loop_min(b, loop_sub(b, task->column_count, left), loop_int(SQUARE));
  Value column = loop_for(b, loop_int(0), count, loop_int(1));
  Value index = loop_add(b, loop_add(b, task->columns.begin, left), column);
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

void tile_store_sums(const TileTask *task, Value top, Value height) {
  if (task->variant->run_axes)
    store_runs(task, top, height);
  else
    store_along_columns(task, top, height);
}
