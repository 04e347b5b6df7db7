/* Deals an attention's sinks out to launches. A total that a later one needs is stored for each
 * row, and its expression becomes a load. */
#include "lowering/chain/masks.h"
#include "lowering/gpu/attention/tiles.h"
#include "lowering/gpu/gpu.h"

typedef struct Dealer {
  Planner *planner;
  Attention *attention;
  Fusion *fusion;     /* the attention's, with the stores that are yet to be made */
  int16_t is_skipped; /* for each row and key; or NONE */
  bool *is_taken;     /* for each expression, whether it is a sink of the next launch */
} Dealer;

static void launch_alone(Planner *planner, Fusion fusion, const Access *target, int16_t value) {
  fusion.stores = NULL;
  fusion.store_count = 0;
  fusion_add_store(planner->arena, &fusion, target, value);
  for (int axis = 0; axis < fusion.rank; axis++)
    if (!axis_in(access_axes(target) | fusion.inner, axis)) fusion.extents[axis] = 1;
  fusion = fusion_compact(planner->arena, &fusion);
  fusion_coalesce(&fusion);
  gpu_schedule(planner, &fusion);
}

static Access add_temporary(Planner *planner, const Fusion *fusion, uint32_t axes, lt_dtype dtype) {
  int32_t buffer = planner_temporary(planner, fusion_size(fusion, axes) * dtype_bytes(dtype));
  return fusion_dense_access(fusion, axes, buffer, dtype);
}

/* Launches the search for rows with a live key, and returns whether a key may be skipped. */
static int16_t add_skipping(Planner *planner, Fusion *fusion, ChainMask *mask) {
  Arena *arena = planner->arena;
  uint32_t moving = 0;
  for (int i = 0; i < mask->probe.access_count; i++)
    moving |= access_axes(&mask->probe.accesses[i]);
  Access rows = add_temporary(planner, fusion, moving & ~fusion->inner, LT_BOOL);
  Expr any = {PRIM_REDUCE,
              LT_BOOL,
              1,
              .operands = {mask->is_live},
              .access = NONE,
              .node = NONE,
              .attribute = PRIM_MAXIMUM};
  int16_t has_live_key = fusion_add_expr(arena, &mask->probe, any);
  launch_alone(planner, mask->probe, &rows, has_live_key);
  Expr both = {PRIM_AND, LT_BOOL, 2, .access = NONE, .node = NONE};
  both.operands[0] = fusion_import(arena, fusion, &mask->probe, mask->is_masked);
  both.operands[1] = fusion_add_load(arena, fusion, &rows);
  return fusion_add_expr(arena, fusion, both);
}

static bool store_needs(const Dealer *d, const Store *store, int expr) {
  return fusion_needs(d->planner->arena, d->fusion, store->value)[expr];
}

static bool is_needed(const Dealer *d, int expr) {
  for (int i = 0; i < d->fusion->store_count; i++)
    if (store_needs(d, &d->fusion->stores[i], expr)) return true;
  return false;
}

static bool is_ready(const Dealer *d, int sink) {
  const bool *needs = fusion_needs(d->planner->arena, d->fusion, sink);
  int awaited = NONE;
  for (int i = 0; i < d->attention->follower_count; i++)
    if (d->attention->followers[i] == sink) awaited = d->attention->peak;
  for (int index = 0; index < sink; index++)
    if (needs[index] && expr_is_sink(&d->fusion->exprs[index]) && index != awaited) return false;
  return true;
}

/* Whether the next launch would know all else that the product's stores need. */
static bool can_store(const Dealer *d, int product) {
  const Fusion *fusion = d->fusion;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    const bool *needs = fusion_needs(d->planner->arena, fusion, store->value);
    for (int i = 0; needs[product] && i < fusion->expr_count; i++)
      if (needs[i] && expr_is_sink(&fusion->exprs[i]) && i != product && !d->is_taken[i])
        return false;
  }
  return true;
}

/* Takes every total that is ready, and a product that can go with them. Returns how many totals. */
static int take_sinks(Dealer *d, int *product) {
  const Fusion *fusion = d->fusion;
  int totals = 0;
  for (int i = 0; i < fusion->expr_count; i++)
    totals += d->is_taken[i] =
        fusion->exprs[i].prim == PRIM_REDUCE && is_needed(d, i) && is_ready(d, i);
  *product = NONE;
  for (int i = 0; i < fusion->expr_count && *product == NONE; i++) {
    const Expr *expr = &fusion->exprs[i];
    if (expr_is_product(expr) && (!totals || product_sums_along(expr, d->attention->key_axis)) &&
        is_needed(d, i) && is_ready(d, i) && can_store(d, i))
      *product = i;
  }
  return totals;
}

static int16_t import(const Dealer *d, Fusion *kernel, int expr) {
  if (expr == NONE) return NONE;
  return fusion_import(d->planner->arena, kernel, d->fusion, (int16_t)expr);
}

/* Moves the product's stores to `kernel`. */
static void take_stores(Dealer *d, int product, Fusion *kernel) {
  int left = 0;
  for (int i = 0; i < d->fusion->store_count; i++) {
    Store store = d->fusion->stores[i];
    if (product != NONE && store_needs(d, &store, product))
      fusion_add_store(d->planner->arena, kernel, &d->fusion->accesses[store.access],
                       import(d, kernel, store.value));
    else
      d->fusion->stores[left++] = store;
  }
  d->fusion->store_count = left;
}

/* From the last, as a total that is a load no longer needs those before it. */
static void store_totals(Dealer *d, Fusion *kernel) {
  Arena *arena = d->planner->arena;
  Fusion *fusion = d->fusion;
  for (int16_t index = (int16_t)(fusion->expr_count - 1); index >= 0; index--) {
    if (!d->is_taken[index] || !is_needed(d, index)) continue;
    lt_dtype dtype = fusion->exprs[index].dtype;
    Access rows = add_temporary(d->planner, fusion, fusion->inner - 1, dtype);
    fusion_add_store(arena, kernel, &rows, import(d, kernel, index));
    fusion->exprs[index] =
        (Expr){PRIM_INPUT, dtype, .access = fusion_add_access(arena, fusion, &rows), .node = NONE};
  }
}

/* False if no sink is left. */
static bool launch_next(Dealer *d) {
  const Attention *attention = d->attention;
  int product;
  if (!take_sinks(d, &product) && product == NONE) return false;
  Fusion kernel = *d->fusion;
  kernel.expr_count = kernel.access_count = kernel.store_count = 0;
  TilesVariant variant = {.line_axis = attention->row_axis, .sweep_axis = attention->key_axis};
  bool finds_peak = attention->follower_count && d->is_taken[attention->peak];
  variant.peak = import(d, &kernel, finds_peak ? attention->peak : NONE);
  variant.product = import(d, &kernel, product);
  variant.is_skipped = import(d, &kernel, d->is_skipped);
  take_stores(d, product, &kernel);
  store_totals(d, &kernel);
  tiles_launch(d->planner, &kernel, variant);
  return true;
}

void attention_launch(Planner *planner, Attention *attention) {
  Fusion *fusion = &attention->fusion;
  ChainMask mask;
  bool has_mask = chain_find_mask(planner->arena, fusion, &mask);
  attention_follow_peak(planner->arena, attention);
  Dealer d = {planner, attention, fusion, NONE};
  if (has_mask) d.is_skipped = add_skipping(planner, fusion, &mask);
  d.is_taken = arena_allocate(planner->arena, fusion->expr_count, sizeof *d.is_taken);
  while (launch_next(&d))
    continue;
  fusion->kind = FUSION_MAP;
  fusion->inner = 0;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++)
    launch_alone(planner, *fusion, &fusion->accesses[store->access], store->value);
}
