/* Chooses and emits epilogues in registers. */
#include "lowering/cpu/contract/finish.h"

enum {
  MOST_DEPTH = 256,
  MOST_COST = 20, /* enough for a norm, a residual and a hard swish, but for no exponential */
};

/* Whether it takes a few instructions, and plain loads of whole vectors. */
static bool has_short_epilogue(const Fusion *fusion, int column_axis) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->access != NONE && expr->prim != PRIM_INPUT) return false;
  for (int i = 0; i < fusion->access_count; i++)
    if (access_is_per_row(fusion, &fusion->accesses[i]) &&
        (uint64_t)fusion->accesses[i].strides[column_axis] > 1)
      return false;
  return fusion_cost(fusion) <= MOST_COST;
}

/* Without mask registers, a masked store is too slow for every tile to have one. A batch of
 * products is no layer: its depth and its columns may change with each input, and compile both
 * variants.
 *
 * Deep layers gain nothing, but can share the kernels of shallow ones. Those prefetch a weight that
 * is not kept in bursts, which is as good only if its depth is contiguous, and with 16 registers.
 * Crossed tiles prefetch as they go, and gain at any depth. */
void finish_choose(const Target *target, const Fusion *fusion, Tiling *tiling) {
  TileVariant *variant = &tiling->variant;
  bool is_layer = variant->is_like_weight && tile_packs(variant) &&
                  variant->strip_copy == COPY_NOTHING && tiling->batch == 1;
  bool may_finish = (is_layer || variant->window_width) &&
                    (target->has_mask_registers || tiling->columns % variant->shape.lanes == 0) &&
                    has_short_epilogue(fusion, variant->column_axis);
  bool suits_any_depth = variant->is_crossed || (is_layer && !target->has_mask_registers &&
                                                 variant->reading == READ_TRANSPOSED);
  variant->finishes_tiles = may_finish && (suits_any_depth || tiling->depth <= MOST_DEPTH);
  variant->finishes_any_depth = may_finish && suits_any_depth;
}

const Value *finish_list_rows(const TileTask *task) {
  const Fusion *fusion = task->body->fusion;
  Value *lists = arena_allocate(loop_arena(task->body->b), fusion->access_count, sizeof *lists);
  for (int i = 0; i < fusion->access_count; i++) {
    const Access *access = &fusion->accesses[i];
    if (!access_is_per_row(fusion, access) || !(access_axes(access) & task->variant->row_axes))
      continue;
    int twin = fusion_first_alike(fusion, i);
    lists[i] = twin < i ? lists[twin] : tile_list_rows(task, i);
  }
  return lists;
}

static Body start_at_row(const TileTask *task, const Strip *strip, int row) {
  Body body = *task->body;
  LoopBuilder *b = body.b;
  int count = body.fusion->access_count;
  body.bases = arena_copy(loop_arena(b), body.bases, count, sizeof *body.bases);
  for (int i = 0; i < count; i++) {
    if (!value_exists(task->epilogue_rows[i])) continue;
    Value offsets = loop_advance(b, task->epilogue_rows[i], strip->top);
    body.bases[i] = loop_advance(b, body.bases[i], loop_load(b, offsets, loop_int(row), 1));
  }
  return body;
}

const Body *finish_start_rows(const TileTask *task, const Strip *strip) {
  int height = task->variant->shape.height;
  Body *rows = arena_allocate(loop_arena(task->body->b), height, sizeof *rows);
  for (int row = 0; row < height; row++)
    rows[row] = start_at_row(task, strip, row);
  return rows;
}

/* The tile's vector `i`, with what its rows have in common. Only the last can be short. */
static Point enter_vector(const TileTask *task, const Point *parent, const Tile *tile, Value column,
                          int i) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value first = loop_add(b, task->columns.range.begin, column);
  Value index = loop_add(b, first, loop_int(i * tile->lanes)), count = {0};
  if (i + 1 == tile->width && body->target->has_mask_registers)
    count = loop_sub(b, task->columns.range.end, index);
  Point vector = body_along(body, parent, task->variant->column_axis, index, tile->lanes, count);
  nest_hoist_stores(body, &vector);
  return vector;
}

/* A short strip repeats its last row, so no row is stored before all have been loaded. */
static void store_tile(const TileTask *task, const Tile *tile, Value column) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  const Fusion *fusion = body->fusion;
  LoopBuilder *b = body->b;
  int row_axis = axes_last(variant->row_axes);
  const Body *rows = task->row_bodies;
  for (int i = 0; i < tile->width; i++) {
    Point vector = enter_vector(task, &task->batch, tile, column, i);
    Point points[TILE_MOST_HEIGHT];
    for (int row = 0; row < tile->height; row++) {
      points[row] = body_at_flat(body, &vector, variant->row_axes, loop_int(0));
      points[row].values[contraction_of(fusion)] = loop_get(b, tile->sums[row][i]);
      nest_hoist_stores(&rows[row], &points[row]);
    }
    bool starts_line = i * tile->lanes * tile_element_bytes(task) % LINE_BYTES == 0;
    for (int row = 0; row < tile->height; row++) {
      if (starts_line) nest_prefetch(&rows[row], &points[row], row_axis, task->rows_ahead);
      body_emit_stores(&rows[row], &points[row], true);
    }
  }
}

void finish_tile(const TileTask *task, const Tile *tile, Value column) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  if (!task->variant->finishes_any_depth) {
    store_tile(task, tile, column);
    return;
  }
  Value sums = loop_advance(b, task->sums, column);
  loop_if(b, loop_greater(b, task->depth.begin, loop_int(0)));
  tile_add_stored(tile, sums, task->columns.padded);
  loop_end(b);
  loop_if(b, loop_less(b, task->depth.end, body_size(body, body->fusion->inner)));
  tile_store(tile, sums, task->columns.padded, (Value){0});
  loop_else(b);
  store_tile(task, tile, column);
  loop_end(b);
}

void finish_sliding_tile(const TileTask *task, const Point *corner, Range wanted, const Tile *tile,
                         Value column) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int row_axis = axes_last(task->variant->row_axes);
  Point line = *corner;
  line.known &= ~axes_only_last(task->variant->row_axes);
  Point vector = enter_vector(task, &line, tile, column, 0);
  Value count = loop_bitcast(b, loop_sub(b, wanted.end, wanted.begin), TYPE_U64);
  for (int row = 0; row < tile->height; row++) {
    Value place = loop_bitcast(b, loop_sub(b, loop_int(row), wanted.begin), TYPE_U64);
    loop_if(b, loop_less(b, place, count));
    Point point =
        body_at(body, &vector, row_axis, loop_add(b, corner->index[row_axis], loop_int(row)));
    point.values[contraction_of(body->fusion)] = loop_get(b, tile->sums[row][0]);
    nest_prefetch(body, &point, row_axis, task->rows_ahead);
    body_emit_stores(body, &point, true);
    loop_end(b);
  }
}
