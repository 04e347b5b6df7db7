/* Cuts a tiled product into blocks that fit the caches, and into tasks. */
#pragma once

#include "lowering/cpu/contract/tiling.h"

/* The shape points into the tiling. */
LaunchShape blocks_shape(const Target *target, const Fusion *fusion, const Tiling *tiling,
                         bool for_threads);

/* For a crossed product whose panels are kept. Tasks are wide, so few copy each strip. */
LaunchShape blocks_streaming_shape(const Target *target, const Fusion *fusion,
                                   const Tiling *tiling);

/* Into how many launches' worth to cut the depth, for the sake of threads or of accuracy. */
int64_t blocks_depth_parts(const Tiling *tiling);

/* The depth of each block but the last. */
int64_t blocks_depth(const Tiling *tiling);
