/* Scales a strip of a crossed product into a private copy, if it is fit.
 *
 * It is not if a row has an infinity or a NaN, is all zeros, or is near either end of the range.
 * Nor if it holds only integers or other short numbers, whose plain products may be exact. */
#include "lowering/cpu/contract/crossed.h"

#include "lowering/cpu/shuffles.h"

#include <math.h>

enum {
  HEIGHT = TILE_MOST_HEIGHT,
  LOWEST_BITS = 15, /* clear in every integer under 2^20 */
};

static Value whole_rounds(const TileTask *task) {
  Value round = loop_int(CROSSED_ROUND);
  return loop_mul(task->body->b, loop_div_up(task->body->b, task->depth_count, round), round);
}

/* Copies the rows side by side, with zeros to the end of a round. Returns whether they are fit. */
static Value copy_rows(const TileTask *task, const Strip *strip, Value copy, Scales *scales) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->shape.lanes;
  Value zeros = loop_splat(b, loop_number(TYPE_F32, 0), lanes);
  Variable squares = loop_variable(b, zeros);
  Variable bits = loop_variable(b, loop_bitcast(b, zeros, TYPE_I32));
  Value rows[HEIGHT], x[HEIGHT];
  tile_point_to_rows(task, strip, rows);
  Value depth = loop_for_nonempty(b, loop_int(0), whole_rounds(task), loop_int(lanes));
  Value count = loop_max(b, loop_sub(b, task->depth_count, depth), loop_int(0));
  Value offset =
      offsets_at(b, &strip->depths, loop_select(b, loop_less(b, loop_int(0), count), depth, count));
  for (int row = 0; row < HEIGHT; row++) {
    x[row] = loop_load_first(b, rows[row], offset, lanes, count);
    loop_set(b, bits, loop_or(b, loop_get(b, bits), loop_bitcast(b, x[row], TYPE_I32)));
  }
  shuffle_interleave_all(b, x, HEIGHT);
  Value target = loop_advance(b, copy, loop_mul(b, depth, loop_int(HEIGHT))), sum = zeros;
  for (int i = 0; i < HEIGHT; i++) {
    loop_store(b, target, loop_int(i * lanes), x[i]);
    sum = loop_fma(b, x[i], x[i], sum);
  }
  loop_set(b, squares, loop_add(b, loop_get(b, squares), sum));
  loop_end(b);

  sum = loop_get(b, squares);
  if (lanes > HEIGHT)
    sum = loop_add(b, loop_slice(b, sum, 0, HEIGHT), loop_slice(b, sum, HEIGHT, HEIGHT));
  *scales = crossed_scales(task, sum);
  Value lowest = loop_and(b, loop_get(b, bits), loop_int(LOWEST_BITS));
  return loop_and(b, loop_all(b, scales->are_safe),
                  loop_any(b, loop_not_equal(b, lowest, loop_int(0))));
}

/* Returns the rows' corrections. */
static Value scale_copy(const TileTask *task, Value copy, Value scales) {
  LoopBuilder *b = task->body->b;
  Value zeros = loop_splat(b, loop_number(TYPE_F32, 0), HEIGHT);
  Variable corrections = loop_variable(b, zeros);
  Value round = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(CROSSED_ROUND));
  Value first = loop_advance(b, copy, loop_mul(b, round, loop_int(HEIGHT)));
  Value x[CROSSED_ROUND], pairs = zeros;
  for (int k = 0; k < CROSSED_ROUND; k++) {
    x[k] = loop_mul(b, loop_load(b, first, loop_int(k * HEIGHT), HEIGHT), scales);
    loop_store(b, first, loop_int(k * HEIGHT), x[k]);
    if (k > 0) pairs = crossed_correct(b, pairs, k - 1, x[k - 1], x[k]);
  }
  loop_set(b, corrections, loop_add(b, loop_get(b, corrections), pairs));
  loop_end(b);
  return loop_get(b, corrections);
}

/* With a single block of columns, all strips have the same, which stays in the first-level cache.
 */
static Value find_record(const TileTask *task, const Strip *strip) {
  enum { SPARE_PER_ROW = RECORD_ROWS / HEIGHT + LOOP_MAX_LANES };
  LoopBuilder *b = task->body->b;
  Value records =
      loop_private_array(b, TYPE_F32, CROSSED_MOST_ROWS * (TILE_MOST_DEPTH + SPARE_PER_ROW));
  Value per_row = loop_add(b, task->body->parameters[TILE_DEPTH_BLOCK], loop_int(SPARE_PER_ROW));
  Value is_only_block = loop_equal(b, task->column_count,
                                   loop_sub(b, task->all_columns.end, task->all_columns.begin));
  return loop_advance(b, records,
                      loop_select(b, is_only_block, loop_int(0), loop_mul(b, strip->top, per_row)));
}

Value crossed_balance_strip(const TileTask *task, const Strip *strip) {
  LoopBuilder *b = task->body->b;
  Value record = find_record(task, strip), copy = crossed_rows(b, record).base;
  Scales scales;
  loop_if(b, loop_not(b, task->are_balanced));
  loop_store(b, record, loop_int(RECORD_CORRECTIONS), loop_number(TYPE_F32, NAN));
  Value is_tall = loop_greater(b, strip->height, loop_int(task->variant->shape.short_height));
  loop_if(b, loop_and(b, task->may_cross, is_tall));
  loop_if(b, copy_rows(task, strip, copy, &scales));
  loop_store(b, record, loop_int(RECORD_SCALES), scales.back);
  loop_store(b, record, loop_int(RECORD_CORRECTIONS), scale_copy(task, copy, scales.to_unit));
  loop_end(b);
  loop_end(b);
  loop_end(b);
  return record;
}
