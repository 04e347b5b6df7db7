/* Finds the rows of a chain, and gives all its stages the same axes to count them. */
#include "lowering/chain/chain.h"

#include "support/integers.h"

#include <string.h>

static int64_t element_count(const Planner *planner, const Access *access) {
  return planner->buffers[access->buffer].bytes / dtype_bytes(access->dtype);
}

int64_t chain_row_length(const Planner *planner, const Chain *chain, const Access *link) {
  return element_count(planner, link) / chain->rows;
}

/* NULL after the last. Every stage has one. */
static const Access *next_link(const Chain *chain, const Fusion *stage, const Access *after) {
  const Access *end = stage->accesses + stage->access_count;
  for (const Access *access = after ? after + 1 : stage->accesses; access < end; access++)
    if (chain_is_link(chain, access->buffer)) return access;
  return NULL;
}

/* A row is what the first stage that reduces a link reduces, unless that is a contraction which
 * sums across rows. 0 if there is none. */
static int64_t count_rows(const Planner *planner, const Chain *chain) {
  for (const Fusion *stage = chain->stages + 1; stage < chain->stages + chain->count; stage++)
    for (const Access *link = NULL; (link = next_link(chain, stage, link));) {
      if (access_is_per_row(stage, link)) continue;
      int64_t step = link->strides[axes_last(stage->inner)];
      bool is_across = stage->kind == FUSION_CONTRACT && step > 1;
      return element_count(planner, link) / (is_across ? step : fusion_size(stage, stage->inner));
    }
  return 0;
}

/* The axis that steps over `rows` rows at a time, or NONE. */
static int find_axis(const Planner *planner, const Chain *chain, const Fusion *stage,
                     int64_t rows) {
  const Access *link = next_link(chain, stage, NULL);
  for (int axis = 0; axis < stage->rank; axis++)
    if (link->strides[axis] == rows * chain_row_length(planner, chain, link)) return axis;
  return NONE;
}

int chain_stage_axis(const Planner *planner, const Chain *chain, int stage, int axis) {
  int64_t rows = 1;
  for (int later = axis + 1; later < chain->rank; later++)
    rows *= chain->extents[later];
  return find_axis(planner, chain, &chain->stages[stage], rows);
}

/* If an axis runs on from one run of `rows` rows into the next, makes it two axes. */
static void split_at(const Planner *planner, const Chain *chain, Fusion *stage, int64_t rows) {
  const Access *link = next_link(chain, stage, NULL);
  int64_t run = rows * chain_row_length(planner, chain, link);
  for (int axis = 0; axis < stage->rank && stage->rank < LT_MAX_RANK; axis++) {
    int64_t stride = link->strides[axis], extent = stage->extents[axis];
    if (stride > 0 && stride < run && run % stride == 0 && extent > run / stride &&
        extent % (run / stride) == 0) {
      fusion_split_axis(stage, axis, run / stride);
      return;
    }
  }
}

/* Takes the shortest of the stages' axes that step over `rows` rows, and returns its extent. */
static int64_t add_axis(const Planner *planner, Chain *chain, int64_t rows) {
  int64_t extent = INT64_MAX;
  for (Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
    split_at(planner, chain, stage, rows);
    int axis = find_axis(planner, chain, stage, rows);
    if (axis == NONE || chain->rank == LT_MAX_RANK) return 0;
    extent = min_i64(extent, stage->extents[axis]);
  }
  memmove(chain->extents + 1, chain->extents, chain->rank++ * sizeof *chain->extents);
  return chain->extents[0] = extent;
}

/* Whether the chain's axes pick the link's row, and the stage's other axes stay inside it. */
static bool keeps_to_rows(const Planner *planner, const Chain *chain, int number,
                          const Access *link) {
  const Fusion *stage = &chain->stages[number];
  int64_t length = chain_row_length(planner, chain, link), stride = length, reach = 0;
  uint32_t others = fusion_all_axes(stage);
  for (int shared = chain->rank - 1; shared >= 0; shared--) {
    int axis = chain_stage_axis(planner, chain, number, shared);
    if (axis == NONE || link->strides[axis] != stride ||
        stage->extents[axis] != chain->extents[shared])
      return false;
    bool may_sum =
        stage->kind == FUSION_CONTRACT && shared == chain->rank - 1 && stage->inner == 1u << axis;
    if (axis_in(stage->inner, axis) && !(may_sum && chain_stage_sums_link(chain, stage)))
      return false;
    stride *= chain->extents[shared];
    others &= ~(1u << axis);
  }
  for (int axis = 0; axis < stage->rank; axis++) {
    if (link->strides[axis] < 0) return false;
    if (axis_in(others, axis)) reach += link->strides[axis] * (stage->extents[axis] - 1);
  }
  return stride == element_count(planner, link) && link->offset == 0 && reach < length;
}

static bool gathers_from_link(const Chain *chain, const Fusion *stage) {
  for (const Expr *expr = stage->exprs; expr < stage->exprs + stage->expr_count; expr++)
    if (expr->prim == PRIM_GATHER && chain_is_link(chain, stage->accesses[expr->access].buffer))
      return true;
  return false;
}

bool chain_align(const Planner *planner, Chain *chain) {
  chain->rows = count_rows(planner, chain);
  if (chain->rows < 2) return false;
  for (Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    *stage = fusion_compact(planner->arena, stage);
  for (int64_t rows = 1; rows < chain->rows;) {
    int64_t extent = add_axis(planner, chain, rows);
    if (extent < 2) return false;
    rows *= extent;
  }
  for (int number = 0; number < chain->count; number++) {
    const Fusion *stage = &chain->stages[number];
    if (gathers_from_link(chain, stage)) return false;
    for (const Access *link = NULL; (link = next_link(chain, stage, link));)
      if (!keeps_to_rows(planner, chain, number, link)) return false;
  }
  return true;
}
