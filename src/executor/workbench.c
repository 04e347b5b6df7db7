/* What a thread keeps from one run to the next. */
#include "executor/workbench.h"

/* A larger graph takes so long that the cache's lock is nothing beside it. */
enum { SMALL_PLAN_NODES = 256 };

static void destroy(Workbench *workbench) {
  for (int i = 0; i < WORKBENCH_PLANS; i++)
    compiled_release(workbench->plans[i]);
  head_start_free(&workbench->head_start);
  flat_free(&workbench->flat);
  memory_free(workbench);
}

Workbench *workbench_of(Thread *thread) {
  thread->free_workbench = destroy;
  if (!thread->workbench) thread->workbench = memory_allocate_zeroed(1, sizeof(Workbench));
  return thread->workbench;
}

static CompiledPlan **place_of(Workbench *workbench, Hash hash) {
  return &workbench->plans[hash.high64 % WORKBENCH_PLANS];
}

CompiledPlan *workbench_find_plan(Workbench *workbench, Hash hash) {
  CompiledPlan **place = place_of(workbench, hash), *compiled = *place;
  if (!compiled || !hash_equal(compiled->entry.key, hash) || !compiled->entry.is_cached)
    return compiled_find(hash);
  *place = NULL;
  return compiled;
}

void workbench_leave_plan(Workbench *workbench, CompiledPlan *compiled) {
  if (compiled && compiled->graph.count <= SMALL_PLAN_NODES && compiled->kernels.is_ready) {
    CompiledPlan **place = place_of(workbench, compiled->entry.key), *displaced = *place;
    *place = compiled;
    compiled = displaced;
  }
  compiled_release(compiled);
}
