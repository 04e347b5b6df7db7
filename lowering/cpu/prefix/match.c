/* Checks that a joined fusion is the formula of prefix.h, and picks out its terms. */
#include "lowering/cpu/prefix/prefix.h"

#include <math.h>
#include <string.h>

/* A task's queries and sums stay in the second-level cache. */
enum { WIDEST_HEAD = 1024 };

/* Operand `i` of an expression if that is a `prim`. Else NONE, which is passed on. */
static int operand_of(const Fusion *fusion, int index, Prim prim, int i) {
  return index != NONE && fusion->exprs[index].prim == prim ? fusion->exprs[index].operands[i]
                                                            : NONE;
}

/* The same for the one operand of a reduction or a math function. */
static int argument_of(const Fusion *fusion, int index, Prim prim, uint64_t attribute) {
  int operand = operand_of(fusion, index, prim, 0);
  return operand != NONE && fusion->exprs[index].attribute == attribute ? operand : NONE;
}

static bool is_constant(const Fusion *fusion, int index, float number) {
  if (index == NONE || fusion->exprs[index].prim != PRIM_CONSTANT) return false;
  const Expr *expr = &fusion->exprs[index];
  double wide = number;
  uint64_t bits = 0;
  if (expr->dtype == LT_FLOAT64)
    memcpy(&bits, &wide, sizeof wide);
  else
    memcpy(&bits, &number, sizeof number);
  return (expr->dtype == LT_FLOAT32 || expr->dtype == LT_FLOAT64) && expr->attribute == bits;
}

/* x, in where(condition, x, otherwise). */
static int chosen_by(const Fusion *f, int where, int condition, float otherwise) {
  bool fits = operand_of(f, where, PRIM_WHERE, 0) == condition &&
              is_constant(f, operand_of(f, where, PRIM_WHERE, 2), otherwise);
  return fits ? operand_of(f, where, PRIM_WHERE, 1) : NONE;
}

/* x, in exp(x - max(x)) * (1 / sum(exp(x - max(x)))). */
static int softmax_argument(const Fusion *f, int weights) {
  int powers = operand_of(f, weights, PRIM_MULTIPLY, 0);
  int inverse = operand_of(f, weights, PRIM_MULTIPLY, 1);
  int shifted = argument_of(f, powers, PRIM_MATH, MATH_EXP);
  int scores = operand_of(f, shifted, PRIM_SUBTRACT, 0);
  bool fits =
      is_constant(f, operand_of(f, inverse, PRIM_DIVIDE, 0), 1) &&
      argument_of(f, operand_of(f, inverse, PRIM_DIVIDE, 1), PRIM_REDUCE, PRIM_ADD) == powers &&
      argument_of(f, operand_of(f, shifted, PRIM_SUBTRACT, 1), PRIM_REDUCE, PRIM_MAXIMUM) == scores;
  return fits ? scores : NONE;
}

static bool counts_keys(const Fusion *f, int index) {
  Access keys = {NONE, LT_INT64};
  keys.strides[prefix_axis(f, PREFIX_KEYS)] = 1;
  return index != NONE && f->exprs[index].prim == PRIM_IOTA &&
         access_equal(&f->accesses[f->exprs[index].access], &keys);
}

/* For each expression, the axes along which it changes. */
static const uint32_t *survey_axes(Arena *arena, const Fusion *f) {
  uint32_t *axes = arena_allocate(arena, f->expr_count, sizeof *axes);
  for (int index = 0; index < f->expr_count; index++) {
    const Expr *expr = &f->exprs[index];
    if (expr->access != NONE) axes[index] = access_axes(&f->accesses[expr->access]);
    for (int i = 0; i < expr->operand_count; i++)
      axes[index] |= axes[expr->operands[i]];
  }
  return axes;
}

static bool is_plain(const Fusion *f, const uint32_t *axes, int index, uint32_t allowed_axes) {
  return index != NONE && f->exprs[index].depth == 0 && !(axes[index] & ~allowed_axes);
}

bool prefix_match(Arena *arena, PrefixAttention *attention) {
  const Fusion *f = &attention->fusion;
  int term = argument_of(f, f->stores->value, PRIM_REDUCE, PRIM_ADD);
  int seen = operand_of(f, term, PRIM_WHERE, 0), weighted = chosen_by(f, term, seen, 0);
  int scores = softmax_argument(f, operand_of(f, weighted, PRIM_MULTIPLY, 0));
  int scaled = chosen_by(f, scores, seen, -INFINITY);
  int product = operand_of(f, scaled, PRIM_MULTIPLY, 0);
  PrefixTerms terms = {.query = operand_of(f, product, PRIM_CONTRACT, 0),
                       .key = operand_of(f, product, PRIM_CONTRACT, 1),
                       .value = operand_of(f, weighted, PRIM_MULTIPLY, 1),
                       .limit = operand_of(f, seen, PRIM_LESS, 1),
                       .scale = operand_of(f, scaled, PRIM_MULTIPLY, 1)};

  const uint32_t *axes = survey_axes(arena, f);
  int depth = prefix_axis(f, PREFIX_DEPTH), features = prefix_axis(f, PREFIX_FEATURES);
  uint32_t keys = f->inner, rows = keys - 1;
  /* An index check would lose its faults at the keys that are not seen. */
  for (int index = 0; index < f->expr_count; index++)
    if (f->exprs[index].prim == PRIM_CHECK_INDEX && axes[index] & ~rows) return false;
  if (!counts_keys(f, operand_of(f, seen, PRIM_LESS, 0)) || !is_plain(f, axes, terms.scale, 0) ||
      !is_plain(f, axes, terms.limit, rows) ||
      !is_plain(f, axes, terms.query, rows | 1u << depth) ||
      !is_plain(f, axes, terms.key, rows | keys | 1u << depth) ||
      !is_plain(f, axes, terms.value, rows | keys | 1u << features))
    return false;
  attention->terms = terms;
  attention->sharing = rows & ~(axes[terms.key] | axes[terms.value]);
  return max_i64(f->extents[depth], f->extents[features]) <= WIDEST_HEAD;
}
