/* Emits a fusion whose vectors run along an outer axis, so that each lane has a row to itself.
 *
 * A task keeps the totals of a wide block of columns in private arrays, and sweeps across it a few
 * inner positions at a time. Memory is then read in a few long streams, which prefetchers follow.
 */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/streams.h"
#include "lowering/cpu/turning.h"
#include "lowering/schedule/passes.h"

typedef struct Columns {
  const Body *body;
  const NestVariant *variant;
  Range range;
  Value ahead;   /* from the current chunk to what it prefetches */
  Value *totals; /* for each expression, its array if it has one yet */
} Columns;

static Value load_total(const Columns *columns, const Point *point, int expr) {
  LoopBuilder *b = columns->body->b;
  Value at = loop_sub(b, point->index[columns->variant->vector_axis], columns->range.begin);
  return arithmetic_load(b, columns->body->fusion->exprs[expr].dtype, columns->totals[expr], at,
                         point->lanes);
}

static void store_total(const Columns *columns, Value column, int expr, Value total) {
  LoopBuilder *b = columns->body->b;
  arithmetic_store(b, columns->body->fusion->exprs[expr].dtype, columns->totals[expr],
                   loop_sub(b, column, columns->range.begin), total);
}

static Value identity_of(const Columns *columns, int expr) {
  const Body *body = columns->body;
  Value start = arithmetic_identity(body_combiner(body, expr), body->fusion->exprs[expr].dtype);
  return loop_splat(body->b, start, columns->variant->lanes);
}

static void start_totals(Columns *columns, const Pass *pass) {
  LoopBuilder *b = columns->body->b;
  for (int i = 0; i < pass->total_count; i++) {
    int expr = pass->totals[i];
    ScalarType type = arithmetic_memory_type(columns->body->fusion->exprs[expr].dtype);
    columns->totals[expr] = loop_private_array(b, type, NEST_WIDEST_COLUMNS);
    Value column =
        loop_for(b, columns->range.begin, columns->range.end, loop_int(columns->variant->lanes));
    store_total(columns, column, expr, identity_of(columns, expr));
    loop_end(b);
  }
}

static void load_finished_totals(const Columns *columns, Point *point, int passes_done) {
  const Fusion *fusion = columns->body->fusion;
  for (int expr = 0; expr < fusion->expr_count; expr++)
    if (expr_reduces(&fusion->exprs[expr]) && fusion->exprs[expr].depth <= passes_done)
      point->values[expr] = load_total(columns, point, expr);
}

static uint32_t axes_before_chunks(const Columns *columns) {
  return columns->body->fusion->inner & ((1u << columns->variant->chunk_axis) - 1);
}

/* A reduction starts each chunk afresh, so that it adds numbers of like size. A scan carries on. */
static void emit_chunk(const Columns *columns, const Pass *pass, Point *point, Range chunk) {
  const Body *body = columns->body;
  LoopBuilder *b = body->b;
  bool scans = body->fusion->kind == FUSION_SCAN;
  Variable *running = arena_allocate(loop_arena(b), pass->total_count, sizeof *running);
  for (int i = 0; i < pass->total_count; i++)
    running[i] = loop_variable(b, scans ? load_total(columns, point, pass->totals[i])
                                        : identity_of(columns, pass->totals[i]));
  body_hoist(body, point, pass->needs, pass->need_count);

  int first_axis = columns->variant->chunk_axis;
  uint32_t axes = body->fusion->inner & ~axes_before_chunks(columns);
  uint32_t other_axes = axes & ~(1u << first_axis);
  Point step = body_at(body, point, first_axis, loop_for(b, chunk.begin, chunk.end, loop_int(1)));
  body_hoist(body, &step, pass->needs, pass->need_count);
  step = nest_open_axes(body, &step, other_axes, pass->needs, pass->need_count);
  for (int i = 0; i < pass->total_count; i++) {
    Value total = body_accumulate(body, &step, pass->totals[i], loop_get(b, running[i]));
    loop_set(b, running[i], total);
    if (scans) step.values[pass->totals[i]] = total;
  }
  if (!columns->variant->exceeds_caches)
    nest_look_ahead(body, &step);
  else
    nest_prefetch(body, &step, first_axis, columns->ahead);
  if (pass->stores) body_emit_stores(body, &step, false);
  nest_close_axes(body, axes);

  for (int i = 0; i < pass->total_count; i++) {
    int expr = pass->totals[i];
    Value total = loop_get(b, running[i]);
    if (!scans)
      total = arithmetic_combine(b, body_combiner(body, expr), body->fusion->exprs[expr].dtype,
                                 load_total(columns, point, expr), total);
    store_total(columns, point->index[columns->variant->vector_axis], expr, total);
  }
}

static void emit_passes(const Body *body, const NestVariant *variant, const Point *row,
                        Range range) {
  LoopBuilder *b = body->b;
  Columns columns = {body, variant, range,
                     .totals =
                         arena_allocate(loop_arena(b), body->fusion->expr_count, sizeof(Value))};
  Passes passes = passes_of(body);
  Value height = body->extents[variant->chunk_axis];
  Value chunk_height = body->parameters[NEST_INNER_CHUNK];
  for (int number = 0; number < passes.count; number++) {
    start_totals(&columns, &passes.items[number]);
    Point line = nest_open_axes(body, row, axes_before_chunks(&columns), NULL, 0);
    Value top = loop_for(b, loop_int(0), height, chunk_height);
    Range chunk = {top, loop_min(b, loop_add(b, top, chunk_height), height)};
    columns.ahead = streams_steps_ahead(b, chunk_height, chunk.end, height);
    for (Sweep sweep = sweep_over(body, variant, &line, range); sweep_next(&sweep);) {
      load_finished_totals(&columns, &sweep.point, number);
      emit_chunk(&columns, &passes.items[number], &sweep.point, chunk);
    }
    loop_end(b);
    nest_close_axes(body, axes_before_chunks(&columns));
  }
  for (Sweep sweep = sweep_over(body, variant, row, range); sweep_next(&sweep);) {
    load_finished_totals(&columns, &sweep.point, passes.count);
    body_emit_stores(body, &sweep.point, true);
  }
}

static void emit_columns(Body *body, const void *opaque) {
  const NestVariant *variant = opaque;
  body->streams = variant->streams;
  Range range = nest_block(body, NEST_VECTOR_BLOCK, body->extents[variant->vector_axis]);
  Range height = {loop_int(0), body->extents[variant->chunk_axis]};
  Point row = nest_open_rows(body, variant);
  Turning turning = turning_begin(body, variant, &row, range, height);
  emit_passes(&turning.body, variant, &row, range);
  turning_end(&turning);
  nest_close_rows(body, variant);
}

const Schedule cpu_columns = {"columns", emit_columns};
