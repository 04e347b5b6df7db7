/* The CPU schedule for sorts. */
#pragma once

#include "lowering/schedule/planner.h"

void cpu_schedule_sort(Planner *planner, const Fusion *fusion);
