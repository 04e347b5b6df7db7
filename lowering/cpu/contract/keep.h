/* Launches a tiled product whose panels may be kept from run to run. */
#pragma once

#include "lowering/cpu/contract/tiling.h"

/* If the column factor may last, or a loop reads it, a launch that packs all of it goes first. */
void keep_launch(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                 const LaunchShape *shape);
