/* Emits expressions, each once for each point. */
#include "lowering/schedule/body.h"

static const Expr *expr_at(const Body *body, int index) {
  return &body->fusion->exprs[index];
}

static Value emit_iota(const Body *body, const Point *point, int access) {
  LoopBuilder *b = body->b;
  Value first = loop_add(b, body->bases[access], body_offset(body, point, access));
  if (point->lanes == 1) return first;
  Value stride = body_stride(body, access, point->vector_axis);
  if (loop_is_int(stride, 0)) return first;
  return loop_add(b, first, loop_mul(b, loop_ramp(b, TYPE_I64, point->lanes), stride));
}

/* Keeps the first bad index that it meets. Work-items may race, but each writes a whole one. */
static void note_fault(LoopBuilder *b, Value fault, Value given, Value is_bad) {
  loop_if(b, loop_any(b, is_bad));
  Value bad = loop_select(b, is_bad, given, loop_int(0));
  Value lane = loop_for(b, loop_int(0), loop_int(bad.lanes), loop_int(1));
  loop_break_if(b, loop_not_equal(b, loop_load(b, fault, loop_int(0), 1), loop_int(0)));
  Value index = loop_extract(b, bad, lane);
  loop_if(b, loop_not_equal(b, index, loop_int(0)));
  loop_store(b, fault, loop_int(0), index);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

static Value emit_index_check(const Body *body, const Point *point, const Expr *expr, Value given,
                              Value extent) {
  LoopBuilder *b = body->b;
  Value index = given;
  if (!(expr->attribute & NEGATIVE_IS_FAULT))
    index = loop_select(b, loop_less(b, given, loop_int(0)), loop_add(b, given, extent), given);
  Value is_bad =
      loop_greater_equal(b, loop_bitcast(b, index, TYPE_U64), loop_bitcast(b, extent, TYPE_U64));
  Value counts = is_bad;
  if (is_bad.lanes > 1 && value_exists(point->count))
    counts = loop_and(b, is_bad, body_active_lanes(body, point));
  note_fault(b, body->bases[expr->access], given, counts);
  return loop_select(b, is_bad, loop_int(expr->attribute & FAULT_GIVES_MINUS_ONE ? -1 : 0), index);
}

/* Whether `index` is a product that only `consumer` needs, and needs at every point. */
static bool fuses_into_sum(const Body *body, int index, uint32_t consumer_axes) {
  const Expr *expr = expr_at(body, index);
  return expr->prim == PRIM_MULTIPLY && expr->attribute != PRODUCT_IS_SHARED &&
         (expr->dtype == LT_FLOAT32 || expr->dtype == LT_FLOAT64) && body->uses[index] == 1 &&
         body->axes[index] == consumer_axes;
}

static Value add_product(const Body *body, Point *point, int product, bool negated, Value addend) {
  Value x = body_value(body, point, expr_at(body, product)->operands[0]);
  Value y = body_value(body, point, expr_at(body, product)->operands[1]);
  return loop_fma(body->b, negated ? loop_negate(body->b, x) : x, y, addend);
}

/* No value, unless this is a sum or a difference with such a product. */
static Value emit_multiply_add(const Body *body, Point *point, int index) {
  const Expr *expr = expr_at(body, index);
  bool subtracts = expr->prim == PRIM_SUBTRACT;
  if (expr->prim != PRIM_ADD && !subtracts) return (Value){0};
  int left = expr->operands[0], right = expr->operands[1];
  if (fuses_into_sum(body, left, body->axes[index])) {
    Value addend = body_value(body, point, right);
    return add_product(body, point, left, false, subtracts ? loop_negate(body->b, addend) : addend);
  }
  if (!fuses_into_sum(body, right, body->axes[index])) return (Value){0};
  return add_product(body, point, right, subtracts, body_value(body, point, left));
}

/* No value, unless this is 1 + exp(x), and nothing else needs that power. */
static Value emit_one_plus_exp(const Body *body, Point *point, int index) {
  enum { BITS_OF_ONE = EXPONENT_BIAS << MANTISSA_BITS };
  const Expr *sum = expr_at(body, index);
  for (int side = 0; side < 2 && sum->prim == PRIM_ADD && sum->dtype == LT_FLOAT32; side++) {
    int power = sum->operands[side];
    const Expr *exp = expr_at(body, power), *one = expr_at(body, sum->operands[!side]);
    if (one->prim == PRIM_CONSTANT && one->attribute == BITS_OF_ONE && exp->prim == PRIM_MATH &&
        exp->attribute == MATH_EXP && body->uses[power] == 1 && !value_exists(point->values[power]))
      return arithmetic_one_plus_exp(body->b, body_value(body, point, exp->operands[0]));
  }
  return (Value){0};
}

static Value emit_expr(const Body *body, Point *point, int index) {
  const Expr *expr = expr_at(body, index);
  Value operands[PRIM_MAX_OPERANDS] = {0}, fused = emit_multiply_add(body, point, index);
  if (!value_exists(fused)) fused = emit_one_plus_exp(body, point, index);
  if (value_exists(fused)) return fused;
  for (int i = 0; i < expr->operand_count; i++)
    operands[i] = body_value(body, point, expr->operands[i]);
  if (expr->prim == PRIM_MATH && expr->attribute == EXP_WITHOUT_SUBNORMALS)
    return arithmetic_normal_exp(body->b, operands[0]);

  switch (expr->prim) {
  case PRIM_INPUT:
  case PRIM_GATHER: return body_load(body, point, expr->access, operands[0]);
  case PRIM_SCALAR: return arithmetic_decode(body->b, expr->dtype, body->scalars[index]);
  case PRIM_CONSTANT: return arithmetic_constant(body->b, expr->dtype, expr->attribute);
  case PRIM_IOTA: return emit_iota(body, point, expr->access);
  case PRIM_CHECK_INDEX: return emit_index_check(body, point, expr, operands[0], operands[1]);
  default:
    return arithmetic_apply(body->b, expr->prim, expr->attribute, expr->dtype,
                            expr_at(body, expr->operands[0])->dtype, operands);
  }
}

Value body_value(const Body *body, Point *point, int expr) {
  if (!value_exists(point->values[expr])) point->values[expr] = emit_expr(body, point, expr);
  return point->values[expr];
}

void body_hoist(const Body *body, Point *point, const int16_t *exprs, int count) {
  bool *wanted = arena_allocate(loop_arena(body->b), body->fusion->expr_count, sizeof *wanted);
  bool *ready = arena_allocate(loop_arena(body->b), body->fusion->expr_count, sizeof *ready);
  for (int i = 0; i < count; i++)
    if (exprs[i] != NONE) wanted[exprs[i]] = true;
  for (int index = 0; index < body->fusion->expr_count; index++) {
    const Expr *expr = expr_at(body, index);
    ready[index] = !prim_works_along_axes(expr->prim) && !(body->axes[index] & ~point->known);
    for (int i = 0; i < expr->operand_count; i++)
      ready[index] &= ready[expr->operands[i]];
    ready[index] |= value_exists(point->values[index]);
  }
  for (int index = body->fusion->expr_count - 1; index >= 0; index--) {
    if (wanted[index] && ready[index]) body_value(body, point, index);
    for (int i = 0; i < expr_at(body, index)->operand_count; i++)
      wanted[expr_at(body, index)->operands[i]] |= wanted[index] && !ready[index];
  }
}

Prim body_combiner(const Body *body, int expr) {
  const Expr *reduction = expr_at(body, expr);
  return reduction->prim == PRIM_CONTRACT ? PRIM_ADD : (Prim)reduction->attribute;
}

Value body_accumulate(const Body *body, Point *point, int expr, Value total) {
  const Expr *reduction = expr_at(body, expr);
  int term = reduction->operands[0];
  Value combined;
  if (reduction->prim == PRIM_CONTRACT)
    combined = add_product(body, point, expr, false, total);
  else if (reduction->attribute == PRIM_ADD && fuses_into_sum(body, term, point->known))
    combined = add_product(body, point, term, false, total);
  else
    combined = arithmetic_combine(body->b, reduction->attribute, reduction->dtype, total,
                                  body_value(body, point, term));
  if (!value_exists(point->count) || !axis_in(body->fusion->inner, point->vector_axis))
    return combined;
  return loop_select(body->b, body_active_lanes(body, point), combined, total);
}

static Value combined(const Body *body, const Point *point, const Store *store, Value offsets) {
  Value value = point->values[store->value];
  if (store->combine == COMBINE_REPLACE) return value;
  return arithmetic_combine(body->b, store->combine, expr_at(body, store->value)->dtype,
                            body_load(body, point, store->access, offsets), value);
}

/* Lanes are different rows, so one that is skipped can store back the first element of its own. */
static void scatter_lanes(const Body *body, Point *point, const Store *store, Value offsets) {
  LoopBuilder *b = body->b;
  Value is_skipped = loop_less(b, offsets, loop_int(0));
  offsets = loop_max(b, offsets, loop_int(0));
  Variable value =
      loop_variable(b, loop_splat(b, combined(body, point, store, offsets), point->lanes));
  loop_if(b, loop_any(b, is_skipped));
  Value old = body_load(body, point, store->access, offsets);
  loop_set(b, value, loop_select(b, is_skipped, old, loop_get(b, value)));
  loop_end(b);
  body_store(body, point, store->access, offsets, loop_get(b, value));
}

static void emit_store(const Body *body, Point *point, const Store *store) {
  Value offsets = store->offsets == NONE ? (Value){0} : body_value(body, point, store->offsets);
  if (value_exists(offsets) && offsets.lanes > 1) {
    scatter_lanes(body, point, store, offsets);
    return;
  }
  if (value_exists(offsets)) loop_if(body->b, loop_greater_equal(body->b, offsets, loop_int(0)));
  body_store(body, point, store->access, offsets, combined(body, point, store, offsets));
  if (value_exists(offsets)) loop_end(body->b);
}

void body_emit_stores(const Body *body, Point *point, bool per_row) {
  const Store *stores = body->fusion->stores, *end = stores + body->fusion->store_count;
  for (const Store *store = stores; store < end; store++)
    if (fusion_stores_per_row(body->fusion, store) == per_row)
      body_value(body, point, store->value);
  for (const Store *store = stores; store < end; store++)
    if (fusion_stores_per_row(body->fusion, store) == per_row) emit_store(body, point, store);
}
