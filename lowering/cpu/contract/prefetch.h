/* Asks for memory a little at a time between tiles, so that it arrives while they multiply. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

NextBlock prefetch_find_next_block(const TileTask *task);

/* Sets how the task asks for its next block: for kept panels, or else for their source. That can be
 * more than a core can have in flight for each tile, so it takes steps inside them. */
void prefetch_next_block(TileTask *task);

/* Plain tiles that are finished in registers are too shallow for that. */
static inline bool prefetch_takes_step_per_strip(const TileVariant *variant) {
  return variant->finishes_tiles && !variant->is_crossed;
}

/* TileTask.rows_ahead, for the rows before `end`. */
Value prefetch_rows_ahead(const TileTask *task, Value end);

/* The row factor's next strip or band: a step for each tile, and a new corner for each strip. */
Prefetch prefetch_of_strips(const TileTask *task);
void prefetch_after_strip(const TileTask *task, Prefetch *prefetch, const Strip *strip);

void prefetch_step(LoopBuilder *b, const Prefetch *prefetch);
void prefetch_one_run(LoopBuilder *b, const Prefetch *prefetch);
