/* Emits a fusion whose vectors run along an inner axis, in one or more passes over each row. */
#include "lowering/cpu/rows/rows.h"

#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/streams.h"

enum {
  /* A value that costs this much is kept for later passes, and not computed again. */
  WORTH_KEEPING_COST = 16,
  /* A term that costs less is ready before the total that it goes into. */
  CHEAP_TERM_COST = 8,
};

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
  if (rows->kept_count == ROWS_MOST_KEPT_VALUES ||
      __builtin_popcount(rows->body->fusion->inner) > 1 ||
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
  Value at = loop_add(b, rows->kept_start, point->index[rows->variant->vector_axis]);
  for (const Kept *kept = rows->kept; kept < rows->kept + rows->kept_count; kept++)
    if (kept->pass < pass)
      point->values[kept->expr] =
          arithmetic_load(b, body->fusion->exprs[kept->expr].dtype, kept->array, at, point->lanes);
  for (const Kept *kept = rows->kept; kept < rows->kept + rows->kept_count; kept++) {
    if (kept->pass != pass) continue;
    Value value = loop_splat(b, body_value(body, point, kept->expr), point->lanes);
    arithmetic_store(b, body->fusion->exprs[kept->expr].dtype, kept->array, at, value);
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
    nest_prefetch(body, point, rows->variant->row_axis, rows->ahead);
  if (rows->passes.count == 1 &&
      (!rows->variant->exceeds_caches || streams_of(body->target).bands_look_ahead))
    nest_look_ahead(body, point);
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

int rows_total_expr(const Rows *rows, const Totals *totals, int i) {
  return rows->passes.items[totals->pass].totals[i % totals->per_set];
}

Totals rows_start_totals(const Rows *rows, int pass) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  int count = rows->passes.items[pass].total_count;
  Totals totals = {pass, count && rows->is_cheap[pass] ? rows->variant->unroll : 1, count};
  totals.values = arena_allocate(loop_arena(b), totals.sets * count, sizeof *totals.values);
  for (int i = 0; i < totals.sets * count; i++) {
    int expr = rows_total_expr(rows, &totals, i);
    Value start = arithmetic_identity(body_combiner(body, expr), body->fusion->exprs[expr].dtype);
    totals.values[i] = loop_variable(b, loop_splat(b, start, rows->variant->lanes));
  }
  return totals;
}

void rows_finish_totals(const Rows *rows, const Totals *totals, Point *row) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  for (int i = 0; i < totals->per_set && body->fusion->kind != FUSION_SCAN; i++) {
    int expr = rows_total_expr(rows, totals, i);
    Prim combiner = body_combiner(body, expr);
    lt_dtype dtype = body->fusion->exprs[expr].dtype;
    Value total = loop_get(b, totals->values[i]);
    for (int set = 1; set < totals->sets; set++)
      total = arithmetic_combine(b, combiner, dtype, total,
                                 loop_get(b, totals->values[set * totals->per_set + i]));
    row->values[expr] = arithmetic_combine_lanes(b, combiner, dtype, total);
  }
}

Trips rows_open_trips(const Rows *rows, const Totals *totals) {
  LoopBuilder *b = rows->body->b;
  int length = totals->sets * rows->variant->lanes;
  Range line = {loop_int(0), rows->body->extents[rows->variant->vector_axis]};
  Value end = range_whole_end(b, line, length);
  return (Trips){loop_for(b, line.begin, end, loop_int(length)), end};
}

void rows_emit_trip(const Rows *rows, const Totals *totals, const Point *line, Value first) {
  int axis = rows->variant->vector_axis, lanes = rows->variant->lanes;
  for (int set = 0; set < totals->sets; set++) {
    Value index = loop_add(rows->body->b, first, loop_int(set * lanes));
    Point point = body_along(rows->body, line, axis, index, lanes, (Value){0});
    emit_step(rows, totals->pass, &point, totals->values + set * totals->per_set);
  }
}

void rows_emit_rest_of_line(const Rows *rows, const Totals *totals, const Point *line,
                            Value first) {
  NestVariant variant = *rows->variant;
  variant.masks_every_vector |= totals->sets > 1 && rows->body->target->has_mask_registers;
  Range rest = {first, rows->body->extents[variant.vector_axis]};
  for (Sweep sweep = sweep_over(rows->body, &variant, line, rest); sweep_next(&sweep);)
    emit_step(rows, totals->pass, &sweep.point, totals->values);
}

/* Whether the pass makes the one value that is kept, such as a softmax's powers. */
static bool takes_pairs(const Rows *rows, int pass) {
  return rows->kept_count == 1 && rows->kept[0].pass == pass && rows->variant->lanes > 1 &&
         nest_suits_pairs(rows->body->fusion);
}

/* Two vectors take turns in making that value. Returns where the last pair ends. */
static Value emit_pairs(const Rows *rows, const Totals *totals, const Point *line) {
  const Body *body = rows->body;
  Range whole_line = {loop_int(0), body->extents[rows->variant->vector_axis]};
  Point pair[2];
  Value end = nest_open_pairs(body, rows->variant, line, whole_line, pair);
  nest_hoist_pair(body, pair, &(int16_t){(int16_t)rows->kept[0].expr}, 1);
  for (int i = 0; i < 2; i++)
    emit_step(rows, totals->pass, &pair[i], totals->values);
  loop_end(body->b);
  return end;
}

void rows_emit_pass(const Rows *rows, int number, Point *row) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  const Pass *pass = &rows->passes.items[number];
  Totals totals = rows_start_totals(rows, number);
  uint32_t other_axes = body->fusion->inner & ~(1u << rows->variant->vector_axis);
  body_hoist(body, row, pass->needs, pass->need_count);
  Point line = nest_open_axes(body, row, other_axes, pass->needs, pass->need_count);
  Value done = loop_int(0);
  if (totals.sets > 1) {
    Trips trips = rows_open_trips(rows, &totals);
    rows_emit_trip(rows, &totals, &line, trips.first);
    loop_end(b);
    done = trips.end;
  } else if (takes_pairs(rows, number)) {
    done = emit_pairs(rows, &totals, &line);
  }
  rows_emit_rest_of_line(rows, &totals, &line, done);
  nest_close_axes(body, other_axes);
  rows_finish_totals(rows, &totals, row);
}

static void emit_in_turn(const Rows *rows) {
  Point row = nest_open_rows(rows->body, rows->variant);
  for (int number = 0; number < rows->passes.count; number++)
    rows_emit_pass(rows, number, &row);
  body_emit_stores(rows->body, &row, true);
  nest_close_rows(rows->body, rows->variant);
}

static void emit_rows(Body *body, const void *variant) {
  Rows rows = {body, variant, passes_of(body), .ahead = loop_int(1), .kept_start = loop_int(0)};
  body->streams = rows.variant->streams;
  rows.is_cheap = arena_allocate(loop_arena(body->b), rows.passes.count, sizeof *rows.is_cheap);
  survey_passes(&rows);
  if (rows.variant->exceeds_caches)
    rows_emit_in_bands(&rows);
  else if (rows.passes.count > 1 && rows.variant->row_axis != NONE)
    rows_emit_in_flights(&rows);
  else
    emit_in_turn(&rows);
}

const Schedule cpu_rows = {"rows", emit_rows};
