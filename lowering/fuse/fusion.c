/* Builds fusions, and answers questions about them. */
#include "lowering/fuse/fusion.h"

#include <string.h>

bool access_equal(const Access *a, const Access *b) {
  return a->buffer == b->buffer && a->offset == b->offset &&
         memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

uint32_t access_axes(const Access *access) {
  uint32_t axes = 0;
  for (int axis = 0; axis < LT_MAX_RANK; axis++)
    axes |= (uint32_t)(access->strides[axis] != 0) << axis;
  return axes;
}

int64_t fusion_size(const Fusion *fusion, uint32_t axes) {
  int64_t size = 1;
  for (int axis = 0; axis < fusion->rank; axis++)
    if (axis_in(axes, axis)) size *= fusion->extents[axis];
  return size;
}

Access fusion_dense_access(const Fusion *fusion, uint32_t axes, int32_t buffer, lt_dtype dtype) {
  Access access = {.buffer = buffer, .dtype = dtype};
  int64_t stride = 1;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(axes, axis)) continue;
    access.strides[axis] = stride;
    stride *= fusion->extents[axis];
  }
  return access;
}

int64_t fusion_cost(const Fusion *fusion) {
  int64_t cost = fusion->store_count;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    cost += prim_table[expr->prim].cost + expr_loads(expr);
  return cost;
}

int fusion_argument_bound(const Fusion *fusion) {
  int per_access = 1 + fusion->rank, bound = fusion->store_count * per_access;
  for (int i = 0; i < fusion->expr_count; i++)
    bound += fusion->exprs[i].access != NONE ? per_access : fusion->exprs[i].prim == PRIM_SCALAR;
  return bound;
}

int contraction_of(const Fusion *fusion) {
  int index = 0;
  while (fusion->exprs[index].prim != PRIM_CONTRACT)
    index++;
  return index;
}

int fusion_first_alike(const Fusion *fusion, int access) {
  const int64_t *strides = fusion->accesses[access].strides;
  int twin = 0;
  while (memcmp(fusion->accesses[twin].strides, strides, fusion->rank * sizeof *strides) != 0)
    twin++;
  return twin;
}

bool fusion_stores_to(const Fusion *fusion, int access) {
  for (int i = 0; i < fusion->store_count; i++)
    if (fusion->stores[i].access == access) return true;
  return false;
}

bool fusion_stores_per_row(const Fusion *fusion, const Store *store) {
  return store->offsets == NONE && access_is_per_row(fusion, &fusion->accesses[store->access]);
}

bool fusion_stores_positions(const Fusion *fusion) {
  for (int i = 0; i < fusion->store_count; i++)
    if (!fusion_stores_per_row(fusion, &fusion->stores[i])) return true;
  return !fusion->inner;
}

bool fusion_unpacks(const Fusion *fusion) {
  for (int i = 0; fusion->kind == FUSION_REDUCE && i < fusion->expr_count; i++)
    if (prim_table[fusion->exprs[i].prim].unpacks) return true;
  return false;
}

bool fusion_revisits_rows(const Fusion *fusion) {
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++)
    if (fusion->exprs[store->value].depth > fusion_stores_per_row(fusion, store)) return true;
  return false;
}

int16_t fusion_add_access(Arena *arena, Fusion *fusion, const Access *access) {
  for (int i = 0; i < fusion->access_count; i++)
    if (access_equal(&fusion->accesses[i], access)) return (int16_t)i;
  return (int16_t)ARENA_PUSH(arena, fusion->accesses, fusion->access_count, *access);
}

void fusion_append_access(Arena *arena, Fusion *fusion, const Access *access) {
  Access *accesses = arena_allocate(arena, fusion->access_count + 1, sizeof *accesses);
  memcpy(accesses, fusion->accesses, fusion->access_count * sizeof *accesses);
  accesses[fusion->access_count++] = *access;
  fusion->accesses = accesses;
}

static bool expr_equal(const Expr *a, const Expr *b) {
  return a->prim == b->prim && a->dtype == b->dtype && a->access == b->access &&
         a->attribute == b->attribute && (a->prim != PRIM_SCALAR || a->node == b->node) &&
         memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

int16_t fusion_add_expr(Arena *arena, Fusion *fusion, Expr expr) {
  int first_possible = 0;
  expr.depth = 0;
  for (int i = 0; i < expr.operand_count; i++) {
    const Expr *operand = &fusion->exprs[expr.operands[i]];
    if (operand->depth > expr.depth) expr.depth = operand->depth;
    if (expr.operands[i] > first_possible) first_possible = expr.operands[i];
  }
  expr.depth += expr_reduces(&expr);
  for (int i = first_possible; i < fusion->expr_count; i++)
    if (expr_equal(&fusion->exprs[i], &expr)) return (int16_t)i;
  return (int16_t)ARENA_PUSH(arena, fusion->exprs, fusion->expr_count, expr);
}

int16_t fusion_add_load(Arena *arena, Fusion *fusion, const Access *access) {
  Expr load = {.prim = PRIM_INPUT, .dtype = access->dtype, .node = NONE};
  load.access = fusion_add_access(arena, fusion, access);
  return fusion_add_expr(arena, fusion, load);
}

void fusion_add_store(Arena *arena, Fusion *fusion, const Access *access, int16_t value) {
  Store store = {fusion_add_access(arena, fusion, access), value, .offsets = NONE};
  ARENA_PUSH(arena, fusion->stores, fusion->store_count, store);
}

typedef struct Compaction {
  Arena *arena;
  const Fusion *from;
  Fusion to;
  int16_t *copies; /* each expression's new index plus one */
} Compaction;

static int16_t copy_access(Compaction *c, int16_t access) {
  if (access == NONE) return NONE;
  return fusion_add_access(c->arena, &c->to, &c->from->accesses[access]);
}

static int16_t copy_expr(Compaction *c, int16_t index) {
  if (index == NONE) return NONE;
  if (!c->copies[index]) {
    Expr expr = c->from->exprs[index];
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copy_expr(c, expr.operands[i]);
    expr.access = copy_access(c, expr.access);
    c->copies[index] = (int16_t)(fusion_add_expr(c->arena, &c->to, expr) + 1);
  }
  return (int16_t)(c->copies[index] - 1);
}

int16_t fusion_import(Arena *arena, Fusion *fusion, const Fusion *from, int16_t expr) {
  Compaction c = {arena, from, *fusion, arena_allocate(arena, from->expr_count, 2)};
  int16_t copy = copy_expr(&c, expr);
  *fusion = c.to;
  return copy;
}

Fusion fusion_compact(Arena *arena, const Fusion *fusion) {
  Compaction c = {arena, fusion, *fusion, arena_allocate(arena, fusion->expr_count, 2)};
  c.to.expr_count = c.to.access_count = c.to.store_count = 0;
  for (int i = 0; i < fusion->store_count; i++) {
    Store store = fusion->stores[i];
    store.value = copy_expr(&c, store.value);
    store.offsets = copy_expr(&c, store.offsets);
    store.access = copy_access(&c, store.access);
    ARENA_PUSH(arena, c.to.stores, c.to.store_count, store);
  }
  return c.to;
}
