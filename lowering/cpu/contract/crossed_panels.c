/* Scales the panels of a crossed product, and finds which are fit.
 *
 * A result's error is in proportion to the norms of its row and its column. A plain sum's error is
 * too, whatever the row holds, if the column's elements are all of about one size. Only then is a
 * panel fit: not if it is sparse or graded, or if all its columns are small at some depth. */
#include "lowering/cpu/contract/crossed.h"

#include <math.h>

/* Shares of a column's scale. In normal draws the geometric mean is about a half. */
static const double LEAST_ELEMENT = 0x1p-20, LEAST_GEOMETRIC_MEAN = 1.0 / 6;
static const double LEAST_PEAK_OF_LINE = 1.0 / 8;

/* A float's bits are nearly its logarithm. Without the lowest of them, a block's sum fits. */
enum { DROPPED_BITS = 9 };
_Static_assert(TILE_MOST_DEPTH <= 1 << DROPPED_BITS, "the logarithms' sum does not overflow");

static Value line_of(const Tile *tile, Value panel, Value depth) {
  return loop_advance(tile->b, panel,
                      loop_mul(tile->b, depth, loop_int(tile->width * tile->lanes)));
}

static Variable filled(const Tile *tile, ScalarType type, double value) {
  return loop_variable(tile->b, loop_splat(tile->b, loop_number(type, value), tile->lanes));
}

/* Returns whether every column is even enough. */
static Value measure_columns(const TileTask *task, const Tile *tile, Value panel, Scales *scales) {
  LoopBuilder *b = tile->b;
  Variable squares[TILE_MOST_VECTORS], least[TILE_MOST_VECTORS], logarithms[TILE_MOST_VECTORS];
  for (int i = 0; i < tile->width; i++) {
    squares[i] = filled(tile, TYPE_F32, 0);
    least[i] = filled(tile, TYPE_F32, INFINITY);
    logarithms[i] = filled(tile, TYPE_I32, 0);
  }
  Value depth = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(1));
  for (int i = 0; i < tile->width; i++) {
    Value y = loop_load(b, line_of(tile, panel, depth), loop_int(i * tile->lanes), tile->lanes);
    Value size = loop_call1(b, "fabs", y);
    Value logarithm = loop_shift_right(b, loop_bitcast(b, size, TYPE_I32), loop_int(DROPPED_BITS));
    loop_set(b, squares[i], loop_fma(b, y, y, loop_get(b, squares[i])));
    loop_set(b, least[i], loop_min(b, loop_get(b, least[i]), size));
    loop_set(b, logarithms[i], loop_add(b, loop_get(b, logarithms[i]), logarithm));
  }
  loop_end(b);

  Value are_even = loop_bool(true), count = loop_convert(b, task->depth_count, TYPE_F32);
  for (int i = 0; i < tile->width; i++) {
    scales[i] = crossed_scales(task, loop_get(b, squares[i]));
    Value root = loop_call1(b, "sqrt", loop_div(b, loop_get(b, squares[i]), count));
    Value mean = loop_div(b, loop_convert(b, loop_get(b, logarithms[i]), TYPE_F32), count);
    mean = loop_shift_left(b, loop_convert(b, mean, TYPE_I32), loop_int(DROPPED_BITS));
    Value is_dense = loop_greater(b, loop_bitcast(b, mean, TYPE_F32),
                                  loop_mul(b, root, loop_float(LEAST_GEOMETRIC_MEAN)));
    Value has_no_zero =
        loop_greater(b, loop_get(b, least[i]), loop_mul(b, root, loop_float(LEAST_ELEMENT)));
    Value is_even = loop_and(b, scales[i].are_safe, loop_and(b, is_dense, has_no_zero));
    are_even = loop_and(b, are_even, loop_all(b, is_even));
  }
  return are_even;
}

/* Returns whether the line has an element of some size. */
static Value scale_line(const Tile *tile, Value start, const Scales *scales, Value *line) {
  LoopBuilder *b = tile->b;
  Value peaks = {0};
  for (int i = 0; i < tile->width; i++) {
    Value place = loop_int(i * tile->lanes);
    line[i] = loop_mul(b, loop_load(b, start, place, tile->lanes), scales[i].to_unit);
    loop_store(b, start, place, line[i]);
    Value size = loop_call1(b, "fabs", line[i]);
    peaks = i == 0 ? size : loop_max(b, peaks, size);
  }
  return loop_any(b, loop_greater(b, peaks, loop_float(LEAST_PEAK_OF_LINE)));
}

/* Adds up the corrections. Returns whether every line has an element of some size. */
static Value scale_columns(const TileTask *task, const Tile *tile, Value panel,
                           const Scales *scales, const Variable *corrections) {
  LoopBuilder *b = tile->b;
  Value end = line_of(tile, panel, task->depth_count);
  for (int i = 0; i < CROSSED_ROUND * tile->width; i++)
    loop_store(b, end, loop_int(i * tile->lanes),
               loop_splat(b, loop_number(TYPE_F32, 0), tile->lanes));
  Variable strong_lines = loop_variable(b, loop_int(0));
  Value round = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(CROSSED_ROUND));
  Value first = line_of(tile, panel, round), lines[CROSSED_ROUND][TILE_MOST_VECTORS];
  for (int k = 0; k < CROSSED_ROUND; k++) {
    Value is_strong = scale_line(tile, line_of(tile, first, loop_int(k)), scales, lines[k]);
    loop_set(b, strong_lines,
             loop_add(b, loop_get(b, strong_lines), loop_convert(b, is_strong, TYPE_I64)));
    for (int i = 0; k > 0 && i < tile->width; i++)
      loop_set(
          b, corrections[i],
          crossed_correct(b, loop_get(b, corrections[i]), k - 1, lines[k - 1][i], lines[k][i]));
  }
  loop_end(b);
  return loop_equal(b, loop_get(b, strong_lines), task->depth_count);
}

static void balance_panel(const TileTask *task, const Tile *tile, Value panel) {
  LoopBuilder *b = tile->b;
  Scales scales[TILE_MOST_VECTORS];
  Variable corrections[TILE_MOST_VECTORS];
  Value are_even = measure_columns(task, tile, panel, scales);
  for (int i = 0; i < tile->width; i++) {
    corrections[i] = filled(tile, TYPE_F32, 0);
    loop_store(b, crossed_column_scales(tile, panel, i), loop_int(0),
               loop_select(b, are_even, scales[i].back, loop_float(1)));
  }
  Variable is_fit = loop_variable(b, are_even);
  loop_if(b, are_even);
  loop_set(b, is_fit, scale_columns(task, tile, panel, scales, corrections));
  loop_end(b);
  for (int i = 0; i < tile->width; i++)
    loop_store(b, crossed_corrections(tile, panel, i), loop_int(0),
               loop_select(b, loop_get(b, is_fit), loop_get(b, corrections[i]), loop_float(NAN)));
}

static Tile wide_tile(const TileTask *task) {
  const TileShape *shape = &task->variant->shape;
  return (Tile){task->body->b, .width = shape->vectors, .lanes = shape->lanes};
}

/* Opens the loop over the panels of the wide tiles. */
static Value open_panels(const TileTask *task, const Tile *tile) {
  LoopBuilder *b = tile->b;
  Value width = loop_int(tile->width * tile->lanes);
  Value end = tile_wide_end(b, &task->columns);
  return tile_panel(task, (TilePlace){loop_for(b, loop_int(0), end, width), width});
}

void crossed_balance_panels(const TileTask *task) {
  Tile tile = wide_tile(task);
  balance_panel(task, &tile, open_panels(task, &tile));
  loop_end(tile.b);
}

Value crossed_is_worthwhile(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  Tile tile = wide_tile(task);
  Variable has_fit = loop_variable(b, loop_bool(false));
  Value first =
      loop_load(b, crossed_corrections(&tile, open_panels(task, &tile), 0), loop_int(0), 1);
  loop_set(b, has_fit, loop_or(b, loop_get(b, has_fit), loop_equal(b, first, first)));
  loop_end(b);
  Value rows = body_size(task->body, task->variant->row_axes);
  return loop_and(b, loop_get(b, has_fit), loop_greater(b, rows, loop_int(CROSSED_FEW_ROWS)));
}
