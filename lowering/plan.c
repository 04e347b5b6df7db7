/* Makes a plan from a graph: rewrites, fuses, schedules, and assigns buffers. */
#include "lowering/plan.h"

#include "lowering/buffers.h"
#include "lowering/cpu/cpu.h"
#include "lowering/gpu/gpu.h"
#include "lowering/rewrite/rewrite.h"
#include "support/error.h"

#include <stdlib.h>

typedef struct Job {
  Planner planner;
  const Graph *recorded;
  PlanDump dump;
} Job;

static int64_t count_written_bytes(const Planner *planner, const Step *step) {
  const Fusion *fusion = &step->fusion;
  int64_t bytes = 0;
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    const Access *access = &fusion->accesses[store->access];
    uint32_t axes = store->offsets == NONE ? access_axes(access) : fusion_all_axes(fusion);
    const PlannedBuffer *buffer = &planner->buffers[access->buffer];
    bool is_filled = step->fill && access->buffer == step->updates[0].node;
    if (planner->buffers[buffer->owner].slot != NONE)
      bytes += is_filled ? buffer->bytes : fusion_size(fusion, axes) * dtype_bytes(access->dtype);
  }
  return bytes;
}

static void check_steps(const Job *job, const FusedGraph *fused) {
  for (int32_t index = 0; index < fused->step_count; index++) {
    const Step *step = &fused->steps[index];
    fusion_verify(job->planner.arena, &step->fusion);
    if (!job->dump.fusions) continue;
    text_printf(job->dump.fusions, "# step %d%s\n", index, step->fill ? ", into a fill" : "");
    fusion_print(&step->fusion, job->dump.fusions);
  }
  fuse_verify_order(job->planner.arena, job->planner.graph, fused);
}

static void name_origins(const Graph *graph, int32_t *nodes, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    if (nodes[i] != NONE) nodes[i] = graph->nodes[nodes[i]].origin;
}

static int by_node(const void *a, const void *b) {
  return ((const PlanOutput *)a)->node - ((const PlanOutput *)b)->node;
}

static void name_outputs(const Graph *graph, Plan *plan) {
  for (int32_t i = 0; i < plan->output_count; i++) {
    const GraphNode *node = &graph->nodes[plan->outputs[i].node];
    plan->outputs[i].node = node->reshaped_output ? node->reshaped_output : node->origin;
  }
  if (plan->output_count > 1)
    qsort(plan->outputs, (size_t)plan->output_count, sizeof *plan->outputs, by_node);
}

/* Makes the plan speak of the recorded graph's nodes, in place of the rewritten one's. */
static void map_back(const Graph *graph, Plan *plan) {
  name_origins(graph, plan->checks, plan->check_count);
  for (int32_t i = 0; i < plan->slot_count; i++)
    name_origins(graph, &plan->slots[i].node, 1);
  name_outputs(graph, plan);
  for (int32_t i = 0; i < plan->derivation_count; i++)
    name_origins(graph, plan->derivations[i].scalars, plan->derivations[i].scalar_count);
  for (int32_t index = 0; index < plan->launch_count; index++) {
    Launch *launch = &plan->launches[index];
    int32_t *nodes = arena_copy(&plan->arena, launch->nodes, launch->node_count, sizeof *nodes);
    name_origins(graph, nodes, launch->node_count);
    launch->nodes = nodes;
    for (int32_t i = 0; i < launch->argument_count; i++)
      if (launch->arguments[i].kind == ARGUMENT_SCALAR)
        name_origins(graph, &launch->arguments[i].index, 1);
  }
}

static void make_plan(void *context) {
  Job *job = context;
  Planner *planner = &job->planner;
  Plan *plan = planner->plan;
  Graph graph = rewrite_graph(planner->arena, job->recorded, planner->target, job->dump.graphs);
  planner->graph = &graph;
  FusedGraph fused = fuse_graph(planner->arena, &graph, graph_is_large(job->recorded));
  check_steps(job, &fused);
  plan->checks = arena_copy(&plan->arena, fused.checks, fused.check_count, sizeof *plan->checks);
  plan->check_count = fused.check_count;

  buffers_declare(planner, &fused);
  if (planner->target->kind == TARGET_CPU)
    cpu_schedule_steps(planner, &fused);
  else
    gpu_schedule_steps(planner, &fused);
  buffers_assign_slots(planner);
  for (int32_t i = 0; i < fused.step_count; i++)
    plan->written_bytes += count_written_bytes(planner, &fused.steps[i]);
  map_back(&graph, plan);
}

/* Either arena can run out, so the work runs under both. */
static void make_plan_under_its_arena(void *context) {
  const Planner *planner = &((Job *)context)->planner;
  if (arena_run(&planner->plan->arena, make_plan, context) != LT_OK)
    arena_fail(planner->arena, error_status(), "%s", error_message());
}

lt_status plan_make(const Graph *graph, const Target *target, PlanDump dump, Plan *plan) {
  Arena scratch = {0};
  *plan = (Plan){0};
  Job job = {{.arena = &scratch, .target = target, .plan = plan}, graph, dump};
  lt_status status = arena_run(&scratch, make_plan_under_its_arena, &job);
  arena_free(&scratch);
  if (status != LT_OK) plan_free(plan);
  return status;
}

void plan_free(Plan *plan) {
  arena_free(&plan->arena);
  *plan = (Plan){0};
}
