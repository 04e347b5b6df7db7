/* The tiles of READ_IN_PLACE and READ_DOTS. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

void in_place_multiply(const TileTask *task, const Strip *strip, const Tile *tile, Value column);

/* A tile with one vector of TILE_DOT_COLUMNS dot products for each row. */
Tile in_place_dots(const TileTask *task, const Strip *strip, Value column);
