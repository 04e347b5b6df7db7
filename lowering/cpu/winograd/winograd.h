/* 3x3 convolutions of stride 1 by Winograd's minimal filtering, F(2x2, 3x3) and F(4x4, 3x3).
 *
 * The output is cut into square patches. A patch of the input and each filter are transformed into
 * 16 or 36 points, each point is a matrix product over the channels, and the sums are transformed
 * back. That takes 2.25 or 4 times fewer multiplications, and rounds differently. One launch
 * transforms the weights, and is a derivation. Another does all the rest, a few patches at a time.
 * With few patches, and a weight that cannot be kept, the second does that too. */
#pragma once

#include "lowering/schedule/planner.h"

/* False, with nothing launched, if the contraction is no such convolution or would not gain. That
 * depends on its shapes and the target, and not on the threads or on what is kept. */
bool winograd_schedule(Planner *planner, const Fusion *fusion);

/* The same for the gradient of its weight. */
bool winograd_schedule_gradient(Planner *planner, const Fusion *fusion);
