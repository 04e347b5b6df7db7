/* Chains: a contraction and the steps that consume it, run as one kernel, a block of rows at a
 * time.
 *
 * What one stage stores and a later one loads is a link. If every link is made of the same number
 * of rows, and each stage keeps those rows apart, then a task can take a block of them through all
 * the stages, and a link that nobody else reads need only exist for that block. So attention, in
 * whatever way it was written, never holds its matrix of scores. */
#pragma once

#include "lowering/fuse/fuse.h"
#include "lowering/schedule/planner.h"

enum { CHAIN_MOST_STAGES = 6 };

typedef struct Chain {
  Fusion stages[CHAIN_MOST_STAGES];
  int32_t steps[CHAIN_MOST_STAGES];
  int count;
  uint32_t followers; /* the steps that wait for its results: bit i is step steps[0] + i */
  /* For each stage, NULL or its epilogue, which waits likewise. The stage is then a bare product.
   */
  const Fusion *epilogues[CHAIN_MOST_STAGES];

  /* chain_align finds these. The rows are row-major over the axes that all stages have. */
  int64_t rows;
  int rank;
  int64_t extents[LT_MAX_RANK];
} Chain;

/* The longest run that starts at contraction `first`. Steps that lie between its stages go
 * before it, or else are followers, which go after it in their own order. */
Chain chain_gather(Planner *planner, const FusedGraph *fused, int32_t first);

static inline bool chain_is_follower(const Chain *chain, int32_t step) {
  return chain->followers >> (step - chain->steps[0]) & 1;
}

bool chain_is_link(const Chain *chain, int32_t buffer);

/* Whether a stage is a contraction that sums along a link. Any other contraction makes one. */
bool chain_stage_sums_link(const Chain *chain, const Fusion *stage);

/* Splits the stages' axes until they share those of the rows. False if they cannot. */
bool chain_align(const Planner *planner, Chain *chain);

/* The elements in one row of a link. */
int64_t chain_row_length(const Planner *planner, const Chain *chain, const Access *link);

/* Which axis of a stage is axis `axis` of an aligned chain. */
int chain_stage_axis(const Planner *planner, const Chain *chain, int stage, int axis);

/* Whether a stage of an aligned chain sums over the last of its axes, and so across its rows. */
bool chain_stage_sums_rows(const Planner *planner, const Chain *chain, int number);

/* What such stages need around the chain's launch. */
typedef struct ChainTotals {
  int64_t parts; /* the tasks along the chain's last axis */
  Fusion clearings[CHAIN_MOST_STAGES], endings[CHAIN_MOST_STAGES];
  int clearing_count, ending_count;
} ChainTotals;

/* Makes each such stage add to totals. Those of one part follow those of another. */
ChainTotals chain_add_totals(Planner *planner, Chain *chain, int64_t block);

/* How an aligned chain will run. */
typedef struct ChainLayout {
  int64_t block; /* the positions of the last axis that one task takes */
  /* The links that stay in a task's scratch, and the place of each. Some share one. */
  struct ChainScratch {
    int32_t buffer, owner;
    int64_t row_bytes, start;
  } scratch[LAUNCH_MAX_PARAMETERS - 1];
  int scratch_count;
} ChainLayout;

/* False if the steps had better run one by one. `last_steps` has each buffer's last reader. */
bool chain_lay_out(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                   ChainLayout *layout);

/* The place of a buffer in `layout->scratch`, or NONE. */
int8_t chain_find_in_scratch(const ChainLayout *layout, int32_t buffer);

/* The size of a task's scratch. The stages' own arrays get the rest of its private memory. */
static inline int64_t chain_scratch_bytes(const Target *target) {
  return target->local_bytes / 16 * 5;
}

/* False, with nothing launched, if the stages do not fit in one kernel after all. */
bool chain_launch(Planner *planner, const Chain *chain, const ChainLayout *layout);
