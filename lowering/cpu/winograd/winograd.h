/* Convolutions by Winograd's minimal filtering, along one axis or two.
 *
 * The output is cut into patches. A patch of the input and each filter are transformed into points,
 * each point is a matrix product over the channels, and the sums are transformed back. That takes
 * up to 4 times fewer multiplications, and rounds differently. One launch transforms the weights,
 * and is a derivation. Another does all the rest, a few patches at a time. With few patches, and a
 * weight that cannot be kept, the second does that too. */
#pragma once

#include "lowering/schedule/planner.h"

/* False, with nothing launched, if the contraction is no such convolution or would not gain. That
 * depends on its shapes and the target, and not on the threads or on what is kept. */
bool winograd_schedule(Planner *planner, const Fusion *fusion);

/* The same for the gradient of its weight. */
bool winograd_schedule_gradient(Planner *planner, const Fusion *fusion);
