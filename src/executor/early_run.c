/* The first launches of a plan, made before its graph is whole. */
#include "executor/early_run.h"

#include "support/error.h"

struct EarlyRun {
  Run run;

  /* By node. */
  uint64_t *values; /* the attribute, or for an input its buffer's version */
  Buffer **inputs;  /* pinned: a reference would keep the real run from donating one */
  bool *is_known;

  Buffer **slots; /* NULL until a launch needs them */
  Derived derived;
  int32_t launched_count, ready_count;
  int32_t missing; /* a node that the next launch needs, or -1 */
  bool is_at_end, has_failed;
  Ticket ticket;
};

static const Plan *plan_of(const EarlyRun *early) {
  return &early->run.compiled->plan;
}

/* The arrays follow the struct in one block. */
EarlyRun *early_run_create(CompiledPlan *compiled) {
  size_t nodes = (size_t)compiled->graph.count, slots = (size_t)compiled->plan.slot_count;
  EarlyRun *early =
      memory_allocate_zeroed(1, sizeof *early + nodes * (sizeof(uint64_t) + sizeof(bool)) +
                                    (nodes + slots) * sizeof(Buffer *));
  if (!early) return NULL;
  cache_entry_retain(&compiled->entry);
  early->values = (uint64_t *)(early + 1);
  early->inputs = (Buffer **)(early->values + nodes);
  early->slots = early->inputs + nodes;
  early->is_known = (bool *)(early->slots + slots);
  early->run = (Run){.compiled = compiled, .scalars = early->values};
  early->missing = -1;
  return early;
}

void early_run_drop_buffers(EarlyRun *early) {
  const Plan *plan = plan_of(early);
  derived_end(&early->derived, plan, early->slots, false);
  for (int32_t slot = 0; slot < plan->slot_count; slot++) {
    if (plan->slots[slot].kind != SLOT_INPUT) buffer_release(early->slots[slot]);
    early->slots[slot] = NULL;
  }
}

void early_run_free(EarlyRun *early) {
  if (!early) return;
  early_run_drop_buffers(early);
  for (int32_t index = 0; index < early->run.compiled->graph.count; index++)
    buffer_unpin(early->inputs[index]);
  compiled_release(early->run.compiled);
  memory_free(early);
}

void early_run_learn(EarlyRun *early, int32_t index, const Node *node) {
  bool is_input = early->run.compiled->graph.nodes[index].prim == PRIM_INPUT;
  if (is_input && !node->buffer) return;
  early->values[index] = is_input ? kept_version(node->buffer) : node->attribute;
  if (is_input && !early->values[index]) return;
  if (is_input) early->inputs[index] = buffer_pin(node->buffer);
  early->is_known[index] = true;
}

static bool has_node(EarlyRun *early, int32_t index) {
  if (!early->is_known[index]) early->missing = index;
  return early->is_known[index];
}

static bool can_use(EarlyRun *early, const Slot *slot) {
  early->is_at_end |= slot->is_overwritten;
  return slot->kind != SLOT_INPUT || (!slot->is_overwritten && has_node(early, slot->node));
}

/* A launch reads only inputs and scalars. It waits for its own nodes too, so that it does no work
 * that nobody has asked for. */
static bool is_ready(EarlyRun *early, const Launch *launch) {
  for (int32_t i = 0; i < launch->node_count; i++)
    if (!has_node(early, launch->nodes[i])) return false;
  for (int32_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    if (argument->kind == ARGUMENT_SCALAR && !has_node(early, argument->index)) return false;
    if (argument->kind == ARGUMENT_BUFFER &&
        !can_use(early, &plan_of(early)->slots[argument->index]))
      return false;
  }
  return true;
}

/* The last launch is left to the real run, which thus has a batch. */
int32_t early_run_count_ready(EarlyRun *early) {
  const Plan *plan = plan_of(early);
  while (!early->is_at_end && (early->missing < 0 || early->is_known[early->missing])) {
    early->is_at_end = early->ready_count + 1 >= plan->launch_count;
    if (!early->is_at_end && is_ready(early, &plan->launches[early->ready_count]))
      early->ready_count++;
  }
  int32_t count = early->ready_count - early->launched_count;
  return count || !early->is_at_end ? count : -1;
}

static bool is_unchanged(const EarlyRun *early, int32_t input) {
  Buffer *buffer = early->inputs[input];
  return buffer && buffer_count_references(buffer) && kept_version(buffer) == early->values[input];
}

static bool fill_slot(EarlyRun *early, int32_t index) {
  const Slot *slot = &plan_of(early)->slots[index];
  if (slot->kind == SLOT_INPUT && !is_unchanged(early, slot->node)) return false;
  if (early->slots[index] || slot->kind == SLOT_DERIVED) return true;
  early->slots[index] = slot->kind == SLOT_INPUT
                            ? early->inputs[slot->node]
                            : buffer_allocate_idle(early->run.compiled->runner, slot->bytes);
  return early->slots[index];
}

static bool fill_slots(EarlyRun *early) {
  const Plan *plan = plan_of(early);
  for (int32_t slot = 0; slot < plan->slot_count && !early->launched_count; slot++)
    if (plan->slots[slot].kind == SLOT_FAULTS && !fill_slot(early, slot)) return false;
  for (const Launch *launch = &plan->launches[early->launched_count];
       launch < plan->launches + early->ready_count; launch++)
    for (int32_t i = 0; i < launch->argument_count; i++)
      if (launch->arguments[i].kind == ARGUMENT_BUFFER &&
          !fill_slot(early, launch->arguments[i].index))
        return false;
  int32_t end = early->derived.count;
  for (; end < plan->derivation_count && plan->derivations[end].launch < early->ready_count; end++)
    if (!fill_slot(early, plan->derivations[end].stand_in)) return false;
  return derived_find(&early->derived, &early->run, early->slots, end) == LT_OK;
}

bool early_run_launch(EarlyRun *early) {
  const CompiledPlan *compiled = early->run.compiled;
  early->has_failed |= !fill_slots(early);
  PlanRun launches = {.plan = &compiled->plan,
                      .graph = &compiled->graph,
                      .executables = compiled->kernels.executables,
                      .slots = early->slots,
                      .scalars = early->values,
                      .keepings = early->derived.keepings,
                      .early_count = early->launched_count};
  bool has_started = false;
  Ticket ticket = {0};
  early->has_failed = early->has_failed || launch_early(compiled->runner, &launches,
                                                        early->ready_count, &has_started, &ticket);
  if (has_started) early->launched_count = early->ready_count;
  early->ticket = ticket_join(early->ticket, ticket);
  return !early->has_failed;
}

bool early_run_has_launched(const EarlyRun *early) {
  return early->launched_count;
}

Ticket early_run_ticket(const EarlyRun *early) {
  return early->ticket;
}

bool early_run_fits(const EarlyRun *early, const CompiledPlan *compiled, const Flat *flat) {
  if (compiled != early->run.compiled || early->has_failed) return false;
  for (int32_t index = 0; index < flat->count; index++) {
    if (!early->is_known[index]) continue;
    Buffer *input = early->inputs[index];
    if (input ? input != flat->nodes[index].node->buffer || !is_unchanged(early, index)
              : early->values[index] != flat->scalars[index])
      return false;
  }
  return true;
}

int32_t early_run_hand_over(EarlyRun *early, Buffer **slots, Derived *derived) {
  for (int32_t slot = 0; slot < plan_of(early)->slot_count; slot++) {
    slots[slot] = early->slots[slot];
    early->slots[slot] = NULL;
  }
  *derived = early->derived;
  early->derived = (Derived){0};
  return early->launched_count;
}
