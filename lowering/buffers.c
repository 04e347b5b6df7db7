/* Decides which buffers share memory, and gives each a slot of the plan. */
#include "lowering/buffers.h"

#include "graph/layout.h"

#include <string.h>

/* Only the slots that were freed last are tried: they are in cache, and the search stays short. */
enum { SLOTS_TRIED = 32 };

static bool is_read_only_at(const Fusion *fusion, int32_t buffer, const Access *target) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (!expr_loads(expr) || fusion->accesses[expr->access].buffer != buffer) continue;
    const Access *access = &fusion->accesses[expr->access];
    if (expr->prim == PRIM_GATHER || access->offset != target->offset ||
        memcmp(access->strides, target->strides, sizeof access->strides) != 0)
      return false;
  }
  return true;
}

/* Storing over a line that was just loaded saves fetching another, and keeps memory flat. */
static void overwrite_dead_operand(Planner *planner, int32_t *last_steps, int32_t step,
                                   const Fusion *fusion, const Access *target) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (expr->prim != PRIM_INPUT) continue;
    int32_t source = fusion->accesses[expr->access].buffer;
    if (last_steps[source] != step || !fuse_may_overwrite(&planner->graph->nodes[source]) ||
        planner->buffers[source].bytes != planner->buffers[target->buffer].bytes ||
        dtype_bytes(expr->dtype) != dtype_bytes(target->dtype) ||
        !is_read_only_at(fusion, source, target))
      continue;
    planner->buffers[target->buffer].owner = planner->buffers[source].owner;
    last_steps[source] = NONE;
    return;
  }
}

int32_t *buffers_last_steps(const Planner *planner, const FusedGraph *fused) {
  int32_t *last_steps = arena_allocate(planner->arena, planner->buffer_count, sizeof *last_steps);
  for (int32_t step = 0; step < fused->step_count; step++) {
    const Fusion *fusion = &fused->steps[step].fusion;
    for (int i = 0; i < fusion->access_count; i++)
      if (fusion->accesses[i].buffer != NONE) last_steps[fusion->accesses[i].buffer] = step;
    if (fused->steps[step].overwrites != NONE) last_steps[fused->steps[step].overwrites] = step;
  }
  return last_steps;
}

void buffers_declare(Planner *planner, const FusedGraph *fused) {
  for (int32_t index = 0; index < planner->graph->count; index++) {
    const GraphNode *node = &planner->graph->nodes[index];
    planner_temporary(planner, shape_size(node->shape, node->rank) * dtype_bytes(node->dtype));
    if (node->prim == PRIM_INPUT) planner->input_bytes += planner->buffers[index].bytes;
  }
  planner_temporary(planner, fused->check_count * dtype_bytes(LT_INT32));

  int32_t *last_steps = buffers_last_steps(planner, fused);
  for (int32_t step = 0; step < fused->step_count; step++) {
    const Fusion *fusion = &fused->steps[step].fusion;
    int32_t base = fused->steps[step].overwrites;
    for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count;
         store++) {
      const Access *target = &fusion->accesses[store->access];
      if (base != NONE)
        planner->buffers[target->buffer].owner = planner->buffers[base].owner;
      else if (fusion->kind == FUSION_MAP ||
               (fusion->kind == FUSION_REDUCE && !fusion_stores_per_row(fusion, store)))
        overwrite_dead_operand(planner, last_steps, step, fusion, target);
    }
  }
}

static int32_t add_slot(Plan *plan, SlotKind kind, int32_t node, int64_t bytes) {
  return ARENA_PUSH(&plan->arena, plan->slots, plan->slot_count, (Slot){kind, node, bytes});
}

static void assign_lasting_slots(Planner *planner) {
  Plan *plan = planner->plan;
  for (int32_t index = 0; index < planner->graph->count; index++) {
    PlannedBuffer *input = &planner->buffers[index];
    if (planner->graph->nodes[index].prim == PRIM_INPUT)
      input->slot = add_slot(plan, SLOT_INPUT, index, input->bytes);
  }
  for (int32_t index = 0; index < planner->graph->count; index++) {
    if (!planner->graph->nodes[index].is_output) continue;
    PlannedBuffer *owner = &planner->buffers[planner->buffers[index].owner];
    if (owner->slot == NONE) owner->slot = add_slot(plan, SLOT_FRESH, index, owner->bytes);
    ARENA_PUSH(&plan->arena, plan->outputs, plan->output_count, (PlanOutput){index, owner->slot});
  }
  PlannedBuffer *faults = &planner->buffers[planner->graph->count];
  if (plan->check_count) faults->slot = add_slot(plan, SLOT_FAULTS, NONE, faults->bytes);
}

typedef struct FreeSlots {
  int32_t *slots;
  int32_t count;
} FreeSlots;

/* Takes the smallest that is large enough. Failing that, it enlarges the largest. */
static int32_t take_slot(Plan *plan, FreeSlots *idle, int64_t bytes) {
  if (idle->count == 0) return add_slot(plan, SLOT_TEMPORARY, NONE, bytes);
  int32_t best = idle->count - 1;
  for (int32_t i = best - 1; i >= 0 && i >= idle->count - SLOTS_TRIED; i--) {
    int64_t have = plan->slots[idle->slots[i]].bytes, had = plan->slots[idle->slots[best]].bytes;
    if (had < bytes ? have > had : have >= bytes && have < had) best = i;
  }
  int32_t slot = idle->slots[best];
  memmove(idle->slots + best, idle->slots + best + 1, (--idle->count - best) * sizeof slot);
  if (plan->slots[slot].bytes < bytes) plan->slots[slot].bytes = bytes;
  return slot;
}

void buffers_assign_slots(Planner *planner) {
  Plan *plan = planner->plan;
  assign_lasting_slots(planner);
  FreeSlots idle = {arena_allocate(planner->arena, planner->buffer_count, sizeof *idle.slots)};
  for (int32_t index = 0; index < plan->launch_count; index++) {
    Argument *arguments = plan->launches[index].arguments;
    Argument *end = arguments + plan->launches[index].argument_count;
    for (Argument *argument = arguments; argument < end; argument++) {
      if (argument->kind != ARGUMENT_BUFFER) continue;
      PlannedBuffer *buffer = &planner->buffers[argument->index];
      if (buffer->slot == NONE) buffer->slot = take_slot(plan, &idle, buffer->bytes);
    }
    for (Argument *argument = arguments; argument < end; argument++) {
      if (argument->kind != ARGUMENT_BUFFER) continue;
      PlannedBuffer *buffer = &planner->buffers[argument->index];
      argument->index = buffer->slot;
      if (buffer->last_launch != index || plan->slots[buffer->slot].kind != SLOT_TEMPORARY)
        continue;
      idle.slots[idle.count++] = buffer->slot;
      buffer->last_launch = NONE;
    }
  }
}
