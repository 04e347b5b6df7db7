/* Decides which buffers share memory, and gives each a slot of the plan. */
#pragma once

#include "lowering/fuse/fuse.h"
#include "lowering/schedule/planner.h"

/* Before scheduling: lists the buffers, and lets results overwrite what is no longer needed. */
void buffers_declare(Planner *planner, const FusedGraph *fused);

/* After it: makes the slots and the outputs, and points the launches' arguments at slots. */
void buffers_assign_slots(Planner *planner);

/* For each buffer, the last step that uses it. */
int32_t *buffers_last_steps(const Planner *planner, const FusedGraph *fused);
