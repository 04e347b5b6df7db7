/* Joins a chain's stages into the fusion of attention.h, and decides whether that pays. */
#include "lowering/gpu/attention/attention.h"

#include "lowering/gpu/attention/tiles.h"

enum {
  /* With fewer rows or keys, most of a tile is padding, and the scores are smaller than the keys.
   */
  NARROWEST_SIDE = 16,
  /* A wider head costs more to multiply again than its scores do to store. */
  WIDEST_HEAD = 256,
  /* Two layers of a network are joined only if their link is this many times wider than they are.
   */
  WIDTHS_IN_A_LAYERS_LINK = 8,
  /* What the launches add to the fusion's own arguments: those of a mask, and of stored totals. */
  SPARE_ARGUMENTS = 64,
};

uint32_t *attention_survey(Arena *arena, const Fusion *fusion, int key_axis) {
  uint32_t *axes = arena_allocate(arena, fusion->expr_count, sizeof *axes);
  for (int index = 0; index < fusion->expr_count; index++) {
    const Expr *expr = &fusion->exprs[index];
    uint32_t mine = expr->access == NONE ? 0 : access_axes(&fusion->accesses[expr->access]);
    for (int i = 0; i < expr->operand_count; i++)
      mine |= axes[expr->operands[i]];
    if (expr_is_source(expr)) mine &= ((2U << key_axis) - 1) | NEEDS_SINK;
    if (expr->prim == PRIM_REDUCE) mine = (mine & ~(1U << key_axis)) | NEEDS_SINK;
    if (expr_is_product(expr))
      mine = (mine & ~expr->attribute) | product_features(expr) | NEEDS_SINK;
    axes[index] = mine;
  }
  return axes;
}

/* For each axis of the joined fusion, that of a stage or NONE. False if the stage has others. */
static bool place_axes(const Planner *planner, const Chain *chain, int number, Fusion *joined,
                       int *axes) {
  const Fusion *stage = &chain->stages[number];
  uint32_t others = fusion_all_axes(stage), keys = 0;
  for (int axis = 0; axis < joined->rank; axis++) {
    axes[axis] = axis < chain->rank ? chain_stage_axis(planner, chain, number, axis) : NONE;
    if (axis < chain->rank) others &= ~(1U << axes[axis]);
  }
  for (int i = 0; i < stage->access_count; i++)
    if (chain_is_link(chain, stage->accesses[i].buffer))
      keys |= access_axes(&stage->accesses[i]) & others;
  int key_axis = chain->rank, own_axis = key_axis + 1 + number;
  axes[key_axis] = axes_last(keys);
  axes[own_axis] = axes_last(others & ~keys);
  joined->extents[own_axis] = fusion_size(stage, others & ~keys);
  if (number == 0) joined->extents[key_axis] = fusion_size(stage, keys);
  if (__builtin_popcount(keys) > 1 || __builtin_popcount(others & ~keys) > 1) return false;
  return keys ? fusion_size(stage, keys) == joined->extents[key_axis] : !stage->inner;
}

/* Turns sum(x * y) and sum(where(guard, x * y, 0)) into products. */
static bool make_product(const Expr *exprs, Expr *sum) {
  const Expr *term = &exprs[sum->operands[0]];
  Expr product = {PRIM_CONTRACT, sum->dtype, 2, .access = NONE, .node = sum->node};
  if (term->prim == PRIM_WHERE) {
    const Expr *otherwise = &exprs[term->operands[2]];
    if (otherwise->prim != PRIM_CONSTANT || otherwise->attribute) return false;
    product.operands[product.operand_count++] = term->operands[0];
    term = &exprs[term->operands[1]];
  }
  if (sum->attribute != PRIM_ADD || term->prim != PRIM_MULTIPLY) return false;
  product.operands[0] = term->operands[0];
  product.operands[1] = term->operands[1];
  *sum = product;
  return true;
}

/* Every launch must round the scores alike, so no multiplication is fused into a sum. */
static bool mark_exprs(Fusion *stage, const int *axes, int key_axis, int own_axis) {
  int summed = key_axis - 1;
  while (summed <= own_axis && (axes[summed] == NONE || stage->inner != 1U << axes[summed]))
    summed++;
  for (Expr *expr = stage->exprs; expr < stage->exprs + stage->expr_count; expr++) {
    if (expr->prim == PRIM_CONTRACT && axes[own_axis] == NONE) return false;
    if (expr->prim == PRIM_MULTIPLY) expr->attribute = PRODUCT_IS_SHARED;
    if (expr->prim == PRIM_REDUCE &&
        (summed != key_axis || (axes[own_axis] != NONE && !make_product(stage->exprs, expr))))
      return false;
    if (expr->prim == PRIM_CONTRACT)
      expr->attribute = summed == own_axis ? 0 : 1U << summed | 1U << own_axis;
  }
  return !stage->inner || summed <= own_axis;
}

static bool join_stages(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                        Fusion *joined) {
  int key_axis = chain->rank;
  *joined = (Fusion){FUSION_REDUCE, key_axis + 1 + chain->count, .inner = 1U << key_axis};
  if (joined->rank > LT_MAX_RANK) return false;
  for (int axis = 0; axis < chain->rank; axis++)
    joined->extents[axis] = chain->extents[axis];
  for (int number = 0; number < chain->count; number++) {
    Fusion stage = fusion_compact(planner->arena, &chain->stages[number]);
    int axes[LT_MAX_RANK];
    if (!place_axes(planner, chain, number, joined, axes) ||
        !mark_exprs(&stage, axes, key_axis, key_axis + 1 + number) ||
        !chain_join_stage(planner->arena, chain, &stage, axes, joined))
      return false;
  }
  int kept = 0;
  for (int i = 0; i < joined->store_count; i++)
    if (!chain_keeps_to_itself(planner, chain, last_steps,
                               joined->accesses[joined->stores[i].access].buffer))
      joined->stores[kept++] = joined->stores[i];
  joined->store_count = kept;
  *joined = fusion_compact(planner->arena, joined);
  return true;
}

/* Whether the first operand lacks the axes of `first`, and the second those of `second`, once they
 * are swapped if need be. */
static bool order_factors(Expr *expr, const uint32_t *axes, uint32_t first, uint32_t second) {
  int16_t x = expr->operands[0], y = expr->operands[1];
  if (!(axes[x] & first) && !(axes[y] & second)) return true;
  expr->operands[0] = y;
  expr->operands[1] = x;
  return !(axes[y] & first) && !(axes[x] & second);
}

/* Puts a source's query first, and a product's weights. False unless tiles can multiply them. */
static bool order_contraction(const Attention *attention, const uint32_t *axes, Expr *expr) {
  const Expr *exprs = attention->fusion.exprs;
  uint32_t rows = 1U << attention->row_axis, keys = 1U << attention->key_axis;
  uint32_t own_axes = fusion_all_axes(&attention->fusion) & ~(2 * keys - 1);
  uint32_t own = (axes[expr->operands[0]] | axes[expr->operands[1]]) & own_axes;
  if (expr_is_product(expr)) own |= product_features(expr);
  if (__builtin_popcount(own) != 1 || fusion_size(&attention->fusion, own) > WIDEST_HEAD)
    return false;
  if (expr_is_source(expr)) return expr->depth == 1 && order_factors(expr, axes, keys, rows);
  int guard = expr->operands[2];
  return order_factors(expr, axes, own, (rows | keys) & ~expr->attribute) &&
         !exprs[expr->operands[1]].depth &&
         (expr->operand_count == 2 || (!exprs[guard].depth && !(axes[guard] & own)));
}

static bool order_contractions(const Planner *planner, Attention *attention) {
  Fusion *fusion = &attention->fusion;
  const uint32_t *axes = attention_survey(planner->arena, fusion, attention->key_axis);
  const Expr *first = NULL;
  for (Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (expr->prim != PRIM_CONTRACT) continue;
    if (!first) first = expr;
    if (expr->dtype != first->dtype || !order_contraction(attention, axes, expr)) return false;
  }
  return first && dtype_is(first->dtype, KIND_FLOAT) && tiles_fit(planner->target, first->dtype);
}

static bool overwrites_a_load(const Planner *planner, const Fusion *fusion, const Access *target) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr_loads(expr) && planner->buffers[fusion->accesses[expr->access].buffer].owner ==
                                planner->buffers[target->buffer].owner)
      return true;
  return false;
}

/* A product makes the stores of its stage together. Any other store is made by itself, and last. */
static bool stores_suit(const Planner *planner, const Attention *attention) {
  const Fusion *fusion = &attention->fusion;
  uint32_t tile = 1U << attention->row_axis | 1U << attention->key_axis;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    const Access *target = &fusion->accesses[store->access];
    if ((access_axes(target) & tile) == tile) return false;
    const bool *needs = fusion_needs(planner->arena, fusion, store->value);
    int products = 0;
    for (int i = 0; i < fusion->expr_count; i++)
      products += needs[i] && expr_is_product(&fusion->exprs[i]);
    if (products > 1 || (!products && overwrites_a_load(planner, fusion, target))) return false;
  }
  return true;
}

static bool pays(const Attention *attention) {
  const Fusion *fusion = &attention->fusion;
  int64_t side =
      min_i64(fusion->extents[attention->row_axis], fusion->extents[attention->key_axis]);
  int64_t width = 0;
  bool are_layers = attention->row_axis == 0;
  for (int axis = attention->key_axis + 1; axis < fusion->rank; axis++)
    width = max_i64(width, fusion->extents[axis]);
  for (int i = 0; i < fusion->expr_count; i++)
    are_layers &= fusion->exprs[i].prim != PRIM_REDUCE;
  return side >= (are_layers ? WIDTHS_IN_A_LAYERS_LINK * width : 0) && side >= NARROWEST_SIDE;
}

static bool has_room_for_arguments(const Fusion *fusion) {
  int count = fusion->rank + SPARE_ARGUMENTS;
  for (int i = 0; i < fusion->access_count; i++)
    count += 1 + __builtin_popcount(access_axes(&fusion->accesses[i]));
  for (int i = 0; i < fusion->expr_count; i++)
    count += fusion->exprs[i].prim == PRIM_SCALAR;
  return count <= FUSION_MOST_ARGUMENTS;
}

bool attention_find(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                    Attention *attention) {
  *attention = (Attention){.row_axis = chain->rank - 1, .key_axis = chain->rank, .peak = NONE};
  return join_stages(planner, chain, last_steps, &attention->fusion) && pays(attention) &&
         order_contractions(planner, attention) && stores_suit(planner, attention) &&
         has_room_for_arguments(&attention->fusion);
}
