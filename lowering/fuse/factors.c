/* Answers questions about the factors of a contraction. */
#include "lowering/fuse/fusion.h"

int fusion_decoded_side(const Fusion *fusion) {
  for (int side = 0; side < 2 && fusion->kind == FUSION_CONTRACT; side++) {
    const Expr *expr = &fusion->exprs[fusion->exprs[contraction_of(fusion)].operands[side]];
    while (expr->prim == PRIM_CAST)
      expr = &fusion->exprs[expr->operands[0]];
    if (expr->operand_count > 0) return side;
  }
  return NONE;
}

bool *fusion_needs(Arena *arena, const Fusion *fusion, int expr) {
  bool *needs = arena_allocate(arena, fusion->expr_count, sizeof *needs);
  needs[expr] = true;
  for (int index = expr; index >= 0; index--)
    for (int i = 0; needs[index] && i < fusion->exprs[index].operand_count; i++)
      needs[fusion->exprs[index].operands[i]] = true;
  return needs;
}

int fusion_largest_load(const Fusion *fusion, const bool *needs) {
  int largest = NONE;
  int64_t most = 0;
  for (int i = 0; i < fusion->expr_count; i++) {
    if (!needs[i] || fusion->exprs[i].prim != PRIM_INPUT) continue;
    int64_t size = fusion_size(fusion, access_axes(&fusion->accesses[fusion->exprs[i].access]));
    if (size <= most) continue;
    most = size;
    largest = fusion->exprs[i].access;
  }
  return largest;
}

bool access_is_dense_in_depth(const Fusion *fusion, const Access *access) {
  uint32_t dense = 0;
  for (int axis = 0; axis < fusion->rank; axis++)
    dense |= (uint32_t)(access->strides[axis] == 1) << axis;
  return dense && !(dense & ~fusion->inner);
}
