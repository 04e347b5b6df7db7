/* Attention in which each row sees a prefix of the keys, whose length is known only at run time:
 *
 *   seen    = key < limit[row]
 *   weights = softmax(where(seen, query . key * scale, -inf))
 *   result  = sum(where(seen, weights * value, 0)), over the keys
 *
 * A chain holds whole rows of scores, and has tasks only along the rows. Here a task takes the rows
 * that share keys and values through one part of the seen keys, with a running softmax. It reads no
 * other key. A second launch merges the parts, and does whatever followed the sum. */
#pragma once

#include "lowering/chain/chain.h"
#include "lowering/schedule/body.h"

/* The expressions that the formula above is made from. */
typedef struct PrefixTerms {
  int32_t query, key, value, limit, scale;
} PrefixTerms;

/* The last axes of the attention's fusion. Those before them count the rows. */
typedef enum PrefixAxis { PREFIX_KEYS, PREFIX_DEPTH, PREFIX_FEATURES, PREFIX_AXES } PrefixAxis;

static inline int prefix_axis(const Fusion *fusion, PrefixAxis axis) {
  return fusion->rank - PREFIX_AXES + (int)axis;
}

/* What a task leaves for each of its rows is a record: this header, and then the weighted sum of
 * the values. The weights are relative to the peak. Only part 0 says how many parts have a record.
 */
enum { RECORD_PEAK, RECORD_TOTAL, RECORD_PARTS, RECORD_HEADER = LOOP_MAX_LANES };

enum { PREFIX_MOST_PARTS = LOOP_MAX_LANES };

/* In elements. Records share no cache line. */
static inline int64_t prefix_record_length(int64_t features) {
  return RECORD_HEADER + round_up(features, LOOP_MAX_LANES);
}

typedef struct PrefixAttention {
  Chain chain; /* its steps, aligned. Those between them may go first */
  /* All stages as one, to be read and not run. Its one store is of the result, to no buffer. */
  Fusion fusion;
  PrefixTerms terms;
  uint32_t sharing; /* the axes of rows that have the same keys and values */
  int sum;          /* the result, among the last stage's expressions */
  int feature_axis; /* of the last stage */
} PrefixAttention;

/* False unless such attention starts at step `first`. `last_steps` has each buffer's last reader.
 */
bool prefix_find(const Planner *planner, const FusedGraph *fused, const int32_t *last_steps,
                 int32_t first, PrefixAttention *attention);

/* Fills in the terms and the sharing axes. False if the fusion is not the formula. */
bool prefix_match(Arena *arena, PrefixAttention *attention);

void prefix_launch(Planner *planner, const PrefixAttention *attention);

/* Launches the merge of `records`, whose strides are those of the attention's fusion. */
void prefix_launch_merge(Planner *planner, const PrefixAttention *attention, const Access *records);

/* Sums of four vectors are folded together, so there are at least four lanes. */
static inline int prefix_lanes(const Target *target, lt_dtype dtype) {
  return (int)clamp_i64(target->vector_bytes / dtype_bytes(dtype), 4, LOOP_MAX_LANES);
}

static inline Value prefix_exp(LoopBuilder *b, lt_dtype dtype, Value x) {
  return arithmetic_apply(b, PRIM_MATH, MATH_EXP, dtype, dtype, &x);
}
