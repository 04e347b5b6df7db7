/* Decides which buffers share memory, and gives each a slot of the plan. */
#include "lowering/buffers.h"

#include "ir/layout.h"
#include "lowering/tenancy.h"

#include <string.h>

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

/* A product takes over only inputs, such as an optimiser's state. Any other operand may be part of
 * a chain of products, which sharing its memory would break. */
static bool may_take_over(const Fusion *fusion, const GraphNode *source) {
  return fuse_may_overwrite(source) && (fusion->kind != FUSION_CONTRACT || source->is_donated);
}

/* Storing over a line that was just loaded saves fetching another, and keeps memory flat. */
static void overwrite_dead_operand(Planner *planner, int32_t *last_steps, int32_t step,
                                   const Fusion *fusion, const Access *target) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++) {
    if (expr->prim != PRIM_INPUT) continue;
    int32_t source = fusion->accesses[expr->access].buffer;
    if (last_steps[source] != step || !may_take_over(fusion, &planner->graph->nodes[source]) ||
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
    for (int i = 0; i < fused->steps[step].update_count; i++)
      last_steps[fused->steps[step].updates[i].base] = step;
  }
  return last_steps;
}

void buffers_declare(Planner *planner, const FusedGraph *fused) {
  for (int32_t index = 0; index < planner->graph->count; index++) {
    const GraphNode *node = &planner->graph->nodes[index];
    planner_temporary(planner, graph_size(node) * dtype_bytes(node->dtype));
  }
  planner_temporary(planner, fused->check_count * dtype_bytes(LT_INT64));

  int32_t *last_steps = buffers_last_steps(planner, fused);
  for (int32_t step = 0; step < fused->step_count; step++) {
    const Fusion *fusion = &fused->steps[step].fusion;
    const StepUpdate *updates = fused->steps[step].updates;
    for (int i = 0; i < fused->steps[step].update_count; i++)
      planner->buffers[updates[i].node].owner = planner->buffers[updates[i].base].owner;
    if (fused->steps[step].update_count) continue;
    for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count;
         store++) {
      const Access *target = &fusion->accesses[store->access];
      if (planner->graph->nodes[target->buffer].is_constant) continue;
      if (fusion->kind == FUSION_MAP || fusion->kind == FUSION_CONTRACT ||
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
    int32_t owner_index = planner->buffers[index].owner;
    PlannedBuffer *owner = &planner->buffers[owner_index];
    if (owner_index != index && planner->graph->nodes[owner_index].prim == PRIM_INPUT)
      plan->slots[owner->slot].is_overwritten = true;
    if (!planner->graph->nodes[index].is_output) continue;
    if (owner->slot == NONE) owner->slot = add_slot(plan, SLOT_FRESH, index, owner->bytes);
    ARENA_PUSH(&plan->arena, plan->outputs, plan->output_count, (PlanOutput){index, owner->slot});
  }
  PlannedBuffer *faults = &planner->buffers[planner->graph->count];
  if (plan->check_count) faults->slot = add_slot(plan, SLOT_FAULTS, NONE, faults->bytes);
}

/* An optional derivation that is not kept does not run, so it takes no memory then. */
static bool needs_temporary(const Plan *plan, const PlannedBuffer *buffer) {
  if (buffer->derivation == NONE) return buffer->slot == NONE;
  return !plan->launches[plan->derivations[buffer->derivation].launch].is_optional;
}

typedef struct Tenants {
  Tenant *items;
  int32_t *buffers;
  int32_t count;
} Tenants;

/* The temporaries, and the outputs, whose memory can serve a temporary until they are written. */
static Tenants list_tenants(const Planner *planner) {
  const Plan *plan = planner->plan;
  Tenants tenants = {
      arena_allocate(planner->arena, planner->buffer_count, sizeof *tenants.items),
      arena_allocate(planner->arena, planner->buffer_count, sizeof *tenants.buffers)};
  bool *is_listed = arena_allocate(planner->arena, planner->buffer_count, sizeof *is_listed);
  for (int32_t index = 0; index < plan->launch_count; index++)
    for (int32_t i = 0; i < plan->launches[index].argument_count; i++) {
      const Argument *argument = &plan->launches[index].arguments[i];
      if (argument->kind != ARGUMENT_BUFFER || is_listed[argument->index]) continue;
      is_listed[argument->index] = true;
      const PlannedBuffer *buffer = &planner->buffers[argument->index];
      bool is_output = buffer->slot != NONE && plan->slots[buffer->slot].kind == SLOT_FRESH;
      if (!is_output && !needs_temporary(plan, buffer)) continue;
      tenants.buffers[tenants.count] = argument->index;
      tenants.items[tenants.count++] =
          (Tenant){buffer->bytes, index, is_output ? plan->launch_count : buffer->last_launch,
                   is_output, .is_at_start = buffer->derivation != NONE};
    }
  return tenants;
}

typedef struct Lodging {
  int32_t slot;
  int64_t offset;
} Lodging;

/* For each buffer that needs a temporary, where it lies. */
static Lodging *add_temporary_slots(Planner *planner) {
  Plan *plan = planner->plan;
  Tenants tenants = list_tenants(planner);
  int32_t block_count = tenancy_assign(planner->arena, tenants.items, tenants.count);
  int32_t *block_slots = arena_allocate(planner->arena, block_count, sizeof *block_slots);
  for (int32_t block = 0; block < block_count; block++)
    block_slots[block] = NONE;
  for (int32_t i = 0; i < tenants.count; i++)
    if (tenants.items[i].is_owner)
      block_slots[tenants.items[i].block] = planner->buffers[tenants.buffers[i]].slot;

  Lodging *lodgings = arena_allocate(planner->arena, planner->buffer_count, sizeof *lodgings);
  for (int32_t i = 0; i < tenants.count; i++) {
    const Tenant *tenant = &tenants.items[i];
    int32_t *slot = &block_slots[tenant->block];
    if (*slot == NONE) *slot = add_slot(plan, SLOT_TEMPORARY, NONE, 0);
    plan->slots[*slot].bytes = max_i64(plan->slots[*slot].bytes, tenant->offset + tenant->bytes);
    lodgings[tenants.buffers[i]] = (Lodging){*slot, tenant->offset};
  }
  return lodgings;
}

/* A derived buffer has a slot of its own, and a stand-in for the runs that do not keep it. */
static int32_t place_derived(Planner *planner, const PlannedBuffer *buffer, int32_t temporary) {
  Plan *plan = planner->plan;
  Derivation *derivation = &plan->derivations[buffer->derivation];
  for (int32_t i = 0; i < derivation->input_count; i++)
    derivation->inputs[i] = planner->buffers[derivation->inputs[i]].slot;
  derivation->stand_in = needs_temporary(plan, buffer) ? temporary : derivation->inputs[0];
  return derivation->slot = add_slot(plan, SLOT_DERIVED, NONE, buffer->bytes);
}

void buffers_assign_slots(Planner *planner) {
  Plan *plan = planner->plan;
  assign_lasting_slots(planner);
  const Lodging *temporaries = add_temporary_slots(planner);
  for (int32_t index = 0; index < plan->launch_count; index++)
    for (int32_t i = 0; i < plan->launches[index].argument_count; i++) {
      Argument *argument = &plan->launches[index].arguments[i];
      if (argument->kind != ARGUMENT_BUFFER) continue;
      PlannedBuffer *buffer = &planner->buffers[argument->index];
      Lodging temporary = temporaries[argument->index];
      if (buffer->slot == NONE)
        buffer->slot = buffer->derivation == NONE ? temporary.slot
                                                  : place_derived(planner, buffer, temporary.slot);
      argument->value += temporary.offset;
      argument->index = buffer->slot;
    }
}
