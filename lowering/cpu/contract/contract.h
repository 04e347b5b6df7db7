/* The CPU schedules for contractions: matrix products, einsums and convolutions. */
#pragma once

#include "lowering/schedule/planner.h"

/* Takes any FUSION_CONTRACT. */
void cpu_schedule_contraction(Planner *planner, const Fusion *fusion);

/* The same, for a launch that a single thread will run. */
void cpu_schedule_contraction_serially(Planner *planner, const Fusion *fusion);
