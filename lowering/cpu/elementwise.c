/* Emits a fusion with no inner axis, in one of three ways. */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/streams.h"
#include "lowering/cpu/turning.h"

/* Takes `unroll` vectors as one for as long as it can, and returns the columns that are left. */
static Range sweep_widened(const Body *body, const NestVariant *variant, const Point *row,
                           Range columns) {
  LoopBuilder *b = body->b;
  int step = variant->unroll * variant->lanes;
  Value whole_end = range_whole_end(b, columns, step);
  Value index = loop_for(b, columns.begin, whole_end, loop_int(step));
  Point point = body_along(body, row, variant->vector_axis, index, variant->lanes, (Value){0});
  nest_look_ahead(body, &point);
  loop_widen(b, variant->unroll);
  body_emit_stores(body, &point, true);
  loop_end(b);
  return (Range){whole_end, columns.end};
}

/* The same for two vectors whose instructions take turns. */
static Range sweep_pairs(const Body *body, const NestVariant *variant, const Point *row,
                         Range columns) {
  Point pair[2];
  Value whole_end = nest_open_pairs(body, variant, row, columns, pair);
  for (int i = 0; i < 2; i++)
    nest_look_ahead(body, &pair[i]);
  nest_hoist_stores_of_pair(body, pair);
  for (int i = 0; i < 2; i++)
    body_emit_stores(body, &pair[i], true);
  loop_end(body->b);
  return (Range){whole_end, columns.end};
}

static void emit_elementwise(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  body->streams = variant->streams;
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Point row = nest_open_rows(body, variant);
  if (variant->unroll > 1) columns = sweep_widened(body, variant, &row, columns);
  if (body->fusion->kind == FUSION_MAP && variant->lanes > 1 && nest_suits_pairs(body->fusion))
    columns = sweep_pairs(body, variant, &row, columns);
  for (Sweep sweep = sweep_over(body, variant, &row, columns); sweep_next(&sweep);) {
    nest_look_ahead(body, &sweep.point);
    body_emit_stores(body, &sweep.point, body->fusion->kind == FUSION_MAP);
  }
  nest_close_rows(body, variant);
}

const Schedule cpu_elementwise = {"elementwise", emit_elementwise};

/* The row axis is the one that some accesses run along. */
static void emit_transpose(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  body->streams = variant->streams;
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Range rows = nest_block(body, NEST_ROW_BLOCK, body->extents[variant->row_axis]);
  Point rest = nest_open_rest(body, variant);
  Turning turning = turning_begin(body, variant, &rest, columns, rows);
  if (variant->joins_rows) { /* the first row stands for them all */
    Value length = body->extents[variant->vector_axis];
    columns = (Range){loop_mul(body->b, rows.begin, length), loop_mul(body->b, rows.end, length)};
    rows = (Range){loop_int(0), loop_int(1)};
  }
  Value index = loop_for(body->b, rows.begin, rows.end, loop_int(1));
  Point row = body_at(body, &rest, variant->row_axis, index);
  Value ahead = streams_steps_ahead(body->b, loop_int(1), loop_add(body->b, index, loop_int(1)),
                                    body->extents[variant->row_axis]);
  for (Sweep sweep = sweep_over(body, variant, &row, columns); sweep_next(&sweep);) {
    nest_prefetch(&turning.body, &sweep.point, variant->row_axis, ahead);
    body_emit_stores(&turning.body, &sweep.point, true);
  }
  loop_end(body->b);
  turning_end(&turning);
  loop_end(body->b);
}

const Schedule cpu_transpose = {"transpose", emit_transpose};

static void store_interleaved(const Body *body, const Point *line, const Point *points, int count,
                              const Store *store) {
  LoopBuilder *b = body->b;
  int lanes = line->lanes;
  Value parts[HIGHEST_LITERAL_STRIDE];
  for (int i = 0; i < count; i++) {
    Value stored = arithmetic_encode(b, body->fusion->accesses[store->access].dtype,
                                     points[i].values[store->value]);
    parts[i] = loop_splat(b, stored, lanes);
  }
  Value start =
      loop_advance(b, body->bases[store->access], body_offset(body, points, store->access));
  for (int i = 0; i < count; i++) {
    Value first = loop_int(i * lanes), left = line->count;
    if (value_exists(left))
      left = loop_max(b, loop_sub(b, loop_mul(b, left, loop_int(count)), first), loop_int(0));
    loop_store_first(b, start, first, shuffle_interleave(b, parts, count, i), left);
  }
}

/* The row axis is so short that it is written out, and every store is dense across both axes. */
static void emit_interleave(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  const Fusion *fusion = body->fusion;
  int count = (int)fusion->accesses[fusion->stores[0].access].strides[variant->vector_axis];
  Range columns = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Point rest = nest_open_rest(body, variant);
  for (Sweep sweep = sweep_over(body, variant, &rest, columns); sweep_next(&sweep);) {
    Point points[HIGHEST_LITERAL_STRIDE];
    for (int i = 0; i < count; i++) {
      points[i] = body_at(body, &sweep.point, variant->row_axis, loop_int(i));
      for (int store = 0; store < fusion->store_count; store++)
        body_value(body, &points[i], fusion->stores[store].value);
    }
    for (int store = 0; store < fusion->store_count; store++)
      store_interleaved(body, &sweep.point, points, count, &fusion->stores[store]);
  }
  loop_end(body->b);
}

const Schedule cpu_interleave = {"interleave", emit_interleave};
