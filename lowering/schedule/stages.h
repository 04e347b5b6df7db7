/* Kernels that run other kernels, their stages, inside each of their own tasks.
 *
 * A task may give a stage smaller extents than it was scheduled for, though never 0. The stage's
 * parameters and group counts stay as they were, so some of its groups may have nothing to do. */
#pragma once

#include "lowering/schedule/body.h"

/* Builds a launch of `fusion` that has these launches as its stages. False if a kernel cannot take
 * so many arguments. */
bool stages_join(const Planner *planner, const Fusion *fusion, const LaunchShape *shape,
                 const Launch *stages, int count, Launch *joined);

/* Declares the arguments of a stage; do it for each in turn. The caller gives it its bases. */
Body stages_begin(const Body *outer, int stage);

/* Emits a stage, in loops over all of its groups. */
void stages_emit(Body *stage);
