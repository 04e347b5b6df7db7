/* The schedules for a CPU. A work-group is one task, with its loops inside, on explicit vectors. */
#pragma once

#include "lowering/fuse/fuse.h"
#include "lowering/schedule/planner.h"

void cpu_schedule_steps(Planner *planner, const FusedGraph *fused);

/* Takes any fusion but a sort. It treats a contraction as a plain sum of products. */
void cpu_schedule_loops(Planner *planner, const Fusion *fusion);

/* The same as a single launch, for the caller to shorten or commit. False if it takes several. */
bool cpu_build_loops(const Planner *planner, const Fusion *fusion, Launch *launch);
