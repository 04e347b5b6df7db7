/* Checks the rules that fusion.h states, and that the schedules rely on. */
#include "lowering/fuse/fusion.h"

typedef struct Verifier {
  Arena *arena;
  const Fusion *fusion;
  uint32_t *axes;   /* for each expression, those along which it changes */
  const char *part; /* what is being checked, with `index`; NULL for the whole fusion */
  int index;
} Verifier;

static void require(const Verifier *v, bool holds, const char *rule) {
  if (holds) return;
  if (!v->part) arena_fail(v->arena, LT_ERROR_COMPILE, "invalid fusion: %s", rule);
  arena_fail(v->arena, LT_ERROR_COMPILE, "invalid fusion: %s %d: %s", v->part, v->index, rule);
}

static bool is_below(int64_t index, int64_t count) {
  return index >= 0 && index < count;
}

static bool is_real(lt_dtype dtype) {
  return dtype_is_valid(dtype) && !dtype_is(dtype, KIND_COMPLEX);
}

static bool is_combiner(uint64_t prim) {
  return prim == PRIM_ADD || prim == PRIM_MULTIPLY || prim == PRIM_MAXIMUM || prim == PRIM_MINIMUM;
}

static bool inner_axes_suit_kind(const Fusion *fusion) {
  switch (fusion->kind) {
  case FUSION_MAP: return !fusion->inner;
  case FUSION_REDUCE:
  case FUSION_CONTRACT: return fusion->inner != 0;
  case FUSION_SCAN:
  case FUSION_DFT:
  case FUSION_SORT: return __builtin_popcount(fusion->inner) == 1;
  case FUSION_SCATTER: return true;
  }
  return false;
}

static void verify_axes(const Verifier *v) {
  const Fusion *fusion = v->fusion;
  require(v, is_below(fusion->rank, LT_MAX_RANK + 1), "the rank is out of range");
  require(v, !(fusion->inner & ~fusion_all_axes(fusion)), "an inner axis is past the rank");
  require(v, inner_axes_suit_kind(fusion), "the inner axes do not suit the kind");
  for (int axis = 0; axis < fusion->rank; axis++)
    require(v, fusion->extents[axis] > 0, "an extent is not positive");
}

static void verify_access(const Verifier *v, const Access *access) {
  require(v, is_real(access->dtype), "its dtype is not a real one");
  require(v, !(access_axes(access) & ~fusion_all_axes(v->fusion)), "it moves past the rank");
}

/* Of a load or a store of `dtype`. Only an address with no offsets added is known here. */
static void verify_memory_use(const Verifier *v, const Access *access, lt_dtype dtype,
                              bool has_offsets) {
  require(v, access->buffer >= 0, "its access has no buffer");
  require(v, access->dtype == dtype, "its access has another dtype");
  int64_t lowest = access->offset;
  for (int axis = 0; axis < v->fusion->rank; axis++)
    if (access->strides[axis] < 0) lowest += access->strides[axis] * (v->fusion->extents[axis] - 1);
  require(v, has_offsets || lowest >= 0, "its access starts before the buffer");
}

static bool prim_suits_kind(Prim prim, FusionKind kind) {
  switch (prim) {
  case PRIM_REDUCE: return kind == FUSION_REDUCE;
  case PRIM_CONTRACT: return kind == FUSION_CONTRACT;
  case PRIM_SCAN: return kind == FUSION_SCAN;
  case PRIM_DFT: return kind == FUSION_DFT;
  case PRIM_SORT:
  case PRIM_ARGSORT: return kind == FUSION_SORT;
  default:
    return prim != PRIM_EMPTY && prim != PRIM_VIEW && prim != PRIM_WORDS &&
           !prim_writes_into_base(prim);
  }
}

static bool attribute_is_valid(const Expr *expr) {
  if (expr->prim == PRIM_REDUCE || expr->prim == PRIM_SCAN) return is_combiner(expr->attribute);
  if (expr->prim != PRIM_MATH && expr->prim != PRIM_MATH2) return true;
  return expr->attribute < MATH_FUNCTION_COUNT;
}

static bool operand_dtype_suits(const Fusion *fusion, const Expr *expr, int operand) {
  lt_dtype dtype = fusion->exprs[expr->operands[operand]].dtype;
  if (prim_table[expr->prim].compares)
    return expr->dtype == LT_BOOL && dtype == fusion->exprs[expr->operands[0]].dtype;
  switch (expr->prim) {
  case PRIM_CAST: return true;
  case PRIM_BITCAST: return dtype_bytes(dtype) == dtype_bytes(expr->dtype);
  case PRIM_GATHER: return dtype == LT_INT64;
  case PRIM_ARGSORT: return expr->dtype == LT_INT64;
  case PRIM_WHERE: return dtype == (operand == 0 ? LT_BOOL : expr->dtype);
  default: return dtype == expr->dtype;
  }
}

static void verify_operands(const Verifier *v, const Expr *expr) {
  int count = prim_table[expr->prim].operand_count - (expr->prim == PRIM_GATHER), depth = 0;
  require(v, expr->operand_count == count, "it has the wrong number of operands");
  for (int i = 0; i < count; i++) {
    require(v, is_below(expr->operands[i], v->index), "an operand does not come before it");
    require(v, operand_dtype_suits(v->fusion, expr, i), "an operand has the wrong dtype");
    const Expr *operand = &v->fusion->exprs[expr->operands[i]];
    if (operand->depth > depth) depth = operand->depth;
    v->axes[v->index] |= v->axes[expr->operands[i]];
  }
  require(v, expr->depth == depth + expr_reduces(expr), "its depth is wrong");
}

static void verify_expr_access(const Verifier *v, const Expr *expr) {
  if (!expr_loads(expr) && expr->prim != PRIM_IOTA && expr->prim != PRIM_CHECK_INDEX) {
    require(v, expr->access == NONE, "its primitive takes no access");
    return;
  }
  require(v, is_below(expr->access, v->fusion->access_count), "its access is out of range");
  const Access *access = &v->fusion->accesses[expr->access];
  v->axes[v->index] |= access_axes(access);
  if (expr->prim == PRIM_IOTA)
    require(v, access->buffer == NONE && expr->dtype == LT_INT64,
            "an iota is an int64 with no buffer");
  else
    verify_memory_use(v, access, expr->dtype, expr->prim == PRIM_GATHER);
}

static void verify_expr(const Verifier *v, const Expr *expr) {
  require(v, expr->prim < PRIM_COUNT && prim_suits_kind(expr->prim, v->fusion->kind),
          "its primitive does not suit the kind");
  require(v, is_real(expr->dtype), "its dtype is not a real one");
  require(v, attribute_is_valid(expr), "its attribute is not valid");
  require(v, expr->prim != PRIM_SCALAR || expr->node >= 0, "a scalar has no node");
  verify_operands(v, expr);
  verify_expr_access(v, expr);
  if (prim_works_along_axes(expr->prim))
    v->axes[v->index] =
        expr_reduces(expr) ? fusion_outer_axes(v->fusion) : fusion_all_axes(v->fusion);
}

static void verify_scatter(const Verifier *v, const Store *store) {
  require(v,
          is_below(store->offsets, v->fusion->expr_count) &&
              v->fusion->exprs[store->offsets].dtype == LT_INT64,
          "a scatter needs int64 offsets");
  require(v, store->combine == COMBINE_REPLACE || is_combiner((uint64_t)store->combine),
          "its combiner is not valid");
}

static void verify_store(const Verifier *v, const Store *store) {
  const Fusion *fusion = v->fusion;
  require(v, is_below(store->access, fusion->access_count), "its access is out of range");
  require(v, is_below(store->value, fusion->expr_count), "its value is out of range");
  const Access *access = &fusion->accesses[store->access];
  if (fusion->kind == FUSION_SCATTER)
    verify_scatter(v, store);
  else
    require(v, store->offsets == NONE && store->combine == COMBINE_REPLACE,
            "only a scatter has offsets or a combiner");
  verify_memory_use(v, access, fusion->exprs[store->value].dtype, store->offsets != NONE);

  bool per_row = fusion_stores_per_row(fusion, store);
  uint32_t apart =
      per_row || store->offsets != NONE ? fusion_outer_axes(fusion) : fusion_all_axes(fusion);
  require(v, fusion_size(fusion, apart & ~access_axes(access)) == 1,
          "several positions store to one element");
  require(v, !per_row || !(v->axes[store->value] & fusion->inner),
          "it is made once for each row, but its value changes along the row");
  require(v, per_row || fusion->kind != FUSION_CONTRACT, "a contraction stores only for each row");
}

static void verify_counts(const Verifier *v) {
  const Fusion *fusion = v->fusion;
  require(v, fusion->store_count > 0, "it stores nothing");
  if (fusion->kind == FUSION_MAP || fusion->kind == FUSION_REDUCE) return;
  require(v, fusion->kind == FUSION_CONTRACT || fusion->store_count == 1,
          "its kind has just one store");
  int along_axes = 0;
  for (int i = 0; i < fusion->expr_count; i++)
    along_axes += prim_works_along_axes(fusion->exprs[i].prim);
  require(v, fusion->kind == FUSION_SCATTER || along_axes == 1,
          "its kind has just one contraction, scan or sort");
}

void fusion_verify(Arena *arena, const Fusion *fusion) {
  Verifier v = {arena, fusion, arena_allocate(arena, fusion->expr_count, sizeof *v.axes)};
  verify_axes(&v);
  for (v.part = "access", v.index = 0; v.index < fusion->access_count; v.index++)
    verify_access(&v, &fusion->accesses[v.index]);
  for (v.part = "expression", v.index = 0; v.index < fusion->expr_count; v.index++)
    verify_expr(&v, &fusion->exprs[v.index]);
  for (v.part = "store", v.index = 0; v.index < fusion->store_count; v.index++)
    verify_store(&v, &fusion->stores[v.index]);
  v.part = NULL;
  verify_counts(&v);
}
