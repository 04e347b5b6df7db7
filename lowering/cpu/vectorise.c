/* Chooses how to run vectors through a fusion: the way with the lowest cost for each position.
 * Costs count simple instructions, of which a core issues about four in a cycle. */
#include "lowering/cpu/vectorise.h"

#include "lowering/cpu/turning.h"
#include "support/integers.h"

enum {
  /* For each lane: a cycle or two, and a cache line. */
  GATHER_COST = 4,
  SCATTER_COST = 8,
  /* For each vector of a square: a load, a store, and a shuffle for each halving. */
  TRANSPOSE_COST = 6,
  SHUFFLE_COST = 2,
  /* Starting a row, and storing a part of a vector across two cache lines. */
  ROW_COST = 16,
  /* Combining a vector's lanes is a chain of shuffles, each with a latency of several cycles. */
  LANE_COMBINING_COST = 32,
  /* A longer row fills vectors well enough without being turned. */
  LONGEST_TURNED_ROW = 32,
  /* The body is written out for each of the positions that it interleaves. */
  COSTLIEST_INTERLEAVED_BODY = 128,
};

/* A way must be this much cheaper than one along a later axis, so that like shapes share kernels.
 */
static const double CLEAR_GAIN = 0.75;

static int choose_lanes(const Target *target, const Fusion *fusion) {
  int64_t narrowest = sizeof(double);
  for (int i = 0; i < fusion->access_count; i++)
    if (access_axes(&fusion->accesses[i]))
      narrowest = min_i64(narrowest, dtype_bytes(fusion->accesses[i].dtype));
  return (int)min_i64(target->vector_bytes / max_i64(narrowest, sizeof(float)), LOOP_MAX_LANES);
}

static bool turns(const Vectorisation *way) {
  return way->across_axis != NONE && way->schedule != &cpu_interleave;
}

static int64_t access_cost(const Fusion *fusion, const Vectorisation *way, int access) {
  int64_t stride = fusion->accesses[access].strides[way->vector_axis];
  int64_t lanes = min_i64(way->lanes, fusion->extents[way->vector_axis]);
  if (stride == 0 || stride == 1 || fusion->accesses[access].buffer == NONE) return 0;
  if (turns(way) && turning_takes(fusion, access, way->vector_axis, way->across_axis)) {
    int64_t across = fusion->extents[way->across_axis];
    return TRANSPOSE_COST * round_up(across, way->lanes) / across;
  }
  if (fusion_stores_to(fusion, access))
    return way->schedule == &cpu_interleave ? SHUFFLE_COST * stride : SCATTER_COST * lanes;
  if (!turns(way) && stride >= LOWEST_LITERAL_STRIDE && stride <= HIGHEST_LITERAL_STRIDE)
    return SHUFFLE_COST * max_i64(stride, -stride);
  return GATHER_COST * lanes;
}

static double position_cost(const Fusion *fusion, const Vectorisation *way) {
  int64_t extent = fusion->extents[way->vector_axis], row = fusion_size(fusion, fusion->inner);
  double vector_cost = (double)fusion_cost(fusion), row_cost = ROW_COST;
  for (int i = 0; i < fusion->access_count; i++) {
    bool is_per_row = access_is_per_row(fusion, &fusion->accesses[i]);
    vector_cost += (double)access_cost(fusion, way, i) / (is_per_row ? (double)row : 1);
  }
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (expr->prim == PRIM_GATHER && fusion->accesses[expr->access].strides[way->vector_axis] == 0)
      vector_cost += GATHER_COST * (double)min_i64(way->lanes, extent);
    if (way->schedule != &cpu_rows) continue;
    if (expr->prim == PRIM_SCAN) vector_cost += LANE_COMBINING_COST / 2.0;
    if (expr_reduces(expr)) row_cost += LANE_COMBINING_COST * (double)extent / (double)row;
  }
  return ((double)divide_up(extent, way->lanes) * vector_cost + row_cost) / (double)extent;
}

static bool has_access_to_turn(const Fusion *fusion, int vector_axis, int across_axis) {
  for (int i = 0; i < fusion->access_count; i++)
    if (turning_takes(fusion, i, vector_axis, across_axis)) return true;
  return false;
}

static bool can_interleave(const Fusion *fusion, int vector_axis, int across_axis) {
  for (int i = 0; i < fusion->store_count; i++) {
    const int64_t *strides = fusion->accesses[fusion->stores[i].access].strides;
    if (strides[across_axis] != 1 || strides[vector_axis] != fusion->extents[across_axis])
      return false;
  }
  return fusion->extents[across_axis] <= HIGHEST_LITERAL_STRIDE &&
         fusion_cost(fusion) <= COSTLIEST_INTERLEAVED_BODY;
}

/* NULL if there is no schedule for this pair of axes. */
static const Schedule *schedule_for(const Fusion *fusion, int vector_axis, int across_axis) {
  if (axis_in(fusion->inner, vector_axis)) {
    /* The positions of one row of a scatter must go one by one. */
    return across_axis == NONE && fusion->kind != FUSION_SCATTER ? &cpu_rows : NULL;
  }
  if (across_axis == NONE) return fusion->inner ? &cpu_columns : &cpu_elementwise;
  if (fusion->kind == FUSION_SCATTER || !has_access_to_turn(fusion, vector_axis, across_axis))
    return NULL;
  if (fusion->kind == FUSION_MAP)
    return can_interleave(fusion, vector_axis, across_axis) ? &cpu_interleave : &cpu_transpose;
  return fusion->inner == 1u << across_axis && fusion->extents[across_axis] <= LONGEST_TURNED_ROW
             ? &cpu_columns
             : NULL;
}

Vectorisation vectorise(const Target *target, const Fusion *fusion) {
  Vectorisation best = {NULL, .lanes = choose_lanes(target, fusion)};
  double lowest = 0;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    for (int across = fusion->rank - 1; across >= NONE; across--) {
      Vectorisation way = {schedule_for(fusion, axis, across), axis, best.lanes, across};
      if (!way.schedule) continue;
      double cost = position_cost(fusion, &way);
      if (best.schedule && cost > CLEAR_GAIN * lowest) continue;
      best = way;
      lowest = cost;
    }
  }
  /* Rows in the lanes of a scatter are gathered and scattered in every access. */
  if (fusion->kind == FUSION_SCATTER && lowest > (double)fusion_cost(fusion)) best.schedule = NULL;
  return best;
}

/* On integers these are a few operators, with no call and no branch, as loop_widen needs. */
static const bool widens[PRIM_COUNT] = {
    [PRIM_INPUT] = true,      [PRIM_SCALAR] = true,     [PRIM_CONSTANT] = true,
    [PRIM_CAST] = true,       [PRIM_BITCAST] = true,    [PRIM_NEGATE] = true,
    [PRIM_ABS] = true,        [PRIM_NOT] = true,        [PRIM_ADD] = true,
    [PRIM_SUBTRACT] = true,   [PRIM_MULTIPLY] = true,   [PRIM_MAXIMUM] = true,
    [PRIM_MINIMUM] = true,    [PRIM_AND] = true,        [PRIM_OR] = true,
    [PRIM_XOR] = true,        [PRIM_SHIFT_LEFT] = true, [PRIM_SHIFT_RIGHT] = true,
    [PRIM_EQUAL] = true,      [PRIM_NOT_EQUAL] = true,  [PRIM_LESS] = true,
    [PRIM_LESS_EQUAL] = true, [PRIM_WHERE] = true,
};

int vectorise_widening(const Fusion *fusion, const Vectorisation *way) {
  if (fusion->kind != FUSION_MAP || way->lanes == 1) return 1;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (!widens[expr->prim] || dtype_bytes(expr->dtype) >= (int64_t)sizeof(float) ||
        type_is_float(arithmetic_register_type(expr->dtype)))
      return 1;
  int64_t narrowest = sizeof(float);
  for (int i = 0; i < fusion->access_count; i++) {
    int64_t stride = fusion->accesses[i].strides[way->vector_axis];
    if (stride == 0 && !fusion_stores_to(fusion, i)) continue;
    if (stride != 1) return 1;
    narrowest = min_i64(narrowest, dtype_bytes(fusion->accesses[i].dtype));
  }
  return (int)((int64_t)sizeof(float) / narrowest);
}
