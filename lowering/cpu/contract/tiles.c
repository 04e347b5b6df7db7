/* Emits the loops of a tiled product: over its batch, its depth and its strips. */
#include "lowering/cpu/contract/tiles.h"

#include "lowering/cpu/contract/crossed.h"
#include "lowering/cpu/contract/finish.h"
#include "lowering/cpu/contract/lines.h"
#include "lowering/cpu/contract/prefetch.h"
#include "lowering/cpu/decode/loops.h"

static Value panels_are(const Body *body, PanelSource source) {
  return loop_equal(body->b, body->parameters[TILE_PANELS], loop_int(source));
}

static Offsets depth_offsets(const TileTask *task, int side) {
  const Body *body = task->body;
  int access = factor_of(body->fusion, side).access;
  if (task->variant->depth_is_even[side])
    return offsets_even(body, access, body->fusion->inner, task->depth);
  return offsets_listed(body, access, body->fusion->inner, task->depth, TILE_MOST_DEPTH);
}

Value tile_list_rows(const TileTask *task, int access) {
  LoopBuilder *b = task->body->b;
  Offsets rows = offsets_listed(task->body, access, task->variant->row_axes, task->rows,
                                TILE_MOST_ROWS + TILE_MOST_HEIGHT);
  Value count = loop_max(b, loop_sub(b, task->rows.end, task->rows.begin), loop_int(1));
  Value last = offsets_at(b, &rows, loop_sub(b, count, loop_int(1)));
  loop_store(b, rows.table, count, loop_splat(b, last, TILE_MOST_HEIGHT));
  return rows.table;
}

/* The lines of a kept panel before the block that begins at this depth. */
static Value lines_before(const TileTask *task, Value depth) {
  LoopBuilder *b = task->body->b;
  return loop_fma(b, loop_div(b, depth, task->body->parameters[TILE_DEPTH_BLOCK]),
                  loop_int(tile_spare_lines(task->variant)), lines_for(task, depth));
}

/* Kept panels span the whole depth, and those of each batch follow the last. */
static Panels find_panels(const TileTask *task, Value own, Value batch) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value block = body->parameters[TILE_DEPTH_BLOCK], depth = body_size(body, body->fusion->inner);
  Value spare = loop_int(tile_spare_lines(task->variant));
  Value head = loop_int(task->variant->is_crossed ? CROSSED_HEAD_LINES : 0);
  Panels panels = {own, loop_add(b, lines_for(task, block), spare), head};
  if (!task->variant->may_keep) return panels;
  Value lanes = loop_int(task->variant->shape.lanes), pitch = lines_for(task, depth);
  if (task->variant->reading == READ_TRANSPOSED)
    pitch = loop_mul(b, loop_div_up(b, pitch, lanes), lanes);
  pitch = loop_fma(b, loop_div_up(b, depth, block), spare, pitch);
  Value columns =
      loop_mul(b, loop_div_up(b, body->extents[task->variant->column_axis], lanes), lanes);
  Value first = loop_mul(b, loop_fma(b, batch, columns, task->columns.range.begin), pitch);
  Value kept = loop_advance(b, body->bases[body->fusion->access_count - 1], first);
  Value earlier_lines = lines_before(task, task->depth.begin);
  Value are_kept = loop_not(b, panels_are(body, PANELS_PRIVATE));
  return (Panels){loop_select(b, are_kept, loop_generic(b, kept), loop_generic(b, own)),
                  loop_select(b, are_kept, pitch, panels.pitch),
                  loop_add(b, loop_select(b, are_kept, earlier_lines, loop_int(0)), head), are_kept,
                  lines_before(task, task->next.depth)};
}

static void prepare_panels(TileTask *task, Value batch) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  if (tile_packs(task->variant)) {
    Value own = loop_private_array(b, task->type, TILE_PANEL_BYTES / tile_element_bytes(task));
    task->next = prefetch_find_next_block(task);
    task->panels = find_panels(task, own, batch);
  }
  if (tile_decodes(task->variant)) {
    if (tile_packs(task->variant)) decoded_pack(task);
    return;
  }
  if (task->variant->may_keep) loop_if(b, loop_not(b, panels_are(body, PANELS_KEPT)));
  task->column_depths = depth_offsets(task, !task->variant->row_side);
  tile_pack(task);
  if (task->variant->is_crossed) crossed_balance_panels(task);
  if (task->variant->may_keep) loop_end(b);
  if (task->variant->is_crossed) task->may_cross = crossed_is_worthwhile(task);
  prefetch_next_block(task);
}

static void multiply_strips(TileTask task, Value table, Range rows, Prefetch *next_strip) {
  const Body *body = task.body;
  LoopBuilder *b = body->b;
  int access = task.row_factor.access;
  Value strip_height = loop_int(task.variant->shape.height);
  Value base = loop_advance(b, body->bases[access], body_offset(body, &task.batch, access));
  Value top = loop_for(b, rows.begin, rows.end, strip_height);
  Value first = loop_sub(b, top, task.rows.begin);
  Value height = loop_min(b, loop_sub(b, rows.end, top), strip_height);
  if (value_exists(task.sums))
    task.sums =
        loop_advance(b, task.sums, loop_mul(b, loop_sub(b, top, rows.begin), task.columns.padded));
  Strip strip = {base, {.table = loop_advance(b, table, first)}, task.row_depths, first, height};
  prefetch_after_strip(&task, next_strip, &strip);
  strip = tile_copy_strip(&task, &strip);
  if (task.variant->is_crossed) task.balanced = crossed_balance_strip(&task, &strip);
  if (task.variant->finishes_tiles) {
    task.rows_ahead = prefetch_rows_ahead(&task, loop_add(b, top, height));
    task.row_bodies = finish_start_rows(&task, &strip);
  }
  if (tile_decodes(task.variant) && !tile_packs(task.variant))
    decoded_multiply(&task, &strip);
  else
    tile_multiply(&task, &strip, next_strip);
  loop_end(b);
}

static Value private_sums(const TileTask *task) {
  return loop_private_array(task->body->b, task->type,
                            TILE_SUMS_BYTES / tile_element_bytes(task) + LOOP_MAX_LANES);
}

/* Each block of the columns has its own while they wait for more of the depth. */
static Value sums_of_block(const TileTask *task, Value are_partial) {
  LoopBuilder *b = task->body->b;
  if (!task->variant->is_crossed) return private_sums(task);
  Value height = loop_int(task->variant->shape.height);
  Value strips = loop_div_up(b, loop_sub(b, task->rows.end, task->rows.begin), height);
  Value skipped = loop_sub(b, task->columns.range.begin, task->all_columns.begin);
  skipped = loop_mul(b, skipped, loop_mul(b, strips, height));
  return loop_advance(b, private_sums(task), loop_select(b, are_partial, skipped, loop_int(0)));
}

static void multiply_block(TileTask *task, Value table) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value whole_depth = body_size(body, body->fusion->inner);
  Prefetch next_strip = prefetch_of_strips(task);
  Value are_partial = loop_less(b, task->depth_count, whole_depth);
  if (task->variant->finishes_tiles) {
    if (task->variant->finishes_any_depth) task->sums = sums_of_block(task, are_partial);
    multiply_strips(*task, table, task->rows, &next_strip);
    return;
  }
  /* With a single block of the depth, all rows can have the same sums, which stay in cache. */
  Value all_sums = sums_of_block(task, are_partial);
  Value sums_step = loop_select(b, are_partial, task->columns.padded, loop_int(0));
  Odometer stored_rows = odometer_at(body, task->variant->row_axes, task->rows.begin);

  Value most = body->parameters[TILE_STORED_ROWS];
  Range rows = {loop_for(b, task->rows.begin, task->rows.end, most)};
  rows.end = loop_min(b, loop_add(b, rows.begin, most), task->rows.end);
  task->sums =
      loop_advance(b, all_sums, loop_mul(b, loop_sub(b, rows.begin, task->rows.begin), sums_step));
  multiply_strips(*task, table, rows, &next_strip);
  loop_if(b, loop_equal(b, task->depth.end, whole_depth));
  task->rows_ahead = prefetch_rows_ahead(task, rows.end);
  tile_store_sums(task, &stored_rows, rows.begin, loop_sub(b, rows.end, rows.begin));
  loop_end(b);
  loop_end(b);
}

/* The depth is one block. */
static void slide_windows(TileTask *task) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value margin = loop_mul(b, loop_int(TILE_SLIDING_HEIGHT), task->columns.padded);
  if (!task->variant->finishes_tiles) task->sums = loop_advance(b, private_sums(task), margin);
  task->rows_ahead = body->parameters[TILE_STORED_ROWS];
  Odometer rows = odometer_at(body, task->variant->row_axes, task->rows.begin);
  Variable done = loop_variable(b, task->rows.begin);
  loop_repeat(b);
  Value top = loop_get(b, done), left = loop_sub(b, task->rows.end, top);
  loop_break_if(b, loop_less_equal(b, left, loop_int(0)));
  Value count = loop_min(b, left, odometer_run_left(body, &rows));
  if (task->variant->finishes_tiles) {
    tile_slide(task, &rows, count);
    odometer_advance(body, &rows, count);
  } else {
    count = loop_min(b, count, body->parameters[TILE_STORED_ROWS]);
    tile_slide(task, &rows, count);
    tile_store_sums(task, &rows, top, count);
  }
  loop_set(b, done, loop_add(b, top, count));
  loop_end(b);
}

static void take_columns(TileTask *task, TileColumns columns) {
  task->columns = columns;
  task->column_count = loop_sub(task->body->b, columns.range.end, columns.range.begin);
}

static TileTask begin_task(const Body *body, const TileVariant *variant) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  ScalarType type = arithmetic_register_type(fusion->exprs[contraction_of(fusion)].dtype);
  TileTask task = {body, variant, type, factor_of(fusion, variant->row_side),
                   factor_of(fusion, !variant->row_side)};
  task.rows =
      range_of_task(body, TILE_ROWS, body_size(body, variant->row_axes), variant->shape.height);
  if (variant->may_keep)
    task.rows.end =
        loop_select(b, panels_are(body, PANELS_TO_KEEP), task.rows.begin, task.rows.end);
  /* A tile that decodes in place is one step along a line, and has no narrower form. */
  TileShape shape = variant->shape;
  if (tile_decodes(variant) && !tile_packs(variant))
    shape = (TileShape){shape.lanes * shape.vectors, .vectors = 1};
  take_columns(&task,
               tile_share_columns(b, &shape, body->extents[variant->column_axis],
                                  body->group_id[TILE_COLUMNS], body->group_count[TILE_COLUMNS]));
  task.all_columns = task.columns.range;
  return task;
}

/* The last column axis stands for them all. A decoded factor cannot follow it past its own extent,
 * so all its steps count as moving along the depth, and the epilogue hoists none. */
static Body join_columns(const Body *body, const TileVariant *variant) {
  Body joined = *body;
  if (!tile_decodes(variant)) return joined;
  const Fusion *fusion = body->fusion;
  Arena *arena = loop_arena(body->b);
  const bool *needs = fusion_needs(arena, fusion, factor_of(fusion, !variant->row_side).expr);
  joined.extents[variant->column_axis] = body_size(body, tile_column_axes(variant));
  joined.axes = arena_copy(arena, body->axes, fusion->expr_count, sizeof *joined.axes);
  for (int i = 0; i < fusion->expr_count; i++)
    if (needs[i] && joined.axes[i]) joined.axes[i] |= fusion->inner;
  return joined;
}

/* The first block of the columns that has a fit panel makes the strips' records for the rest. */
static void multiply_crossed_blocks(TileTask task, Value batch, Value rows) {
  const Body *body = task.body;
  LoopBuilder *b = body->b;
  Variable are_balanced = loop_variable(b, loop_bool(false));
  Value width = loop_select(b, panels_are(body, PANELS_KEPT), body->parameters[TILE_COLUMN_BLOCK],
                            loop_int(TILE_MOST_COLUMNS));
  take_columns(&task, tile_open_blocks(b, &task.columns, width));
  prepare_panels(&task, batch);
  task.are_balanced = loop_get(b, are_balanced);
  loop_set(b, are_balanced, loop_or(b, task.are_balanced, task.may_cross));
  multiply_block(&task, rows);
  loop_end(b);
}

static void multiply_depth_block(TileTask *task, Value batch, Value rows) {
  task->row_depths = depth_offsets(task, task->variant->row_side);
  if (task->variant->is_crossed) {
    multiply_crossed_blocks(*task, batch, rows);
    return;
  }
  prepare_panels(task, batch);
  if (task->variant->window_width)
    slide_windows(task);
  else
    multiply_block(task, rows);
}

static void emit_tiles(Body *whole_body, const void *bytes) {
  const TileVariant *variant = bytes;
  Body joined = join_columns(whole_body, variant), *body = &joined;
  LoopBuilder *b = body->b;
  TileTask task = begin_task(body, variant);
  task.whole_body = whole_body;
  Value rows = {0}, batch = loop_int(0);
  if (!variant->window_width) {
    rows = tile_list_rows(&task, task.row_factor.access);
    if (variant->finishes_tiles) task.epilogue_rows = finish_list_rows(&task);
  }
  uint32_t batch_axes = tile_batch_axes(body->fusion, variant);
  task.batch = body_origin(body);
  for (int axis = 0; axis < variant->column_axis; axis++)
    if (axis_in(tile_column_axes(variant), axis))
      task.batch = body_at(body, &task.batch, axis, loop_int(0));
  if (batch_axes) {
    Range share = range_of_task(body, TILE_BATCH, body_size(body, batch_axes), 1);
    batch = loop_for(b, share.begin, share.end, loop_int(1));
    task.batch = body_at_flat(body, &task.batch, batch_axes, batch);
  }

  Value depth = body_size(body, body->fusion->inner), block = body->parameters[TILE_DEPTH_BLOCK];
  task.depth.begin = loop_for(b, loop_int(0), depth, block);
  task.depth.end = loop_min(b, loop_add(b, task.depth.begin, block), depth);
  task.depth_count = loop_sub(b, task.depth.end, task.depth.begin);
  task.line_count = lines_for(&task, task.depth_count);
  multiply_depth_block(&task, batch, rows);
  loop_end(b);
  if (batch_axes) loop_end(b);
}

const Schedule cpu_tiles = {"matmul", emit_tiles}, cpu_depthwise = {"depthwise", emit_tiles};
