/* Makes a plan from a graph: fuses, schedules, and assigns buffers. */
#include "lowering/plan.h"

#include "lowering/buffers.h"
#include "lowering/cpu/cpu.h"
#include "lowering/gpu/gpu.h"
#include "support/error.h"

static int64_t count_written_bytes(const Planner *planner, const Fusion *fusion) {
  int64_t bytes = 0;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    const Access *access = &fusion->accesses[store->access];
    uint32_t axes = store->offsets == NONE ? access_axes(access) : fusion_all_axes(fusion);
    if (planner->buffers[planner->buffers[access->buffer].owner].slot != NONE)
      bytes += fusion_size(fusion, axes) * dtype_bytes(access->dtype);
  }
  return bytes;
}

static void make_plan(void *context) {
  Planner *planner = context;
  Plan *plan = planner->plan;
  FusedGraph fused = fuse_graph(planner->arena, planner->graph);
  plan->checks = arena_copy(&plan->arena, fused.checks, fused.check_count, sizeof *plan->checks);
  plan->check_count = fused.check_count;

  buffers_declare(planner, &fused);
  if (planner->target->kind == TARGET_CPU)
    cpu_schedule_steps(planner, &fused);
  else
    for (int32_t step = 0; step < fused.step_count; step++)
      gpu_schedule(planner, &fused.steps[step].fusion);
  buffers_assign_slots(planner);
  for (int32_t step = 0; step < fused.step_count; step++)
    plan->written_bytes += count_written_bytes(planner, &fused.steps[step].fusion);
}

/* Either arena can run out, so the work runs under both. */
static void make_plan_under_its_arena(void *context) {
  Planner *planner = context;
  if (arena_run(&planner->plan->arena, make_plan, planner) != LT_OK)
    arena_fail(planner->arena, error_status(), "%s", error_message());
}

lt_status plan_make(const Graph *graph, const Target *target, Plan *plan) {
  Arena scratch = {0};
  *plan = (Plan){0};
  Planner planner = {&scratch, graph, target, plan};
  lt_status status = arena_run(&scratch, make_plan_under_its_arena, &planner);
  arena_free(&scratch);
  if (status != LT_OK) plan_free(plan);
  return status;
}

void plan_free(Plan *plan) {
  arena_free(&plan->arena);
  *plan = (Plan){0};
}
