/* The schedules for a GPU: many scalar work-items, in work-groups that share local memory. They use
 * no atomics, so a result never depends on the order in which items run. */
#pragma once

#include "lowering/fuse/fuse.h"
#include "lowering/schedule/planner.h"

void gpu_schedule_steps(Planner *planner, const FusedGraph *fused);
void gpu_schedule(Planner *planner, const Fusion *fusion);

/* One for each kind of fusion, which it may change. */
void gpu_schedule_map(Planner *planner, Fusion *fusion);
void gpu_schedule_reduce(Planner *planner, Fusion *fusion); /* takes contractions too */
void gpu_schedule_contract(Planner *planner, Fusion *fusion);
void gpu_schedule_scan(Planner *planner, Fusion *fusion);
void gpu_schedule_sort(Planner *planner, Fusion *fusion);
void gpu_schedule_scatter(Planner *planner, Fusion *fusion);
