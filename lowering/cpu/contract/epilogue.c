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

/* The last row axis stands for them all, and its index runs on past its extent. */
static void store_along_rows(const TileTask *task, Value top, Value height) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Value turned = loop_private_array(b, task->type, SQUARE * SQUARE), square[SQUARE];
  Point band = body_along(body, &task->batch, last_axis(variant->row_axes), top, SQUARE, height);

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
  Point point = body_at(body, &band, variant->column_axis, index);
  point.values[contraction_of(body->fusion)] =
      loop_load(b, turned, loop_mul(b, column, loop_int(SQUARE)), SQUARE);
  body_emit_stores(body, &point, true);
  loop_end(b);
  loop_end(b);
}

void tile_store_sums(const TileTask *task, Value top, Value height) {
  if (task->variant->stores_across)
    store_along_rows(task, top, height);
  else
    store_along_columns(task, top, height);
}
