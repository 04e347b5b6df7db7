/* Puts two fusions into one loop nest.
 *
 * Both walk their results in row-major order. So they can share a nest if splitting axes gives them
 * the same extents, and if whatever one loads from the other is made at that very position. */
#include "lowering/fuse/fuser.h"

#include <string.h>

enum {
  /* Compile time grows faster than a kernel's size. */
  MOST_EXPRS = 320,
  MOST_COST = 1200,
  /* Each pass over a row computes again what the earlier ones did. This many suit a norm and a
   * softmax, after which storing the row costs less. */
  MOST_CHAINED_REDUCTIONS = 4,
  /* Hardware prefetchers follow a few dozen streams. */
  MOST_STREAMS = 24,
  /* A contraction's tile leaves few registers for what comes after it. */
  MOST_EPILOGUE_EXPRS = 48,
  COLUMNS_READ_TOGETHER = 128,
  /* Gathering is cheap along so few positions, or from positions so close together. */
  SHORT_ROW = 32,
  CLOSE_STRIDE = 15,
};

static int count_streams(const Fusion *fusion) {
  int streams = fusion->store_count;
  for (int i = 0; i < fusion->expr_count; i++)
    streams += expr_loads(&fusion->exprs[i]);
  return streams;
}

static bool fit_one_kernel(const Fusion *a, const Fusion *b) {
  int most_exprs = a->kind == FUSION_CONTRACT ? MOST_EPILOGUE_EXPRS : MOST_EXPRS;
  if (fusion_decoded_side(a) != NONE) most_exprs += contraction_of(a);
  return a->expr_count + b->expr_count <= most_exprs &&
         fusion_cost(a) + fusion_cost(b) <= MOST_COST &&
         count_streams(a) + count_streams(b) <= MOST_STREAMS &&
         fusion_argument_bound(a) + fusion_argument_bound(b) <= FUSION_MOST_ARGUMENTS;
}

static Fusion with_own_accesses(Arena *arena, const Fusion *fusion) {
  Fusion copy = *fusion;
  copy.access_count = 0;
  for (int i = 0; i < fusion->access_count; i++)
    ARENA_PUSH(arena, copy.accesses, copy.access_count, fusion->accesses[i]);
  return copy;
}

static bool split_to_match(Fusion *longer, int axis, int64_t extent) {
  if (longer->extents[axis] % extent != 0 || longer->rank == LT_MAX_RANK) return false;
  fusion_split_axis(longer, axis, longer->extents[axis] / extent);
  return true;
}

/* Gives both the same extents. If `per_row`, `b` spans only the outer axes of `a`. */
static bool align(Fusion *a, Fusion *b, bool per_row) {
  for (int axis = 0; axis < a->rank; axis++) {
    if (per_row && axis_in(a->inner, axis)) {
      if (b->rank == LT_MAX_RANK) return false;
      fusion_insert_axis(b, axis, a->extents[axis]);
    } else if (a->extents[axis] < b->extents[axis]) {
      if (!split_to_match(b, axis, a->extents[axis])) return false;
    } else if (a->extents[axis] > b->extents[axis]) {
      /* A product's last axis takes its vectors, which want long runs. */
      bool takes_vectors = (a->kind == FUSION_CONTRACT || fusion_unpacks(a)) &&
                           axis == axes_last(fusion_outer_axes(a));
      if (takes_vectors || !split_to_match(a, axis, b->extents[axis])) return false;
    }
  }
  return !a->inner || !b->inner || a->inner == b->inner;
}

static const Store *find_store(const Fusion *fusion, int32_t buffer) {
  for (int i = 0; i < fusion->store_count; i++)
    if (fusion->accesses[fusion->stores[i].access].buffer == buffer) return &fusion->stores[i];
  return NULL;
}

static bool also_loads(const Fusion *fusion, const Access *access) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->prim == PRIM_INPUT && access_equal(&fusion->accesses[expr->access], access))
      return true;
  return false;
}

static int chained_reductions(const Fusion *fusion) {
  int most = 0;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->depth > most) most = expr->depth;
  return most;
}

/* Rows that lie side by side, as a batch norm's do with the channels last, are read together. */
static bool may_revisit_rows(const Fusion *fusion) {
  int last = fusion->rank - 1;
  bool are_columns = fusion->inner && !axis_in(fusion->inner, last);
  int64_t together = are_columns ? min_i64(fusion->extents[last], COLUMNS_READ_TOGETHER) : 1;
  return fusion_size(fusion, fusion->inner) <= FUSION_LONGEST_REVISITED_ROW / together;
}

/* The ways in which a map's loads are dense: along the rows of a reduction, or across them. */
enum { LOADS_ALONG = 1, LOADS_ACROSS = 2 };

static int load_directions(const Fusion *map, const Fusion *reduction) {
  uint32_t all_axes = fusion_all_axes(map);
  int last = map->rank - 1, directions = 0;
  if (map->kind != FUSION_MAP || !reduction->inner || !axis_in(reduction->inner, last) ||
      map->extents[last] <= SHORT_ROW)
    return 0;
  for (const Expr *expr = map->exprs; expr < map->exprs + map->expr_count; expr++) {
    if (expr->prim != PRIM_INPUT) continue;
    const Access *access = &map->accesses[expr->access];
    if (access_axes(access) != all_axes) continue;
    if (access->strides[last] == 1) directions |= LOADS_ALONG;
    for (int axis = 0; axis < last && access->strides[last] > CLOSE_STRIDE; axis++)
      if (access->strides[axis] == 1 && !axis_in(reduction->inner, axis))
        directions |= LOADS_ACROSS;
  }
  return directions;
}

/* A map stores along the rows, as in a norm of a transposed tensor. In one nest with a reduction,
 * it would gather what it loads across them. By itself, it turns whole tiles. */
static bool would_gather(const Fusion *a, const Fusion *b) {
  return load_directions(b, a) == LOADS_ACROSS ||
         load_directions(a, b) == (LOADS_ALONG | LOADS_ACROSS);
}

static bool may_share_loops(const Fusion *a, const Fusion *b, bool per_row) {
  if (!per_row && would_gather(a, b)) return false;
  bool may_revisit = may_revisit_rows(a);
  bool saves_traffic = false;
  int deepest_link = MOST_CHAINED_REDUCTIONS - chained_reductions(b);
  for (const Expr *expr = b->exprs; expr < b->exprs + b->expr_count; expr++) {
    if (!expr_loads(expr)) continue;
    const Access *access = &b->accesses[expr->access];
    const Store *store = find_store(a, access->buffer);
    if (!store) {
      saves_traffic |= !per_row && access_axes(access) && also_loads(a, access);
      continue;
    }
    if (expr->prim == PRIM_GATHER || !access_equal(access, &a->accesses[store->access]))
      return false;
    int depth = a->exprs[store->value].depth;
    if (depth > deepest_link || (!per_row && depth > 0 && !may_revisit)) return false;
    saves_traffic = true;
  }
  return saves_traffic;
}

static void append(Arena *arena, Fusion *a, const Fusion *b) {
  int16_t *copies = arena_allocate(arena, b->expr_count, sizeof *copies);
  for (int index = 0; index < b->expr_count; index++) {
    Expr expr = b->exprs[index];
    const Store *store = expr_loads(&expr) ? find_store(a, b->accesses[expr.access].buffer) : NULL;
    if (store) {
      copies[index] = store->value;
      continue;
    }
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = copies[expr.operands[i]];
    if (expr.access != NONE) expr.access = fusion_add_access(arena, a, &b->accesses[expr.access]);
    copies[index] = fusion_add_expr(arena, a, expr);
  }
  for (const Store *store = b->stores; store < b->stores + b->store_count; store++)
    fusion_add_store(arena, a, &b->accesses[store->access], copies[store->value]);
  if (b->inner) {
    a->kind = b->kind;
    a->inner = b->inner;
  }
}

/* If `b` reads a result of `a` transposed, but for its last axis, walks it in the order of `a`. */
static void follow_order(const Fusion *a, Fusion *b) {
  const Access *link = b->accesses;
  while (link < b->accesses + b->access_count && !find_store(a, link->buffer))
    link++;
  if (link == b->accesses + b->access_count || access_axes(link) != fusion_all_axes(b)) return;
  for (int i = 0; i + 1 < b->rank; i++)
    for (int k = i + 1; k + 1 < b->rank; k++)
      if (link->strides[k] > link->strides[i]) fusion_swap_axes(b, i, k);
}

bool fusion_merge(Arena *arena, Fusion *earlier, const Fusion *later) {
  if (earlier->kind > FUSION_CONTRACT || later->kind > FUSION_REDUCE) return false;
  int64_t size = fusion_size(later, fusion_all_axes(later));
  bool per_row = earlier->inner && later->kind == FUSION_MAP &&
                 size == fusion_size(earlier, fusion_outer_axes(earlier));
  bool per_position =
      earlier->kind != FUSION_CONTRACT && size == fusion_size(earlier, fusion_all_axes(earlier));
  if (!per_row && !per_position) return false;

  Fusion a = *earlier, b = *later;
  Arena before = *arena;
  if (memcmp(a.extents, b.extents, sizeof a.extents) != 0) {
    a = with_own_accesses(arena, earlier);
    b = with_own_accesses(arena, later);
    if (a.kind == FUSION_CONTRACT) follow_order(&a, &b);
  }
  if (!align(&a, &b, per_row) || !may_share_loops(&a, &b, per_row) || !fit_one_kernel(&a, &b)) {
    arena_rewind(arena, &before);
    return false;
  }
  append(arena, &a, &b);
  *earlier = a;
  return true;
}
