/* The CPU schedules for contractions: matrix products, einsums and convolutions. */
#pragma once

#include "lowering/schedule/planner.h"

/* Takes any FUSION_CONTRACT. */
void cpu_schedule_contraction(Planner *planner, const Fusion *fusion);

/* The same as one launch, which a single thread will run as a stage: see schedule/stages.h. The
 * caller commits it. False if it takes several launches. `private_accesses` is as for
 * tiling_choose_for_stage. */
bool cpu_schedule_contraction_serially(Planner *planner, const Fusion *fusion,
                                       uint64_t private_accesses, Launch *launch);
