/* Emits a fusion with no inner axis: straight, or in tiles if some loads run across the stores. */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/shuffles.h"

static void emit_elementwise(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Point row = nest_open_rows(body, variant);
  for (Sweep sweep = sweep_over(body, variant, &row, columns); sweep_next(&sweep);)
    body_emit_stores(body, &sweep.point, body->fusion->kind == FUSION_MAP);
  nest_close_rows(body, variant);
}

const Schedule cpu_elementwise = {"elementwise", emit_elementwise};

bool nest_load_is_transposed(const Fusion *fusion, const Expr *expr, int vector_axis,
                             int row_axis) {
  if (expr->prim != PRIM_INPUT) return false;
  const int64_t *strides = fusion->accesses[expr->access].strides;
  return strides[row_axis] == 1 && (strides[vector_axis] < LOWEST_LITERAL_STRIDE ||
                                    strides[vector_axis] > HIGHEST_LITERAL_STRIDE);
}

/* Reads the square at `corner` down its columns, and leaves it row by row in a private array. */
static Value load_tile(const Body *body, const NestVariant *variant, const Point *corner,
                       int access, Value row_count) {
  LoopBuilder *b = body->b;
  int lanes = variant->lanes;
  Value first = loop_advance(b, body->bases[access], body_offset(body, corner, access));
  Value last_column = loop_sub(b, corner->count, loop_int(1));
  Value vectors[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    Value column = loop_min(b, loop_int(i), last_column);
    Value offset = loop_mul(b, column, body_stride(body, access, variant->vector_axis));
    vectors[i] = loop_load_first(b, first, offset, lanes, row_count);
  }
  shuffle_transpose(b, vectors);
  Value tile = loop_private_array(b, first.type, lanes * lanes);
  for (int i = 0; i < lanes; i++)
    loop_store(b, tile, loop_int(i * lanes), vectors[i]);
  return tile;
}

static void emit_tile(const Body *body, const NestVariant *variant, const Point *corner,
                      Value row_count) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  Value *tiles = arena_allocate(loop_arena(b), fusion->expr_count, sizeof *tiles);
  for (int i = 0; i < fusion->expr_count; i++)
    if (nest_load_is_transposed(fusion, &fusion->exprs[i], variant->vector_axis, variant->row_axis))
      tiles[i] = load_tile(body, variant, corner, fusion->exprs[i].access, row_count);

  Value row = loop_for(b, loop_int(0), row_count, loop_int(1));
  Point point =
      body_at(body, corner, variant->row_axis, loop_add(b, corner->index[variant->row_axis], row));
  for (int i = 0; i < fusion->expr_count; i++) {
    if (!value_exists(tiles[i])) continue;
    Value stored = loop_load(b, tiles[i], loop_mul(b, row, loop_int(point.lanes)), point.lanes);
    point.values[i] = arithmetic_decode(b, fusion->exprs[i].dtype, stored);
  }
  body_emit_stores(body, &point, true);
  loop_end(b);
}

static void emit_transpose(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  const NestVariant *variant = opaque;
  Value lanes = loop_int(variant->lanes);
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Range rows = nest_block(body, NEST_ROW_BLOCK, body->extents[variant->row_axis]);
  Point rest = nest_open_rest(body, variant);
  Value top = loop_for(b, rows.begin, rows.end, lanes);
  Value row_count = loop_min(b, loop_sub(b, rows.end, top), lanes);
  Point band = body_at(body, &rest, variant->row_axis, top);
  for (Sweep sweep = sweep_over(body, variant, &band, columns); sweep_next(&sweep);)
    emit_tile(body, variant, &sweep.point, row_count);
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_transpose = {"transpose", emit_transpose};
