/* Finds a chain's mask, and proves that the keys which it masks may be skipped. */
#include "lowering/chain/masks.h"

#include <string.h>

/* With fewer keys, a block's rows see most of them, and the extra launch does not pay. */
enum { FEWEST_KEYS = 128 };

/* The bounds on a bias. No product under 1e20 can close the gap between them. */
static const float HIGHEST_MASKED = -1e30F, LOWEST_LIVE = -1e4F;

/* What is known of a value at a masked key, in a row that has a live key. */
typedef enum Fact {
  FACT_UNKNOWN, /* it depends on that key's product */
  FACT_LOW,     /* it is so far below zero that its exponential is 0 */
  FACT_ZERO,
  /* The rest are the same whether or not the key is skipped. */
  FACT_PLAIN,
  FACT_PEAK, /* it is no lower than a live key's score can be */
  FACT_FALSE,
} Fact;

typedef struct Proof {
  Arena *arena;
  const Fusion *flat;
  ChainMask *mask;
  bool *is_scores;
  Fact *facts;
} Proof;

static const Expr *operand_of(const Proof *p, const Expr *expr, int i) {
  return &p->flat->exprs[expr->operands[i]];
}

static bool is_float(const Expr *expr) {
  return dtype_is(expr->dtype, KIND_FLOAT);
}

/* ---- The probe. */

static int16_t add_to_probe(const Proof *p, Expr expr) {
  expr.access = NONE;
  expr.node = NONE;
  return fusion_add_expr(p->arena, &p->mask->probe, expr);
}

/* Whether it stays within a product's size of its bias, if its operands do of theirs. Only those
 * with a depth depend on the product. */
static bool follows_bias(const Proof *p, const Expr *expr) {
  switch (expr->prim) {
  case PRIM_CAST:
  case PRIM_NEGATE:
  case PRIM_ADD:
  case PRIM_SUBTRACT:
  case PRIM_MAXIMUM:
  case PRIM_MINIMUM: return true;
  case PRIM_MULTIPLY: return !operand_of(p, expr, 0)->depth || !operand_of(p, expr, 1)->depth;
  case PRIM_DIVIDE: return !operand_of(p, expr, 1)->depth;
  case PRIM_WHERE: return !operand_of(p, expr, 0)->depth;
  default: return false;
  }
}

/* The product has no bias, and nor has a soft cap on it, which is bounded. */
static bool has_no_bias(const Expr *expr) {
  return expr->prim == PRIM_CONTRACT ||
         (expr->depth && expr->prim == PRIM_MATH && expr->attribute == MATH_TANH);
}

/* Adds the bias of `root` to the probe, as float32. NONE if it says nothing about the value. */
static int16_t add_bias(const Proof *p, int root) {
  bool *is_needed = arena_allocate(p->arena, root + 1, sizeof *is_needed);
  is_needed[root] = true;
  for (int index = root; index >= 0; index--) {
    const Expr *expr = &p->flat->exprs[index];
    if (!is_needed[index] || has_no_bias(expr)) continue;
    if (expr->depth && !(is_float(expr) && follows_bias(p, expr))) return NONE;
    for (int i = 0; i < expr->operand_count; i++)
      is_needed[expr->operands[i]] = true;
  }

  Fusion *probe = &p->mask->probe;
  int16_t *copies = arena_allocate(p->arena, root + 1, sizeof *copies);
  for (int index = 0; index <= root; index++) {
    if (!is_needed[index]) continue;
    Expr expr = p->flat->exprs[index];
    if (has_no_bias(&expr)) expr = (Expr){PRIM_CONSTANT, expr.dtype, .access = NONE, .node = NONE};
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copies[expr.operands[i]];
    if (expr.access != NONE)
      expr.access = fusion_add_access(p->arena, probe, &p->flat->accesses[expr.access]);
    copies[index] = fusion_add_expr(p->arena, probe, expr);
  }
  return add_to_probe(p, (Expr){PRIM_CAST, LT_FLOAT32, 1, .operands = {copies[root]}});
}

static int16_t add_bound(const Proof *p, float bound) {
  uint32_t bits;
  memcpy(&bits, &bound, sizeof bits);
  return add_to_probe(p, (Expr){PRIM_CONSTANT, LT_FLOAT32, .attribute = bits});
}

/* Makes `condition` also require that low <= high. */
static void require_order(const Proof *p, int16_t *condition, int16_t low, int16_t high) {
  int16_t holds = add_to_probe(p, (Expr){PRIM_LESS_EQUAL, LT_BOOL, 2, .operands = {low, high}});
  if (*condition != NONE)
    holds = add_to_probe(p, (Expr){PRIM_AND, LT_BOOL, 2, .operands = {*condition, holds}});
  *condition = holds;
}

/* Takes a value as scores, beneath any cast that only widens it. */
static bool add_scores(const Proof *p, int index) {
  const Expr *exprs = p->flat->exprs;
  while (exprs[index].prim == PRIM_CAST && is_float(operand_of(p, &exprs[index], 0)) &&
         dtype_bytes(operand_of(p, &exprs[index], 0)->dtype) < dtype_bytes(exprs[index].dtype))
    index = exprs[index].operands[0];
  int16_t bias = add_bias(p, index);
  if (bias == NONE) return false;
  require_order(p, &p->mask->is_masked, bias, add_bound(p, HIGHEST_MASKED));
  require_order(p, &p->mask->is_live, add_bound(p, LOWEST_LIVE), bias);
  p->is_scores[index] = true;
  return true;
}

/* Takes the operand of each such expression as scores. False if one has no bias. */
static bool find_scores(const Proof *p, Prim prim, uint64_t attribute) {
  for (const Expr *expr = p->flat->exprs; expr < p->flat->exprs + p->flat->expr_count; expr++)
    if (expr->prim == prim && expr->attribute == attribute &&
        !(is_float(expr) && add_scores(p, expr->operands[0])))
      return false;
  return true;
}

/* ---- The proof. */

static Fact operand_fact(const Proof *p, const Expr *expr, int i) {
  return p->facts[expr->operands[i]];
}

static bool is_plain(Fact fact) {
  return fact == FACT_PLAIN || fact == FACT_PEAK || fact == FACT_FALSE;
}

/* Whether one operand has this fact, and the other is plain. */
static bool pairs_with_plain(const Proof *p, const Expr *expr, Fact fact) {
  Fact x = operand_fact(p, expr, 0), y = operand_fact(p, expr, 1);
  return (x == fact && is_plain(y)) || (y == fact && is_plain(x));
}

static bool has_zero_factor(const Proof *p, const Expr *expr) {
  return operand_fact(p, expr, 0) == FACT_ZERO || operand_fact(p, expr, 1) == FACT_ZERO;
}

/* Whether each choice of a `where` has this fact or is the constant 0, and one has the fact. */
static bool chooses_or_zero(const Proof *p, const Expr *where, Fact fact) {
  for (int i = 1; i <= 2; i++) {
    const Expr *choice = operand_of(p, where, i);
    if (operand_fact(p, where, i) != fact && (choice->prim != PRIM_CONSTANT || choice->attribute))
      return false;
  }
  return operand_fact(p, where, 1) == fact || operand_fact(p, where, 2) == fact;
}

static Fact elementwise_fact(const Proof *p, const Expr *expr) {
  Fact facts[PRIM_MAX_OPERANDS] = {0}, otherwise = FACT_PLAIN;
  for (int i = 0; i < expr->operand_count; i++) {
    facts[i] = operand_fact(p, expr, i);
    if (!is_plain(facts[i])) otherwise = FACT_UNKNOWN;
  }
  switch (expr->prim) {
  case PRIM_CAST: return is_float(expr) && facts[0] != FACT_FALSE ? facts[0] : otherwise;
  case PRIM_MAXIMUM: return pairs_with_plain(p, expr, FACT_PEAK) ? FACT_PEAK : otherwise;
  case PRIM_SUBTRACT: return facts[0] == FACT_LOW && facts[1] == FACT_PEAK ? FACT_LOW : otherwise;
  case PRIM_MATH:
    return facts[0] == FACT_LOW && expr->attribute == MATH_EXP ? FACT_ZERO : otherwise;
  case PRIM_MULTIPLY: return has_zero_factor(p, expr) ? FACT_ZERO : otherwise;
  case PRIM_DIVIDE: return facts[0] == FACT_ZERO && is_plain(facts[1]) ? FACT_ZERO : otherwise;
  case PRIM_WHERE:
    if (facts[0] == FACT_FALSE) return facts[2];
    if (chooses_or_zero(p, expr, FACT_ZERO)) return FACT_ZERO;
    return chooses_or_zero(p, expr, FACT_PEAK) ? FACT_PEAK : otherwise;
  default: return otherwise;
  }
}

/* all(scores == x) is false if x is a masked value at a live key, so the probe checks that too. */
static bool is_false_at_live_keys(const Proof *p, const Expr *term) {
  if (term->prim != PRIM_EQUAL || !p->is_scores[term->operands[0]] || operand_of(p, term, 1)->depth)
    return false;
  require_order(p, &p->mask->is_live, add_bias(p, term->operands[1]), add_bound(p, HIGHEST_MASKED));
  return true;
}

/* FACT_UNKNOWN if a masked key's term could change it. */
static Fact reduction_fact(const Proof *p, const Expr *expr) {
  if (expr->prim == PRIM_CONTRACT) return has_zero_factor(p, expr) ? FACT_PLAIN : FACT_UNKNOWN;
  Fact term = operand_fact(p, expr, 0);
  if (expr->attribute == PRIM_ADD && term == FACT_ZERO) return FACT_PLAIN;
  if (expr->attribute == PRIM_MAXIMUM && term == FACT_LOW) return FACT_PEAK;
  if (expr->attribute == PRIM_MINIMUM && is_false_at_live_keys(p, operand_of(p, expr, 0)))
    return FACT_FALSE;
  return FACT_UNKNOWN;
}

static bool changes_with_key(const Proof *p, int index) {
  const bool *needs = fusion_needs(p->arena, p->flat, index);
  for (int i = 0; i <= index; i++) {
    const Expr *expr = &p->flat->exprs[i];
    if (needs[i] && expr->access != NONE &&
        access_axes(&p->flat->accesses[expr->access]) & p->flat->inner)
      return true;
  }
  return false;
}

/* A check of an index that changes with the key would lose its faults at the skipped ones. */
static bool masked_keys_add_nothing(const Proof *p) {
  for (int index = 0; index < p->flat->expr_count; index++) {
    const Expr *expr = &p->flat->exprs[index];
    if (expr->prim == PRIM_CHECK_INDEX && changes_with_key(p, index)) return false;
    if (expr->prim == PRIM_CONTRACT && !expr->attribute) {
      p->facts[index] = FACT_UNKNOWN;
    } else if (expr_reduces(expr)) {
      p->facts[index] = reduction_fact(p, expr);
      if (p->facts[index] == FACT_UNKNOWN) return false;
    } else {
      p->facts[index] = p->is_scores[index] ? FACT_LOW : elementwise_fact(p, expr);
    }
  }
  return true;
}

static bool moves_along_keys(const Fusion *probe) {
  for (int i = 0; i < probe->access_count; i++)
    if (access_axes(&probe->accesses[i]) & probe->inner) return true;
  return false;
}

bool chain_find_mask(Arena *arena, const Fusion *flat, ChainMask *mask) {
  if (fusion_size(flat, flat->inner) < FEWEST_KEYS) return false;
  mask->probe = *flat;
  mask->probe.expr_count = mask->probe.access_count = mask->probe.store_count = 0;
  mask->is_masked = mask->is_live = NONE;

  Proof p = {arena, flat, mask, arena_allocate(arena, flat->expr_count, sizeof *p.is_scores),
             arena_allocate(arena, flat->expr_count, sizeof *p.facts)};
  if (!find_scores(&p, PRIM_REDUCE, PRIM_MAXIMUM) ||
      (mask->is_masked == NONE && !find_scores(&p, PRIM_MATH, MATH_EXP)))
    return false;
  return moves_along_keys(&mask->probe) && masked_keys_add_nothing(&p);
}
