/* Lets a softmax's sums run in one pass with its maximum. It rewrites
 *
 *   sum(exp(score - base) * other * factor), where `base` and `factor` are the same for all keys,
 *
 * as sum(exp(score - shift) * other) * exp(shift - base) * factor. */
#include "lowering/gpu/attention/attention.h"

typedef struct Rewrite {
  Arena *arena;
  Attention *attention; /* its fusion is the new one */
  const uint32_t *axes; /* of that, up to the sink that is being rewritten */
  int16_t shift;
  int16_t factor, guard; /* what has been taken out of the sink's term, or NONE */
} Rewrite;

static int16_t add(const Rewrite *r, Expr expr) {
  expr.access = NONE;
  expr.node = NONE;
  return fusion_add_expr(r->arena, &r->attention->fusion, expr);
}

static Expr expr_at(const Rewrite *r, int index) {
  return r->attention->fusion.exprs[index];
}

static int16_t add_binary(const Rewrite *r, Prim prim, int16_t x, int16_t y) {
  return add(r, (Expr){prim, expr_at(r, x).dtype, 2, .operands = {x, y},
                       .attribute = prim == PRIM_MULTIPLY ? PRODUCT_IS_SHARED : 0});
}

static int16_t add_exp_of_difference(const Rewrite *r, int16_t x, int16_t y) {
  return add(r, (Expr){PRIM_MATH, expr_at(r, x).dtype, 1,
                       .operands = {add_binary(r, PRIM_SUBTRACT, x, y)}, .attribute = MATH_EXP});
}

static bool is_for_whole_row(const Rewrite *r, int index) {
  return !axis_in(r->axes[index], r->attention->key_axis);
}

static bool needs_sink(const Rewrite *r, int index) {
  return r->axes[index] & NEEDS_SINK;
}

static void note_guard(Rewrite *r, int16_t guard) {
  if (r->guard == NONE)
    r->guard = guard;
  else
    r->guard = add_binary(r, PRIM_AND, r->guard, guard);
}

static int16_t shifted_exp(Rewrite *r, Expr difference) {
  int16_t score = expr_at(r, r->attention->peak).operands[0];
  if (difference.prim != PRIM_SUBTRACT || difference.operands[0] != score ||
      !is_for_whole_row(r, difference.operands[1]))
    return NONE;
  r->factor = add_exp_of_difference(r, r->shift, difference.operands[1]);
  return add_exp_of_difference(r, score, r->shift);
}

/* The operand of a term that holds the exponential, if the term is proportional to it; or NONE. */
static int linear_operand(const Rewrite *r, Expr term) {
  if (term.prim == PRIM_WHERE) {
    Expr otherwise = expr_at(r, term.operands[2]);
    bool is_guard = otherwise.prim == PRIM_CONSTANT && !otherwise.attribute;
    return is_guard && !needs_sink(r, term.operands[0]) ? 1 : NONE;
  }
  if (term.prim != PRIM_MULTIPLY && term.prim != PRIM_DIVIDE) return NONE;
  for (int i = 0; i < (term.prim == PRIM_MULTIPLY ? 2 : 1); i++)
    if (!needs_sink(r, term.operands[!i]) || is_for_whole_row(r, term.operands[!i]))
      if (needs_sink(r, term.operands[i]) && !is_for_whole_row(r, term.operands[i])) return i;
  return NONE;
}

/* The term without its factor, or NONE. It recurses only within one fusion's expression. */
static int16_t shifted_term(Rewrite *r, int index) {
  Expr term = expr_at(r, index);
  if (term.prim == PRIM_MATH && term.attribute == MATH_EXP)
    return shifted_exp(r, expr_at(r, term.operands[0]));
  int linear = linear_operand(r, term);
  if (linear == NONE) return NONE;
  int16_t other = term.operands[!linear];
  term.operands[linear] = shifted_term(r, term.operands[linear]);
  if (term.operands[linear] == NONE) return NONE;
  if (term.prim == PRIM_WHERE) note_guard(r, other);
  if (!needs_sink(r, other)) return fusion_add_expr(r->arena, &r->attention->fusion, term);
  r->factor = add_binary(r, term.prim, r->factor, other);
  return term.operands[linear];
}

/* A row whose terms are all guarded off sums to 0, though its factor may be NaN. */
static int16_t with_factor(const Rewrite *r, int16_t sum) {
  int16_t scaled = add_binary(r, PRIM_MULTIPLY, sum, r->factor);
  if (r->guard == NONE) return scaled;
  lt_dtype dtype = expr_at(r, sum).dtype;
  int16_t has_term =
      add(r, (Expr){PRIM_REDUCE, LT_BOOL, 1, .operands = {r->guard}, .attribute = PRIM_MAXIMUM});
  int16_t zero = add(r, (Expr){PRIM_CONSTANT, dtype});
  return add(r, (Expr){PRIM_WHERE, dtype, 3, .operands = {has_term, scaled, zero}});
}

static bool sums_along_keys(const Attention *attention, const Expr *expr) {
  if (expr->prim == PRIM_REDUCE) return expr->attribute == PRIM_ADD;
  return product_sums_along(expr, attention->key_axis);
}

static void take_as_peak(Rewrite *r, int16_t maximum) {
  Expr expr = expr_at(r, maximum);
  if (!dtype_is(expr.dtype, KIND_FLOAT) || needs_sink(r, expr.operands[0])) return;
  r->attention->peak = maximum;
  Expr least = {PRIM_CONSTANT, expr.dtype, .attribute = attention_shift_bound(expr.dtype, true)};
  Expr most = {PRIM_CONSTANT, expr.dtype, .attribute = attention_shift_bound(expr.dtype, false)};
  r->shift = add_binary(r, PRIM_MAXIMUM, maximum, add(r, least));
  r->shift = add_binary(r, PRIM_MINIMUM, r->shift, add(r, most));
}

/* Adds a sink whose operands are in the new fusion, and returns what stands for it. */
static int16_t add_sink(Rewrite *r, Expr sink) {
  Attention *attention = r->attention;
  r->axes = attention_survey(r->arena, &attention->fusion, attention->key_axis);
  r->factor = r->guard = NONE;
  int16_t term = NONE;
  if (attention->peak != NONE && sums_along_keys(attention, &sink))
    term = shifted_term(r, sink.operands[0]);
  if (term != NONE) sink.operands[0] = term;
  int16_t index = fusion_add_expr(r->arena, &attention->fusion, sink);
  if (attention->peak == NONE && sink.prim == PRIM_REDUCE && sink.attribute == PRIM_MAXIMUM)
    take_as_peak(r, index);
  if (term == NONE) return index;
  if (sink.operand_count == 3) note_guard(r, sink.operands[2]);
  ARENA_PUSH(r->arena, attention->followers, attention->follower_count, index);
  return with_factor(r, index);
}

void attention_follow_peak(Arena *arena, Attention *attention) {
  Fusion *fusion = &attention->fusion;
  const Expr *old = fusion->exprs;
  int count = fusion->expr_count;
  int16_t *copies = arena_allocate(arena, count, sizeof *copies);
  Rewrite r = {arena, attention};
  fusion->expr_count = 0;
  for (int index = 0; index < count; index++) {
    Expr expr = old[index];
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copies[expr.operands[i]];
    if (expr_is_sink(&expr))
      copies[index] = add_sink(&r, expr);
    else
      copies[index] = fusion_add_expr(arena, fusion, expr);
  }
  for (int i = 0; i < fusion->store_count; i++)
    fusion->stores[i].value = copies[fusion->stores[i].value];
}
