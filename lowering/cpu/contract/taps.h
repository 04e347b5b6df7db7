/* The gradient of a depthwise weight: a few taps for each channel, each a sum over all pixels. */
#pragma once

#include "lowering/fuse/fusion.h"

/* Makes such a contraction a reduction with a sum for each of several taps, so that they share one
 * pass over the memory. False if it is any other. */
bool taps_unroll(Arena *arena, const Fusion *fusion, Fusion *unrolled);
