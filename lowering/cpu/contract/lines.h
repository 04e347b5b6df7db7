/* The lines of a packed product's panels and strips. Each holds one depth, or for dot products of
 * bfloat16 two, as the halves of what is still typed as a float. An odd depth ends with a zero. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

/* Whether the product can take two depths to a line, and may. */
bool lines_may_pair(const Target *target, const Fusion *fusion, const TileVariant *variant);

/* How many lines hold so many depths. */
Value lines_for(const TileTask *task, Value depths);

/* Where a factor has the depths of one line of the task's block. */
typedef struct Line {
  int depths;
  Value offsets[2];
  Value is_whole; /* if not, the second offset repeats the first */
} Line;

Line line_at(const TileTask *task, const Offsets *offsets, Value index);

/* From the factor's value at each of the line's offsets. */
Value line_join(LoopBuilder *b, const Line *line, const Value *values);

/* `lanes` lines of a factor that is contiguous along the depth, of which `count` is left. */
Value lines_load(const TileTask *task, const Factor *factor, Value pointer, Value offset, int lanes,
                 Value count);
