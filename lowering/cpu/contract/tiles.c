/* Emits the loops of a tiled product: over its batch, its depth, its strips and their tiles. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/contract/prefetch.h"

/* This task's share of `extent`, which begins at a multiple of `unit`. */
static Range share_of(const Body *body, TileDimension dimension, Value extent, int unit) {
  LoopBuilder *b = body->b;
  Value units = loop_div_up(b, extent, loop_int(unit)), tasks = body->group_count[dimension];
  Value before = loop_mul(b, body->group_id[dimension], units);
  Value begin = loop_mul(b, loop_div(b, before, tasks), loop_int(unit));
  Value end = loop_mul(b, loop_div(b, loop_add(b, before, units), tasks), loop_int(unit));
  return (Range){begin, loop_min(b, end, extent)};
}

static Offsets depth_offsets(const TileTask *task, int side) {
  const Body *body = task->body;
  int access = factor_of(body->fusion, side).access;
  if (task->variant->depth_is_even[side])
    return offsets_even(body, access, body->fusion->inner, task->depth);
  return offsets_listed(body, access, body->fusion->inner, task->depth, TILE_MOST_DEPTH);
}

/* The last row's offset is repeated, for a short strip. */
static Value list_rows(const TileTask *task) {
  LoopBuilder *b = task->body->b;
  Offsets rows = offsets_listed(task->body, task->row_factor.access, task->variant->row_axes,
                                task->rows, TILE_MOST_ROWS + TILE_MOST_HEIGHT);
  Value count = loop_max(b, loop_sub(b, task->rows.end, task->rows.begin), loop_int(1));
  Value last = offsets_at(b, &rows, loop_sub(b, count, loop_int(1)));
  loop_store(b, rows.table, count, loop_splat(b, last, TILE_MOST_HEIGHT));
  return rows.table;
}

/* `rows` are its offsets. */
static Strip find_strip(const TileTask *task, Value rows, Value height) {
  const Body *body = task->body;
  int access = task->row_factor.access;
  Value base = loop_advance(body->b, body->bases[access], body_offset(body, &task->batch, access));
  Strip strip = {base, {.table = rows}, task->row_depths};
  return tile_stage(task, &strip, height);
}

static void multiply_strip(const TileTask *task, const Strip *strip, const Prefetch *prefetches,
                           int prefetch_count) {
  LoopBuilder *b = task->body->b;
  Variable next = loop_variable(b, loop_int(0));
  loop_repeat(b);
  Value column = loop_get(b, next);
  loop_break_if(b, loop_greater_equal(b, column, task->column_count));
  loop_if(b, loop_not_equal(b, task->body->parameters[TILE_PREFETCHES], loop_int(0)));
  for (int i = 0; i < prefetch_count; i++)
    prefetch_step(b, &prefetches[i]);
  loop_end(b);
  loop_set(b, next, loop_add(b, column, tile_multiply(task, strip, column)));
  loop_end(b);
}

static void multiply_block(TileTask *task, Value rows, Value whole_depth) {
  LoopBuilder *b = task->body->b;
  /* With a single block of the depth, every strip can have the same sums, which stay in cache. */
  Value all_sums = loop_private_array(b, task->type,
                                      TILE_SUMS_BYTES / tile_element_bytes(task) + LOOP_MAX_LANES);
  task->depth_count = loop_sub(b, task->depth.end, task->depth.begin);
  task->row_depths = depth_offsets(task, task->variant->row_side);
  task->column_depths = depth_offsets(task, !task->variant->row_side);
  tile_pack(task);
  task->next_panels = prefetch_next_panels(task, &task->prefetch_period);

  Value top = loop_for(b, task->rows.begin, task->rows.end, loop_int(task->variant->height));
  Value first = loop_sub(b, top, task->rows.begin);
  Value height = loop_min(b, loop_sub(b, task->rows.end, top), loop_int(task->variant->height));
  Value is_partial = loop_less(b, task->depth_count, whole_depth);
  task->sums = loop_advance(
      b, all_sums, loop_select(b, is_partial, loop_mul(b, first, task->sums_pitch), loop_int(0)));
  Strip strip = find_strip(task, loop_advance(b, rows, first), height);
  Prefetch results = prefetch_results(task, top, height);
  multiply_strip(task, &strip, (Prefetch[]){results, prefetch_next_strip(task, top)}, 2);

  loop_if(b, loop_equal(b, task->depth.end, whole_depth));
  tile_store_sums(task, top, height);
  loop_end(b);
  loop_end(b);
}

static TileTask begin_task(const Body *body, const TileVariant *variant) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  ScalarType type = arithmetic_register_type(fusion->exprs[contraction_of(fusion)].dtype);
  TileTask task = {body, variant, type, factor_of(fusion, variant->row_side),
                   factor_of(fusion, !variant->row_side)};
  task.rows = share_of(body, TILE_ROWS, body_size(body, variant->row_axes), variant->height);
  task.columns = share_of(body, TILE_COLUMNS, body->extents[variant->column_axis], variant->lanes);
  task.column_count = loop_sub(b, task.columns.end, task.columns.begin);

  if (tile_packs(variant))
    task.panels = loop_private_array(
        b, type, TILE_PACKED_LINE_BYTES / tile_element_bytes(&task) * TILE_PANEL_PITCH);
  /* The last tile of a strip may overhang its columns. */
  Value lanes = loop_int(variant->lanes);
  Value reach = loop_max(b, task.column_count, loop_int((variant->vectors - 1) * variant->lanes));
  task.sums_pitch = loop_mul(b, loop_div_up(b, reach, lanes), lanes);
  return task;
}

static void emit_tiles(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  TileTask task = begin_task(body, variant);
  Value rows = list_rows(&task);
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
  multiply_block(&task, rows, depth);
  loop_end(b);
  if (batch_axes) loop_end(b);
}

const Schedule cpu_tiles = {"matmul", emit_tiles};
