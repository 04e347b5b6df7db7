/* Finds the decoded factor of a contraction, and takes it out. */
#include "lowering/cpu/decode/source.h"

Source source_of(Arena *arena, const Fusion *fusion) {
  Source source = {fusion, fusion_decoded_side(fusion)};
  source.expr = fusion->exprs[contraction_of(fusion)].operands[source.side];
  source.needs = fusion_needs(arena, fusion, source.expr);
  for (int i = 0; i < fusion->expr_count; i++)
    if (source.needs[i] && fusion->exprs[i].access != NONE)
      source.axes |= access_axes(&fusion->accesses[fusion->exprs[i].access]);
  return source;
}

Access source_dense_access(const Source *source, int32_t buffer) {
  const Fusion *fusion = source->fusion;
  int codes = fusion_largest_load(fusion, source->needs);
  bool depth_is_last = codes == NONE || access_is_dense_in_depth(fusion, &fusion->accesses[codes]);
  uint32_t last = source->axes & (depth_is_last ? fusion->inner : ~fusion->inner);
  Access access = fusion_dense_access(fusion, last, buffer, fusion->exprs[source->expr].dtype);
  Access first = fusion_dense_access(fusion, source->axes & ~last, buffer, access.dtype);
  for (int axis = 0; axis < fusion->rank; axis++)
    access.strides[axis] += first.strides[axis] * fusion_size(fusion, last);
  return access;
}

Fusion source_loading_product(Arena *arena, const Source *source, const Access *stored) {
  Fusion product = fusion_compact(arena, source->fusion);
  int16_t load = fusion_add_load(arena, &product, stored);
  product.exprs[contraction_of(&product)].operands[source->side] = load;
  product = fusion_compact(arena, &product);
  fusion_coalesce(&product);
  return product;
}

Fusion source_storing_map(Arena *arena, const Source *source, const Access *stored) {
  Fusion map = fusion_compact(arena, source->fusion);
  int16_t factor = map.exprs[contraction_of(&map)].operands[source->side];
  map.kind = FUSION_MAP;
  map.inner = map.store_count = 0;
  fusion_add_store(arena, &map, stored, factor);
  map = fusion_compact(arena, &map);
  const int64_t *strides = map.accesses[map.stores[0].access].strides;
  for (int axis = 0; axis < map.rank; axis++) {
    if (strides[axis] == 0) map.extents[axis] = 1;
    for (int at = axis; at > 0 && strides[at] > strides[at - 1]; at--)
      fusion_swap_axes(&map, at - 1, at);
  }
  fusion_coalesce(&map);
  return map;
}
