/* Makes a plan from a graph. */
#include "lowering/plan.h"

void plan_free(Plan *plan) {
  arena_free(&plan->arena);
  *plan = (Plan){0};
}
