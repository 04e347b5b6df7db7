/* Emits a fusion with no inner axis: straight, or in tiles if some loads run across the stores. */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/shuffles.h"

enum {
  /* Not a power of two, so that a column of the block does not fall into one cache set. */
  BLOCK_PITCH = NEST_TRANSPOSED_COLUMNS + LOOP_MAX_LANES,
  /* Any further loads are gathered. */
  MOST_BLOCKS = 8,
};

static void emit_elementwise(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  body->streams = variant->streams;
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

/* Reads the task's block of one load along its own rows, a few at a time, and leaves it transposed
 * in a private array. Both this and the pass that follows then move through memory in long runs. */
static Value load_block(const Body *body, const NestVariant *variant, const Point *rest, int access,
                        Range rows, Range columns) {
  LoopBuilder *b = body->b;
  int lanes = variant->lanes;
  Value block = loop_private_array(b, body->bases[access].type, NEST_TRANSPOSED_ROWS * BLOCK_PITCH);
  Value stride = body_stride(body, access, variant->vector_axis);
  Value source = loop_advance(b, body->bases[access], body_offset(body, rest, access));

  Value left = loop_for(b, columns.begin, columns.end, loop_int(lanes));
  Value top = loop_for(b, rows.begin, rows.end, loop_int(lanes));
  Value vectors[LOOP_MAX_LANES], last = loop_sub(b, columns.end, loop_int(1));
  for (int i = 0; i < lanes; i++) {
    Value at = loop_fma(b, loop_min(b, loop_add(b, left, loop_int(i)), last), stride, top);
    vectors[i] = loop_load_first(b, source, at, lanes, loop_sub(b, rows.end, top));
    loop_prefetch(b, source, loop_fma(b, loop_int(lanes), stride, at));
  }
  shuffle_transpose(b, vectors);
  Value corner = loop_fma(b, loop_sub(b, top, rows.begin), loop_int(BLOCK_PITCH),
                          loop_sub(b, left, columns.begin));
  for (int i = 0; i < lanes; i++)
    loop_store(b, block, loop_add(b, corner, loop_int(i * BLOCK_PITCH)), vectors[i]);
  loop_end(b);
  loop_end(b);
  return block;
}

static void emit_transpose(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  const NestVariant *variant = opaque;
  body->streams = variant->streams;
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Range rows = nest_block(body, NEST_ROW_BLOCK, body->extents[variant->row_axis]);
  Point rest = nest_open_rest(body, variant);
  Value *blocks = arena_allocate(loop_arena(b), fusion->expr_count, sizeof *blocks);
  for (int i = 0, count = 0; i < fusion->expr_count && count < MOST_BLOCKS; i++) {
    if (!nest_load_is_transposed(fusion, &fusion->exprs[i], variant->vector_axis,
                                 variant->row_axis))
      continue;
    blocks[i] = load_block(body, variant, &rest, fusion->exprs[i].access, rows, columns);
    count++;
  }

  Value index = loop_for(b, rows.begin, rows.end, loop_int(1));
  Point row = body_at(body, &rest, variant->row_axis, index);
  Value start = loop_sub(b, loop_mul(b, loop_sub(b, index, rows.begin), loop_int(BLOCK_PITCH)),
                         columns.begin);
  for (Sweep sweep = sweep_over(body, variant, &row, columns); sweep_next(&sweep);) {
    Value at = loop_add(b, start, sweep.point.index[variant->vector_axis]);
    for (int i = 0; i < fusion->expr_count; i++)
      if (value_exists(blocks[i]))
        sweep.point.values[i] = arithmetic_decode(b, fusion->exprs[i].dtype,
                                                  loop_load(b, blocks[i], at, variant->lanes));
    nest_prefetch_next_row(body, variant, &sweep.point);
    body_emit_stores(body, &sweep.point, true);
  }
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_transpose = {"transpose", emit_transpose};
