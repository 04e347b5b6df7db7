/* Reduces long rows in two stages. */
#include "lowering/schedule/split.h"

#include "support/integers.h"

bool split_is_possible(const Fusion *fusion) {
  return (fusion->kind == FUSION_REDUCE || fusion->kind == FUSION_CONTRACT) &&
         fusion->rank < LT_MAX_RANK && !fusion_revisits_rows(fusion);
}

int split_longest_axis(const Fusion *fusion) {
  int longest = __builtin_ctz(fusion->inner);
  for (int axis = longest; axis < fusion->rank; axis++)
    if (axis_in(fusion->inner, axis) && fusion->extents[axis] > fusion->extents[longest])
      longest = axis;
  return longest;
}

static void keep_stores(Fusion *fusion, bool per_row) {
  int kept = 0;
  for (int i = 0; i < fusion->store_count; i++)
    if (fusion_stores_per_row(fusion, &fusion->stores[i]) == per_row)
      fusion->stores[kept++] = fusion->stores[i];
  fusion->store_count = kept;
}

/* Makes each reduction of `total` read what the same one of `partial` stores. */
static void connect_stages(Planner *planner, Fusion *partial, Fusion *total, int axis) {
  Arena *arena = planner->arena;
  int64_t rows = fusion_size(total, fusion_outer_axes(total));
  for (int16_t index = 0, count = (int16_t)total->expr_count; index < count; index++) {
    if (!expr_reduces(&total->exprs[index])) continue;
    lt_dtype dtype = total->exprs[index].dtype;
    int32_t buffer = planner_temporary(planner, total->extents[axis] * rows * dtype_bytes(dtype));
    Access access = fusion_dense_access(total, fusion_outer_axes(total), buffer, dtype);
    access.strides[axis] = rows;
    int16_t load = fusion_add_load(arena, total, &access);
    Expr *reduction = &total->exprs[index];
    *reduction =
        (Expr){PRIM_REDUCE,
               dtype,
               1,
               .operands = {load},
               .access = NONE,
               .node = reduction->node,
               .attribute = reduction->prim == PRIM_REDUCE ? reduction->attribute : PRIM_ADD};

    /* The first stage has one more axis, after the one that counts chunks. */
    Fusion shifted = {.rank = total->rank, .accesses = &access, .access_count = 1};
    fusion_insert_axis(&shifted, axis + 1, 1);
    fusion_add_store(arena, partial, &access, index);
  }
}

static Fusion last_chunk(Arena *arena, const Fusion *whole_chunks, int axis, int64_t extent) {
  Fusion last = fusion_compact(arena, whole_chunks);
  for (int i = 0; i < last.access_count; i++)
    last.accesses[i].offset += last.accesses[i].strides[axis] * last.extents[axis];
  last.extents[axis] = 1;
  last.extents[axis + 1] = extent;
  return last;
}

SplitRows split_rows(Planner *planner, const Fusion *fusion, int axis, int64_t chunk) {
  Arena *arena = planner->arena;
  Fusion partial = fusion_compact(arena, fusion), total = fusion_compact(arena, fusion);
  keep_stores(&partial, false);
  fusion_split_axis(&partial, axis, chunk);
  partial.inner &= ~(1u << axis);

  keep_stores(&total, true);
  total.kind = FUSION_REDUCE;
  for (int other = 0; other < total.rank; other++)
    if (axis_in(total.inner, other)) total.extents[other] = 1;
  total.extents[axis] = divide_up(fusion->extents[axis], chunk);
  connect_stages(planner, &partial, &total, axis);

  SplitRows split = {{fusion_compact(arena, &partial)}, 1, fusion_compact(arena, &total)};
  fusion_coalesce(&split.total);
  if (fusion->extents[axis] % chunk)
    split.partials[split.partial_count++] =
        last_chunk(arena, &split.partials[0], axis, fusion->extents[axis] % chunk);
  return split;
}
