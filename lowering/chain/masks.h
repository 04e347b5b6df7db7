/* Finds the masked keys of a chain. docs/attention.md has the rules as a user sees them.
 *
 * The keys are the positions along a row of the first contraction. The scores are whatever a later
 * stage takes the maximum of, over the keys, or else the exponential, as a backward pass does.
 * Their bias is what they would be if the contraction gave 0, so it can be had without running
 * that. A key is masked, for a row, if its bias is -inf or nearly so, and live if its bias is
 * moderate.
 *
 * A schedule may skip a key for a row that has a live key, if that key is masked. */
#pragma once

#include "lowering/fuse/fusion.h"

typedef struct ChainMask {
  /* Over the chain's axes and then the keys. It has no store, and these two bools for results. */
  Fusion probe;
  int16_t is_masked, is_live;
} ChainMask;

/* `flat` is the chain's stages as one fusion, whose inner axis is the keys. A contraction's
 * attribute there is 0 unless it sums a link. False if there is no mask, or it is not proven that a
 * masked key adds nothing, or skipping would not pay. */
bool chain_find_mask(Arena *arena, const Fusion *flat, ChainMask *mask);
