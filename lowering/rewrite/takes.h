/* Takes: gathers of whole slices along an axis, as in resizing an image or reflecting its edges. */
#pragma once

#include "lowering/rewrite/placing.h"

/* Places an old gather in the order in which its operand lies, and reads that operand there. False
 * if it is no take, or if the operand is row-major. */
bool take_follow_operand(Placing *placing, int32_t old);

/* For each node, whether elementwise steps make it from four takes or more, as they do a pixel that
 * is sampled between four others. */
bool *take_find_blends(Arena *arena, const Graph *graph);
