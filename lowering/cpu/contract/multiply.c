/* Multiplies a strip by each tile of a task's columns, in the way that the variant says. */
#include "lowering/cpu/contract/prefetch.h"

#include "lowering/cpu/contract/crossed.h"
#include "lowering/cpu/contract/finish.h"
#include "lowering/cpu/contract/groups.h"
#include "lowering/cpu/contract/in_place.h"
#include "lowering/cpu/masking.h"

/* Each block of the depth is summed afresh and then added to those before it, so that rounding
 * errors grow with neither alone. */
static void add_to_sums(const TileTask *task, const Tile *tile, Value column) {
  LoopBuilder *b = tile->b;
  tile_store(tile, loop_advance(b, task->sums, column), task->columns.padded,
             loop_greater(b, task->depth.begin, loop_int(0)));
}

static TilePlace place_of(const Tile *tile, Value column) {
  return (TilePlace){column, loop_int(tile->width * tile->lanes)};
}

/* Kept panels stream from memory. The strips share out the asking for this tile's part of the next
 * block. */
static Lookahead look_ahead(const TileTask *task, const Strip *strip, const Tile *tile,
                            Value column) {
  const Panels *panels = &task->panels;
  LoopBuilder *b = tile->b;
  if (!value_exists(task->lookahead)) return (Lookahead){0};
  Value lines = loop_add(b, task->line_count, loop_int(tile_spare_lines(task->variant)));
  Value next_column = loop_add(b, task->next.column, column);
  Value exists = loop_less(b, next_column, task->body->extents[task->variant->column_axis]);
  Value offset = loop_fma(b, loop_sub(b, next_column, task->columns.range.begin), panels->pitch,
                          loop_mul(b, panels->next_line, loop_int(tile->width * tile->lanes)));
  offset = loop_select(b, loop_and(b, panels->are_kept, exists), offset, loop_int(0));
  Value next = loop_advance(b, panels->base, offset);
  return lookahead_share(tile, next, lines, strip->top, task->lookahead);
}

/* Opens a loop over parts of the depth, each of which prefetches a run of the next panels' source.
 * If `period` is no value there is no loop, and no prefetch. Returns the lines of a part. */
static Range periods_begin(const TileTask *task, Value period) {
  LoopBuilder *b = task->body->b;
  if (!value_exists(period)) return (Range){loop_int(0), task->line_count};
  Value first = loop_for_nonempty(b, loop_int(0), task->line_count, period);
  prefetch_one_run(b, &task->next_source);
  return (Range){first, loop_min(b, loop_add(b, first, period), task->line_count)};
}

static void periods_end(LoopBuilder *b, Value period) {
  if (value_exists(period)) loop_end(b);
}

/* The start of the depth goes into the pointers, which leaves the loop one counter. */
static void point_to_strip(const TileTask *task, const Strip *strip, TileOperands *operands) {
  operands->depths = strip->depths;
  Strip started = *strip;
  if (!value_exists(strip->depths.table)) {
    started.base = loop_advance(task->body->b, strip->base, strip->depths.start);
    operands->depths.start = loop_int(0);
  }
  tile_point_to_rows(task, &started, operands->rows);
}

static void multiply_depth(const TileTask *task, const Strip *strip, const Tile *tile,
                           TileOperands operands, Value period) {
  point_to_strip(task, strip, &operands);
  tile_multiply_panel(tile, &operands, periods_begin(task, period));
  periods_end(tile->b, period);
}

static TileOperands operands_of(const TileTask *task, const Strip *strip, const Tile *tile,
                                Value column) {
  return (TileOperands){.panel = tile_panel(task, place_of(tile, column)),
                        .ahead = look_ahead(task, strip, tile, column)};
}

/* Loops are slow to compile, so a fit tile and an unfit one share that of the periods. */
static void multiply_crossed(const TileTask *task, const Strip *strip, const Tile *tile,
                             TileOperands operands) {
  LoopBuilder *b = tile->b;
  Strip scaled = crossed_rows(b, task->balanced);
  Value are_fit = crossed_are_fit(tile, task->balanced, operands.panel);
  loop_if(b, are_fit);
  crossed_begin(tile, task->balanced, operands.panel);
  loop_end(b);
  Range lines = periods_begin(task, task->prefetch_period);
  loop_if(b, are_fit);
  point_to_strip(task, &scaled, &operands);
  crossed_multiply(tile, &operands, lines);
  loop_else(b);
  crossed_undo_scales(tile, &operands);
  point_to_strip(task, strip, &operands);
  tile_multiply_panel(tile, &operands, lines);
  loop_end(b);
  periods_end(b, task->prefetch_period);
  loop_if(b, are_fit);
  crossed_end(tile, task->balanced, operands.panel);
  loop_end(b);
}

/* The last few rows or columns are not worth a crossed tile, or periods, of their own. */
static void multiply_in_crossed_product(const TileTask *task, const Strip *strip, const Tile *tile,
                                        Value column) {
  const TileShape *shape = &task->variant->shape;
  TileOperands operands = operands_of(task, strip, tile, column);
  operands.folds_broadcasts = task->body->target->has_half_width_units;
  bool is_wide = tile->width == shape->vectors;
  if (is_wide && tile->height == shape->height) {
    multiply_crossed(task, strip, tile, operands);
    return;
  }
  if (is_wide) crossed_undo_scales(tile, &operands);
  multiply_depth(task, strip, tile, operands, (Value){0});
}

/* Looking ahead at panels that are not kept costs 4% where the loop is not unrolled, so the full
 * tile of a deep product has a loop for each kind. */
static void multiply_panel(const TileTask *task, const Strip *strip, const Tile *tile,
                           Value column) {
  const TileShape *shape = &task->variant->shape;
  TileOperands operands = operands_of(task, strip, tile, column);
  bool is_full = tile->height == shape->height && tile->width == shape->vectors;
  if (!value_exists(task->lookahead) || shape->unroll > 1 || !is_full ||
      task->variant->finishes_tiles) {
    multiply_depth(task, strip, tile, operands, task->prefetch_period);
    return;
  }
  loop_if(tile->b, task->panels.are_kept);
  multiply_depth(task, strip, tile, operands, (Value){0});
  loop_else(tile->b);
  operands.ahead = (Lookahead){0};
  multiply_depth(task, strip, tile, operands, task->prefetch_period);
  loop_end(tile->b);
}

/* A depthwise tile is one vector wide. `count` is for its loads of the row factor. */
static void multiply_windows(const TileTask *task, const Strip *strip, const Tile *tile,
                             Value column, Value count) {
  LoopBuilder *b = tile->b;
  Value rows[TILE_MOST_HEIGHT], panel = tile_panel(task, place_of(tile, column));
  Value first = loop_add(b, task->columns.range.begin, column);
  tile_point_to_rows(task, strip, rows);
  Value depth = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(1));
  Value weights = loop_load(b, panel, loop_mul(b, depth, loop_int(tile->lanes)), tile->lanes);
  Value offset = loop_add(b, offsets_at(b, &strip->depths, depth), first);
  for (int row = 0; row < tile->height; row++)
    tile_add_products(tile, row, groups_load(task, rows[row], offset, count), &weights);
  loop_end(b);
}

/* A masked load cannot be an operand of the multiply-add, so only a short vector has them. */
static void multiply_depthwise(const TileTask *task, const Strip *strip, const Tile *tile,
                               Value column) {
  Masking masking = masking_if_short(tile->b, groups_readable(task, column), tile->lanes, true);
  while (masking_next(&masking))
    multiply_windows(task, strip, tile, column, masking.count);
}

static void multiply_dots(const TileTask *task, const Strip *strip) {
  LoopBuilder *b = task->body->b;
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(TILE_DOT_COLUMNS));
  Tile dots = in_place_dots(task, strip, column);
  add_to_sums(task, &dots, column);
  loop_end(b);
}

static void multiply_form(const TileTask *task, const Strip *strip, const Tile *tile,
                          Value column) {
  const TileVariant *variant = task->variant;
  if (variant->is_depthwise)
    multiply_depthwise(task, strip, tile, column);
  else if (variant->is_crossed)
    multiply_in_crossed_product(task, strip, tile, column);
  else if (tile_packs(variant))
    multiply_panel(task, strip, tile, column);
  else
    in_place_multiply(task, strip, tile, column);
}

/* Only wide tiles have a short form. A short strip repeats its last row, and so do its sums. */
static void multiply_wide(const TileTask *task, const Strip *strip, const Tile *tile,
                          Value column) {
  LoopBuilder *b = tile->b;
  Tile low = *tile;
  low.height = task->variant->shape.short_height;
  if (!low.height) {
    multiply_form(task, strip, tile, column);
    return;
  }
  Value is_short = loop_less_equal(b, strip->height, loop_int(low.height));
  loop_if(b, is_short);
  multiply_form(task, strip, &low, column);
  loop_else(b);
  multiply_form(task, strip, tile, column);
  loop_end(b);
  loop_if(b, is_short);
  for (int row = low.height; row < tile->height; row++)
    for (int i = 0; i < tile->width; i++)
      loop_set(b, tile->sums[row][i], loop_get(b, low.sums[low.height - 1][i]));
  loop_end(b);
}

static void put_away(const TileTask *task, Tile tile, Value column) {
  if (task->variant->finishes_tiles)
    finish_tile(task, &tile, column);
  else
    add_to_sums(task, &tile, column);
}

/* All forms of the tile meet before its sums are put away, so that code is compiled once. Returns
 * the column after it. */
static Value multiply_tile(const TileTask *task, const Strip *strip, Value column) {
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = task->body->b;
  Tile tile = tile_of_zeros(b, task->type, shape, shape->vectors);
  tile.pairs_depths = task->variant->pairs_depths;
  Value end = loop_add(b, column, loop_int(tile.width * tile.lanes));
  if (tile.width == 1) {
    multiply_wide(task, strip, &tile, column);
    put_away(task, tile, column);
    return end;
  }
  Tile narrow = tile_slice(&tile, 0, tile.width - 1);
  Value is_wide = loop_less(b, column, task->columns.wide_part);
  Value last = loop_sub(b, end, loop_int(tile.lanes));
  loop_if(b, is_wide);
  multiply_wide(task, strip, &tile, column);
  loop_else(b);
  multiply_form(task, strip, &narrow, column);
  loop_end(b);
  put_away(task, narrow, column);
  loop_if(b, is_wide);
  put_away(task, tile_slice(&tile, narrow.width, 1), last);
  loop_end(b);
  return loop_select(b, is_wide, end, last);
}

void tile_multiply(const TileTask *task, const Strip *strip, const Prefetch *prefetch) {
  LoopBuilder *b = task->body->b;
  if (task->variant->reading == READ_DOTS) {
    multiply_dots(task, strip);
    return;
  }
  if (prefetch_takes_step_per_strip(task->variant)) prefetch_step(b, &task->next_source);
  Variable column = loop_variable(b, loop_int(0));
  loop_repeat(b);
  loop_break_if(b, loop_greater_equal(b, loop_get(b, column), task->columns.padded));
  prefetch_step(b, prefetch);
  loop_set(b, column, multiply_tile(task, strip, loop_get(b, column)));
  loop_end(b);
}
