/* Chooses how a contraction is cut into tiles and tasks. */
#pragma once

#include "lowering/cpu/contract/tiles.h"

typedef struct Tiling {
  TileVariant variant;
  int64_t rows, columns, depth, batch;
  /* Estimates for the whole contraction, as one task. */
  double cycles, packing_cycles;
} Tiling;

/* False if the contraction is no matrix product, or if plain loops suit it better. */
bool tiling_choose(const Target *target, const Fusion *fusion, Tiling *tiling);

/* The shape points into the tiling. */
LaunchShape tiling_shape(const Target *target, const Fusion *fusion, const Tiling *tiling,
                         bool for_threads);

/* Into how many parts to cut the depth, for the sake of threads or of accuracy. */
int64_t tiling_depth_parts(const Tiling *tiling);
