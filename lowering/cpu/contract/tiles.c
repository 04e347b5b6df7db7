/* Emits the loops of a tiled product, and the tile of multiply-adds inside them. */
#include "lowering/cpu/contract/tiles.h"

/* This task's share of `extent`, which begins at a multiple of `unit`. */
static Range share_of(const Body *body, TileDimension dimension, Value extent, int unit) {
  LoopBuilder *b = body->b;
  Value units = loop_div_up(b, extent, loop_int(unit)), tasks = body->group_count[dimension];
  Value before = loop_mul(b, body->group_id[dimension], units);
  Value begin = loop_mul(b, loop_div(b, before, tasks), loop_int(unit));
  Value end = loop_mul(b, loop_div(b, loop_add(b, before, units), tasks), loop_int(unit));
  return (Range){begin, loop_min(b, end, extent)};
}

static int64_t most_elements(ScalarType type) {
  return TILE_MOST_BYTES / (type_bits(type) / 8);
}

Offsets tile_depth_offsets(const TileTask *task, int side) {
  const Body *body = task->body;
  int access = factor_of(body->fusion, side).access;
  if (task->variant->depth_is_even[side])
    return offsets_even(body, access, body->fusion->inner, task->depth);
  return offsets_listed(body, access, body->fusion->inner, task->depth, TILE_MOST_DEPTH);
}

static Offsets row_offsets(const TileTask *task) {
  uint32_t axes = task->variant->row_axes;
  if (__builtin_popcount(axes) == 1)
    return offsets_even(task->body, task->row_factor.access, axes, task->rows);
  return offsets_listed(task->body, task->row_factor.access, axes, task->rows, TILE_MOST_ROWS);
}

static void multiply_tile(const TileTask *task, const Strip *strip, Value column) {
  LoopBuilder *b = task->body->b;
  int height = task->variant->height, vectors = task->variant->vectors;
  int lanes = task->variant->lanes;
  Variable sums[TILE_MOST_HEIGHT][TILE_MOST_VECTORS];
  for (int row = 0; row < height; row++)
    for (int i = 0; i < vectors; i++)
      sums[row][i] = loop_variable(b, loop_splat(b, loop_constant(task->sums.type, 0), lanes));

  Value panel = loop_advance(b, task->panels, loop_mul(b, column, task->panel_pitch));
  Value depth = loop_for(b, loop_int(0), task->depth_count, loop_int(1));
  Value line = loop_advance(b, panel, loop_mul(b, depth, loop_int(tile_width(task->variant))));
  Value offset = offsets_at(b, &strip->depths, depth), across[TILE_MOST_VECTORS];
  for (int i = 0; i < vectors; i++)
    across[i] = loop_load(b, line, loop_int(i * lanes), lanes);
  for (int row = 0; row < height; row++) {
    Value element = loop_splat(b, loop_load(b, strip->rows[row], offset, 1), lanes);
    for (int i = 0; i < vectors; i++)
      loop_set(b, sums[row][i], loop_fma(b, element, across[i], loop_get(b, sums[row][i])));
  }
  loop_end(b);

  Value target = loop_advance(b, task->sums, column);
  for (int row = 0; row < height; row++) {
    for (int i = 0; i < vectors; i++)
      loop_store(b, target, loop_int(i * lanes), loop_get(b, sums[row][i]));
    target = loop_advance(b, target, task->sums_pitch);
  }
}

/* `first` counts from the task's first row. A short strip repeats its last row. */
static void multiply_strip(const TileTask *task, const Offsets *offsets, const Offsets *depths,
                           Value first, Value height) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int access = task->row_factor.access;
  Value base = loop_advance(b, body->bases[access], body_offset(body, &task->batch, access));
  Value last = loop_add(b, first, loop_sub(b, height, loop_int(1)));
  Strip strip = {.depths = *depths};
  for (int row = 0; row < task->variant->height; row++) {
    Value position = loop_min(b, loop_add(b, first, loop_int(row)), last);
    strip.rows[row] = loop_advance(b, base, offsets_at(b, offsets, position));
  }
  strip = tile_stage(task, &strip, height);
  Value column = loop_for(b, loop_int(0), task->column_count, loop_int(tile_width(task->variant)));
  multiply_tile(task, &strip, column);
  loop_end(b);
}

/* Each block of the depth is summed afresh and then added to those before it, so that rounding
 * errors grow with neither alone. Both the strip and the totals get the result. */
static void add_earlier_blocks(const TileTask *task, Value totals) {
  LoopBuilder *b = task->body->b;
  int lanes = task->variant->lanes;
  Value size = loop_mul(b, task->sums_pitch, loop_int(task->variant->height));
  Value at = loop_for(b, loop_int(0), size, loop_int(lanes));
  loop_if(b, loop_greater(b, task->depth.begin, loop_int(0)));
  loop_store(b, task->sums, at,
             loop_add(b, loop_load(b, totals, at, lanes), loop_load(b, task->sums, at, lanes)));
  loop_end(b);
  loop_store(b, totals, at, loop_load(b, task->sums, at, lanes));
  loop_end(b);
}

static void multiply_block(const TileTask *task, const Offsets *rows, Value whole_depth) {
  LoopBuilder *b = task->body->b;
  Value totals = loop_private_array(b, task->sums.type, most_elements(task->sums.type));
  tile_pack(task);
  Offsets depths = tile_depth_offsets(task, task->variant->row_side);

  Value top = loop_for(b, task->rows.begin, task->rows.end, loop_int(task->variant->height));
  Value first = loop_sub(b, top, task->rows.begin);
  Value height = loop_min(b, loop_sub(b, task->rows.end, top), loop_int(task->variant->height));
  multiply_strip(task, rows, &depths, first, height);
  loop_if(b, loop_less(b, task->depth_count, whole_depth));
  add_earlier_blocks(task, loop_advance(b, totals, loop_mul(b, first, task->sums_pitch)));
  loop_end(b);
  loop_if(b, loop_equal(b, task->depth.end, whole_depth));
  tile_store_sums(task, top, height);
  loop_end(b);
  loop_end(b);
}

static TileTask begin_task(const Body *body, const TileVariant *variant) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  ScalarType type = arithmetic_register_type(fusion->exprs[contraction_of(fusion)].dtype);
  int width = tile_width(variant);
  TileTask task = {body, variant, factor_of(fusion, variant->row_side),
                   factor_of(fusion, !variant->row_side)};
  task.rows = share_of(body, TILE_ROWS, body_size(body, variant->row_axes), variant->height);
  task.columns = share_of(body, TILE_COLUMNS, body->extents[variant->column_axis], width);
  task.column_count = loop_sub(b, task.columns.end, task.columns.begin);
  /* A transposed square may overhang a panel. The odd line spreads panels over the cache's sets. */
  task.panel_pitch = loop_add(b, body->parameters[TILE_DEPTH_BLOCK], loop_int(LOOP_MAX_LANES + 1));
  task.panels =
      loop_private_array(b, type, most_elements(type) + (LOOP_MAX_LANES + 1) * TILE_MOST_COLUMNS);
  task.sums_pitch =
      loop_mul(b, loop_div_up(b, task.column_count, loop_int(width)), loop_int(width));
  task.sums = loop_private_array(b, type, TILE_MOST_HEIGHT * TILE_MOST_COLUMNS + LOOP_MAX_LANES);
  return task;
}

static void emit_tiles(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  TileTask task = begin_task(body, variant);
  Offsets rows = row_offsets(&task);
  uint32_t batch_axes = tile_batch_axes(body->fusion, variant);
  task.batch = body_origin(body);
  if (batch_axes) {
    Range batch = share_of(body, TILE_BATCH, body_size(body, batch_axes), 1);
    Value flat = loop_for(b, batch.begin, batch.end, loop_int(1));
    task.batch = body_at_flat(body, &task.batch, batch_axes, flat);
  }

  Value depth = body_size(body, body->fusion->inner), block = body->parameters[TILE_DEPTH_BLOCK];
  task.depth.begin = loop_for(b, loop_int(0), depth, block);
  task.depth.end = loop_min(b, loop_add(b, task.depth.begin, block), depth);
  task.depth_count = loop_sub(b, task.depth.end, task.depth.begin);
  multiply_block(&task, &rows, depth);
  loop_end(b);
  if (batch_axes) loop_end(b);
}

const Schedule cpu_tiles = {"matmul", emit_tiles};
