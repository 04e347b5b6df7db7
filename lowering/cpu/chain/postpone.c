/* Moves the epilogue of a chain's first contraction into the next stage, if it reads a large mask.
 *
 * An epilogue would read the mask in short runs, and wait for each. A stage that passes over its
 * rows several times reads whole rows, and fetches the next while it computes. */
#include "lowering/cpu/chain/masks.h"

static bool reads_large_mask(const Planner *planner, const Fusion *product, int key_axis) {
  for (const Expr *expr = product->exprs; expr < product->exprs + product->expr_count; expr++) {
    if (expr->prim != PRIM_INPUT) continue;
    const Access *access = &product->accesses[expr->access];
    uint32_t axes = access_axes(access);
    if (!(axes & product->inner) && access->strides[key_axis] == 1 &&
        fusion_size(product, axes) * dtype_bytes(access->dtype) > planner->target->cache_bytes[1])
      return true;
  }
  return false;
}

/* Whether the first stage's only link could hold the bare product, for the second stage alone. */
static bool may_store_bare_product(const Chain *chain) {
  const Fusion *product = chain->stages;
  const Access *link = &product->accesses[product->stores[0].access];
  for (const Fusion *later = product + 2; later < product + chain->count; later++)
    for (int i = 0; i < later->access_count; i++)
      if (later->accesses[i].buffer == link->buffer) return false;
  return product->store_count == 1 && link->dtype == product->exprs[contraction_of(product)].dtype;
}

Chain chain_postpone_epilogue(const Planner *planner, const Chain *chain,
                              const ChainLayout *layout) {
  Chain result = *chain;
  result.count = 2;
  int8_t key_axes[2];
  Fusion both;
  if (chain->stages[1].kind != FUSION_REDUCE || !fusion_revisits_rows(&chain->stages[1]) ||
      !may_store_bare_product(chain) || !chain_flatten(planner, &result, layout, key_axes, &both) ||
      !reads_large_mask(planner, chain->stages, key_axes[0]))
    return *chain;

  Expr *product = &both.exprs[contraction_of(&both)];
  *product = (Expr){PRIM_INPUT, product->dtype, .access = both.stores[0].access, .node = NONE};
  both.stores++;
  both.store_count--;
  result.stages[1] = fusion_compact(planner->arena, &both);

  Fusion bare = chain->stages[0];
  Store store = bare.stores[0];
  store.value = (int16_t)contraction_of(&bare);
  bare.stores = &store;
  result.stages[0] = fusion_compact(planner->arena, &bare);
  result.count = chain->count;
  return result;
}
