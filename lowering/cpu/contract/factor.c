/* Finds the factors of a contraction, and reads them through their casts. */
#include "lowering/cpu/contract/factor.h"

Factor factor_of(const Fusion *fusion, int side) {
  int expr = fusion->exprs[contraction_of(fusion)].operands[side], source = expr;
  while (fusion->exprs[source].prim == PRIM_CAST)
    source = fusion->exprs[source].operands[0];
  const Expr *load = &fusion->exprs[source];
  return (Factor){expr, source, load->prim == PRIM_INPUT ? load->access : NONE};
}

const Access *factor_access(const Fusion *fusion, int side) {
  return &fusion->accesses[factor_of(fusion, side).access];
}

bool factors_are_plain_float32(const Fusion *fusion) {
  for (int side = 0; side < 2; side++) {
    Factor factor = factor_of(fusion, side);
    if (factor.access == NONE || factor.expr != factor.source ||
        fusion->accesses[factor.access].dtype != LT_FLOAT32)
      return false;
  }
  return true;
}

Value factor_decode(const Body *body, const Factor *factor, Value stored) {
  Point point = body_origin(body);
  point.values[factor->source] =
      arithmetic_decode(body->b, body->fusion->exprs[factor->source].dtype, stored);
  return body_value(body, &point, factor->expr);
}

bool access_is_even(const Fusion *fusion, const Access *access, uint32_t axes) {
  if (!axes) return true;
  int64_t stride = access->strides[axes_last(axes)];
  for (int axis = axes_last(axes); axis >= 0; axis--) {
    if (!axis_in(axes, axis)) continue;
    if (access->strides[axis] != stride) return false;
    stride *= fusion->extents[axis];
  }
  return true;
}
