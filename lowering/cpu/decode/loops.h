/* What a tiled product does with a block of a decoded factor. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

/* As tile_pack does. */
void decoded_pack(const TileTask *task);

/* As tile_multiply does, for a variant without panels. */
void decoded_multiply(const TileTask *task, const Strip *strip);
