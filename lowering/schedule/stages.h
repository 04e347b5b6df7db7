/* Kernels that run other kernels, their stages, inside each of their own tasks. */
#pragma once

#include "lowering/schedule/body.h"

/* Launches `fusion` in place of the plan's last `count` launches, which become its stages. False,
 * with those launches gone, if a kernel cannot take so many arguments. */
bool stages_launch(Planner *planner, const Fusion *fusion, const LaunchShape *shape, int count);

/* Declares the arguments of a stage; do it for each in turn. The caller gives it its bases. */
Body stages_begin(const Body *outer, int stage);

/* Emits a stage, in loops over all of its groups. */
void stages_emit(Body *stage);
