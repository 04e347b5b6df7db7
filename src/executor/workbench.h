/* What a thread keeps from one run to the next. */
#pragma once

#include "executor/head_start.h"

enum { WORKBENCH_PLANS = 8 };

typedef struct Workbench {
  Flat flat;
  HeadStart head_start;
  /* References to small plans, by their hash. Taking one from here writes no memory that other
   * threads use, as the cache's lock and a plan's count of references are. */
  CompiledPlan *plans[WORKBENCH_PLANS];
} Workbench;

/* NULL on failure. */
Workbench *workbench_of(Thread *thread);

/* As compiled_find. */
CompiledPlan *workbench_find_plan(Workbench *workbench, Hash hash);

/* As compiled_release. Hold no lock. */
void workbench_leave_plan(Workbench *workbench, CompiledPlan *compiled);
