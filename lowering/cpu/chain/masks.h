/* Skips the masked keys of a chain. docs/attention.md has the rules as a user sees them.
 *
 * The keys are the positions along a row of the first contraction. The scores are whatever a later
 * stage takes the maximum of, over the keys, or else the exponential, as a backward pass does.
 * Their bias is what they would be if the contraction gave 0, so it can be had without running
 * that. A key is masked, for a row, if its bias is -inf or nearly so, and live if its bias is
 * moderate.
 *
 * At plan time, chain_find_mask proves that a masked key adds nothing to any result of a row that
 * has a live key. At run time, a launch before the chain's finds each block's range of keys, and
 * the chain's task runs all of its stages on that range alone. */
#pragma once

#include "lowering/cpu/chain/chain.h"

typedef struct ChainMask {
  int8_t key_axes[CHAIN_MOST_STAGES]; /* in each stage */
  /* Over the chain's axes and then the keys. It has no store, and these two bools for results. */
  Fusion probe;
  int16_t is_masked, is_live;
} ChainMask;

/* The stages as one fusion, over the chain's axes and then the keys, with each load of a link
 * replaced by what was stored. It shows what depends on what, and its contractions cannot be run:
 * their attribute says whether they sum a link.
 * False unless every stage has one axis of keys, and all that is stored along it stays in scratch.
 */
bool chain_flatten(const Planner *planner, const Chain *chain, const ChainLayout *layout,
                   int8_t *key_axes, Fusion *flat);

/* The same chain, but that its second stage applies a mask which is too large for the cache. */
Chain chain_postpone_epilogue(const Planner *planner, const Chain *chain,
                              const ChainLayout *layout);

/* False if the chain has no mask, or skipping is not proven valid, or it would not pay. */
bool chain_find_mask(const Planner *planner, const Chain *chain, const ChainLayout *layout,
                     ChainMask *mask);

/* Builds the launch that finds the ranges: two int64 for each block, its first key and its end.
 * `ranges` gets their access over the chain's axes, the last of which counts blocks. */
Launch chain_build_key_ranges(Planner *planner, const ChainMask *mask, int64_t block,
                              Access *ranges);
