/* Gives the axes of a contraction their roles in a tiled product. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

typedef struct Tiling {
  TileVariant variant;
  int64_t rows, columns, depth, batch;
  int64_t element_bytes;
  double cycles;         /* an estimate for the whole contraction, as one task */
  double packing_cycles; /* for each vector of the column factor, if it is not kept */
} Tiling;

/* False if the contraction is no matrix product, or if plain loops suit it better. */
bool tiling_choose(const Target *target, const Fusion *fusion, Tiling *tiling);

/* `private_accesses` has a bit for each access to the task's own memory. */
bool tiling_choose_for_stage(const Target *target, const Fusion *fusion, uint64_t private_accesses,
                             Tiling *tiling);

/* For a contraction whose other side is decoded. */
Tiling tiling_for_decoding(const Target *target, const Fusion *fusion, int row_side,
                           uint32_t row_axes, const Decoding *decoding);
