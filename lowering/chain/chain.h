/* Chains: a contraction and the steps that consume it, which a schedule takes together.
 *
 * What one stage stores and a later one loads is a link. If every link is made of the same number
 * of rows, and each stage keeps those rows apart, then a link that nobody else reads need never
 * exist as a whole. So attention, in whatever way it was written, never holds its matrix of scores.
 */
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

/* The longest run that starts at step `first`: that step alone, unless it is a plain contraction.
 * Steps that lie between its stages go before it, or else are followers, which go after it in their
 * own order. */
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

/* Whether nothing needs a link after the chain. `last_steps` has each buffer's last reader. */
bool chain_keeps_to_itself(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                           int32_t buffer);

/* Adds a stage's expressions and stores to `joined`, in which the load of a link is what was
 * stored. `axes` has the stage's axis, or NONE, for each of its own. Returns the place of each
 * expression, or NULL if a link is loaded at another position than it was stored at. */
const int16_t *chain_join_stage(Arena *arena, const Chain *chain, const Fusion *stage,
                                const int *axes, Fusion *joined);

/* How a device schedules what lies around a chain. */
typedef struct ChainScheduler {
  void (*step)(Planner *planner, const Step *step);
  void (*fusion)(Planner *planner, const Fusion *fusion);
  void (*map)(Planner *planner, const Fusion *fusion);
} ChainScheduler;

void chain_schedule_before(Planner *planner, const FusedGraph *fused, const Chain *chain,
                           const ChainScheduler *scheduler);

/* Also the stages one by one, unless the chain `is_launched`. Returns the step after the chain. */
int32_t chain_schedule_after(Planner *planner, const FusedGraph *fused, const Chain *chain,
                             const ChainScheduler *scheduler, bool is_launched);
