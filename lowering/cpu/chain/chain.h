/* A chain on the CPU: one kernel, in which a task takes a block of rows through all the stages,
 * and holds the links of that block alone. */
#pragma once

#include "lowering/chain/chain.h"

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

/* What the block becomes if the chain skips masked keys, of which a row has so many. */
int64_t chain_block_for_mask(int64_t block, int64_t keys);

/* The place of a buffer in `layout->scratch`, or NONE. */
int8_t chain_find_in_scratch(const ChainLayout *layout, int32_t buffer);

/* The size of a task's scratch. The stages' own arrays get the rest of its private memory. */
static inline int64_t chain_scratch_bytes(const Target *target) {
  return target->local_bytes / 16 * 5;
}

/* False, with nothing launched, if the stages do not fit in one kernel after all. */
bool chain_launch(Planner *planner, const Chain *chain, ChainLayout layout);
