/* Runs a short epilogue on a tile while its sums are in registers.
 *
 * A shallow product has few multiply-adds for each result, so a pass over its sums in memory would
 * take a third of its time. Here the stores of one tile overlap the arithmetic of the next. The
 * price is a copy of the epilogue for each sum. */
#pragma once

#include "lowering/cpu/contract/tiling.h"

/* Sets `finishes_tiles` if that pays. */
void finish_choose(const Target *target, const Fusion *fusion, Tiling *tiling);

/* For each access of the epilogue that moves along the rows, its tile_list_rows. */
const Value *finish_list_rows(const TileTask *task);

/* For each row of a strip, a body whose accesses start there. */
const Body *finish_start_rows(const TileTask *task, const Strip *strip);

/* Makes the fusion's stores for a strip's tile at the task's column `column`. Before the last
 * block of the depth, it adds the tile to the task's sums instead. */
void finish_tile(const TileTask *task, const Tile *tile, Value column);

/* The same for a sliding strip that starts at `corner`, but only for its rows that are `wanted`. */
void finish_sliding_tile(const TileTask *task, const Point *corner, Range wanted, const Tile *tile,
                         Value column);
