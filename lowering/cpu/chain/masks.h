/* Skips the masked keys of a chain. A launch before the chain's finds each block's range of keys,
 * and the chain's task runs all of its stages on that range alone. */
#pragma once

#include "lowering/chain/masks.h"
#include "lowering/cpu/chain/chain.h"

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

/* Gives EXP_WITHOUT_SUBNORMALS to each softmax of the stages whose weights are only summed. */
void chain_flush_weights(Arena *arena, Chain *chain, const Fusion *flat);

/* Builds the launch that finds the ranges: two int64 for each block, its first key and its end.
 * `ranges` gets their access over the chain's axes, the last of which counts blocks. */
Launch chain_build_key_ranges(Planner *planner, const ChainMask *mask, int64_t block,
                              Access *ranges);
