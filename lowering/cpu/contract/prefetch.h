/* Asks for memory a little at a time between tiles, so that it arrives while they multiply. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

/* The source of the next block's panels. That can be more than a core can have in flight for each
 * tile, so it takes a step for each `period` of the depth inside them. */
Prefetch prefetch_next_panels(const TileTask *task, Value *period);

/* These take a step for each tile of the strip. */
Prefetch prefetch_next_strip(const TileTask *task, Value top);
Prefetch prefetch_results(const TileTask *task, Value top, Value height);

void prefetch_step(LoopBuilder *b, const Prefetch *prefetch);
