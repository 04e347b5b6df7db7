/* Emits a fusion whose vectors run along an inner axis: one row at a time, in several passes. */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/shuffles.h"
#include "lowering/schedule/passes.h"

enum {
  /* A value that costs this much is kept for later passes, and not computed again. */
  WORTH_KEEPING_COST = 16,
  MOST_KEPT_VALUES = 2,
  /* A term that costs less is ready before the total that it goes into. */
  CHEAP_TERM_COST = 8,
};

typedef struct Kept {
  int expr, pass; /* what is kept, and the pass that computes it */
  Value array;
} Kept;

typedef struct Rows {
  const Body *body;
  const NestVariant *variant;
  Passes passes;
  bool *is_cheap; /* for each pass: the latency of its totals would bound it */
  Kept kept[MOST_KEPT_VALUES];
  int kept_count;
} Rows;

static int *own_costs(const Body *body) {
  int *costs = arena_allocate(loop_arena(body->b), body->fusion->expr_count, sizeof *costs);
  for (int index = 0; index < body->fusion->expr_count; index++) {
    const Expr *expr = &body->fusion->exprs[index];
    if (!(body->axes[index] & body->fusion->inner)) continue;
    for (int i = 0; i < expr->operand_count; i++)
      costs[index] += costs[expr->operands[i]];
    costs[index] += prim_table[expr->prim].cost;
    if (costs[index] > WORTH_KEEPING_COST) costs[index] = WORTH_KEEPING_COST;
  }
  return costs;
}

static bool keep(Rows *rows, int expr, int pass) {
  for (int i = 0; i < rows->kept_count; i++)
    if (rows->kept[i].expr == expr) return true;
  lt_dtype dtype = rows->body->fusion->exprs[expr].dtype;
  int64_t length = FUSION_LONGEST_REVISITED_ROW + LOOP_MAX_LANES;
  if (rows->kept_count == MOST_KEPT_VALUES || __builtin_popcount(rows->body->fusion->inner) > 1 ||
      (rows->kept_count + 1) * length * (int64_t)sizeof(double) > rows->body->target->local_bytes)
    return false;
  Value array = loop_private_array(rows->body->b, arithmetic_memory_type(dtype), length);
  rows->kept[rows->kept_count++] = (Kept){expr, pass, array};
  return true;
}

/* Each pass walks down from what it needs, and stops at costly values that an earlier one had. */
static void survey_passes(Rows *rows) {
  const Body *body = rows->body;
  const Expr *exprs = body->fusion->exprs;
  int count = body->fusion->expr_count, *costs = own_costs(body);
  int *passes_before = arena_allocate(loop_arena(body->b), count, sizeof *passes_before);
  for (int number = 0; number < rows->passes.count; number++) {
    const Pass *pass = &rows->passes.items[number];
    bool *needed = arena_allocate(loop_arena(body->b), count, sizeof *needed);
    rows->is_cheap[number] = true;
    for (int i = 0; i < pass->need_count; i++)
      needed[pass->needs[i]] = true;
    for (int i = 0; i < pass->total_count; i++)
      rows->is_cheap[number] &= costs[exprs[pass->totals[i]].operands[0]] < CHEAP_TERM_COST;
    for (int index = count - 1; index >= 0; index--) {
      if (!needed[index] || (passes_before[index] && expr_reduces(&exprs[index]))) continue;
      bool may_be_fused_away = exprs[index].prim == PRIM_MULTIPLY && body->uses[index] == 1;
      if (passes_before[index] && costs[index] == WORTH_KEEPING_COST && !may_be_fused_away &&
          keep(rows, index, passes_before[index] - 1))
        continue;
      if (!passes_before[index]) passes_before[index] = number + 1;
      for (int i = 0; i < exprs[index].operand_count; i++)
        needed[exprs[index].operands[i]] = true;
    }
  }
}

static void exchange_kept_values(const Rows *rows, int pass, Point *point) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  Value at = point->index[rows->variant->vector_axis];
  for (const Kept *kept = rows->kept; kept < rows->kept + rows->kept_count; kept++)
    if (kept->pass < pass)
      point->values[kept->expr] = arithmetic_decode(b, body->fusion->exprs[kept->expr].dtype,
                                                    loop_load(b, kept->array, at, point->lanes));
  for (const Kept *kept = rows->kept; kept < rows->kept + rows->kept_count; kept++) {
    if (kept->pass != pass) continue;
    Value value = loop_splat(b, body_value(body, point, kept->expr), point->lanes);
    loop_store(b, kept->array, at,
               arithmetic_encode(b, body->fusion->exprs[kept->expr].dtype, value));
  }
}

/* The carry has the total so far in every lane. */
static void emit_scan_step(const Body *body, Point *point, int scan, Variable carry) {
  LoopBuilder *b = body->b;
  const Expr *expr = &body->fusion->exprs[scan];
  Value terms = loop_splat(b, body_value(body, point, expr->operands[0]), point->lanes);
  Value scanned = shuffle_scan(b, expr->attribute, expr->dtype, terms);
  Value before = loop_get(b, carry), last = loop_extract(b, scanned, loop_int(point->lanes - 1));
  point->values[scan] = arithmetic_combine(b, expr->attribute, expr->dtype, before, scanned);
  loop_set(b, carry, arithmetic_combine(b, expr->attribute, expr->dtype, before, last));
}

static void emit_step(const Rows *rows, int number, Point *point, const Variable *totals) {
  const Body *body = rows->body;
  const Pass *pass = &rows->passes.items[number];
  /* The later passes touch no new memory, so the hardware's prefetcher stands still. */
  if (number == 1 && rows->variant->row_axis != NONE)
    nest_prefetch(body, point, rows->variant->row_axis, loop_int(1));
  if (rows->passes.count == 1) nest_look_ahead(body, point);
  exchange_kept_values(rows, number, point);
  for (int i = 0; i < pass->total_count; i++) {
    if (body->fusion->kind == FUSION_SCAN)
      emit_scan_step(body, point, pass->totals[i], totals[i]);
    else
      loop_set(body->b, totals[i],
               body_accumulate(body, point, pass->totals[i], loop_get(body->b, totals[i])));
  }
  if (pass->stores) body_emit_stores(body, point, false);
}

/* Several sets of totals hide the latency of combining. Returns the range that is left. */
static Range emit_unrolled_steps(const Rows *rows, int number, const Point *line,
                                 const Variable *totals, int unroll) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  int axis = rows->variant->vector_axis, lanes = rows->variant->lanes;
  Range range = {loop_int(0), body->extents[axis]};
  if (unroll == 1) return range;
  Value whole_end = range_whole_end(b, range, unroll * lanes);
  Value first = loop_for(b, range.begin, whole_end, loop_int(unroll * lanes));
  for (int copy = 0; copy < unroll; copy++) {
    Value index = loop_add(b, first, loop_int(copy * lanes));
    Point point = body_along(body, line, axis, index, lanes, (Value){0});
    emit_step(rows, number, &point, totals + copy * rows->passes.items[number].total_count);
  }
  loop_end(b);
  return (Range){whole_end, range.end};
}

static void emit_pass(const Rows *rows, int number, Point *row) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  const Pass *pass = &rows->passes.items[number];
  NestVariant variant = *rows->variant;
  int count = pass->total_count, unroll = count && rows->is_cheap[number] ? variant.unroll : 1;
  variant.masks_every_vector |= unroll > 1;

  Variable *totals = arena_allocate(loop_arena(b), unroll * count, sizeof *totals);
  for (int i = 0; i < unroll * count; i++) {
    int expr = pass->totals[i % count];
    Value start = arithmetic_identity(body_combiner(body, expr), body->fusion->exprs[expr].dtype);
    totals[i] = loop_variable(b, loop_splat(b, start, variant.lanes));
  }

  uint32_t other_axes = body->fusion->inner & ~(1u << variant.vector_axis);
  body_hoist(body, row, pass->needs, pass->need_count);
  Point line = nest_open_axes(body, row, other_axes, pass->needs, pass->need_count);
  Range left = emit_unrolled_steps(rows, number, &line, totals, unroll);
  for (Sweep sweep = sweep_over(body, &variant, &line, left); sweep_next(&sweep);)
    emit_step(rows, number, &sweep.point, totals);
  nest_close_axes(body, other_axes);

  for (int i = 0; i < count && body->fusion->kind != FUSION_SCAN; i++) {
    Prim combiner = body_combiner(body, pass->totals[i]);
    lt_dtype dtype = body->fusion->exprs[pass->totals[i]].dtype;
    Value total = loop_get(b, totals[i]);
    for (int copy = 1; copy < unroll; copy++)
      total = arithmetic_combine(b, combiner, dtype, total, loop_get(b, totals[copy * count + i]));
    row->values[pass->totals[i]] = arithmetic_combine_lanes(b, combiner, dtype, total);
  }
}

static void emit_rows(Body *body, const void *variant) {
  Rows rows = {body, variant, passes_of(body)};
  body->streams = rows.variant->streams;
  rows.is_cheap = arena_allocate(loop_arena(body->b), rows.passes.count, sizeof *rows.is_cheap);
  survey_passes(&rows);
  Point row = nest_open_rows(body, variant);
  for (int number = 0; number < rows.passes.count; number++)
    emit_pass(&rows, number, &row);
  body_emit_stores(body, &row, true);
  nest_close_rows(body, variant);
}

const Schedule cpu_rows = {"rows", emit_rows};
