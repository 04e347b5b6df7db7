/* One run of a compiled plan. */
#include "executor/run.h"

#include "executor/derived.h"
#include "executor/early_run.h"
#include "executor/faults.h"
#include "metrics/counter.h"
#include "metrics/profile.h"
#include "runtime/launch.h"
#include "runtime/transfer.h"
#include "support/error.h"

#include <stdio.h>
#include <string.h>

enum { SLOTS_ON_STACK = 64, NAME_CAPACITY = 64 };

static Counter allocated_bytes = {"AllocatedBytes"}, written_bytes = {"WrittenBytes"};

static bool is_fallback(const Run *run) {
  return run->compiled->runner != run->compiled->device;
}

/* The run has a reference of its own to every slot but those that it borrows. */
static bool is_borrowed(const Run *run, int32_t slot) {
  return run->compiled->plan.slots[slot].kind == SLOT_INPUT && !is_fallback(run);
}

static Buffer *allocate_slot(const Run *run, const Slot *slot) {
  Buffer *buffer = buffer_allocate(run->compiled->runner, slot->bytes);
  /* An op that runs a graph, as a host step does, names itself. */
  if (!buffer && slot->kind == SLOT_FRESH &&
      !(thread_current->op_depth && run->ops[slot->node] == thread_current->op)) {
    char result[NAME_CAPACITY];
    snprintf(result, sizeof result, "the result of lt_%s", run->ops[slot->node]);
    error_prefix(result);
  }
  return buffer;
}

/* `early` is the buffer that an early run has given the slot, or NULL. */
static Buffer *fill_slot(Run *run, const Slot *slot, Buffer *early) {
  if (slot->kind == SLOT_INPUT) {
    Buffer *input = run->input(run->context, slot->node);
    if (run->compiled->graph.nodes[slot->node].is_donated) kept_forget(input);
    return is_fallback(run) ? transfer_to_device(input, run->compiled->runner) : input;
  }
  Buffer *buffer = early ? early : allocate_slot(run, slot);
  if (buffer) counter_add(&allocated_bytes, slot->bytes);
  if (!buffer || slot->kind != SLOT_FAULTS) return buffer;
  run->verdict = faults_create_verdict(run, buffer);
  if (!run->verdict) buffer_release(buffer);
  return run->verdict ? buffer : NULL;
}

/* All but the derived ones, which come last because they take only what room is left. */
static lt_status fill_slots(Run *run, Buffer **slots) {
  const Plan *plan = &run->compiled->plan;
  for (int32_t i = 0; i < plan->slot_count; i++)
    if (plan->slots[i].kind != SLOT_DERIVED &&
        !(slots[i] = fill_slot(run, &plan->slots[i], slots[i])))
      return error_status();
  return LT_OK;
}

void run_list_ops(const Launch *launch, const char *const *ops, Text *text) {
  const char *separator = "";
  for (int32_t i = 0; i < launch->node_count; i++) {
    const char *op = ops[launch->nodes[i]];
    int32_t earlier = i - 1;
    while (earlier >= 0 && ops[launch->nodes[earlier]] != op)
      earlier--;
    if (!op || earlier >= 0) continue;
    text_printf(text, "%s%s", separator, op);
    separator = ", ";
  }
}

/* The profile shows the ops inside each launch. */
static lt_status launch_profiled(const Run *run, PlanRun *launches, bool *has_started) {
  const Plan *plan = launches->plan;
  Text names = {0};
  for (int32_t i = 0; i < plan->launch_count; i++) {
    run_list_ops(&plan->launches[i], run->ops, &names);
    text_append(&names, "", 1);
  }
  const char **ops =
      names.failed ? NULL : memory_resize(NULL, (size_t)plan->launch_count, sizeof *ops);
  const char *name = text_string(&names);
  for (int32_t i = 0; ops && i < plan->launch_count; i++, name += strlen(name) + 1)
    ops[i] = name;
  launches->ops = ops;
  lt_status status =
      ops ? launch_plan(run->compiled->runner, launches, has_started) : LT_ERROR_MEMORY;
  memory_free(ops);
  text_free(&names);
  return status;
}

static lt_status launch(Run *run, Buffer **slots) {
  const CompiledPlan *compiled = run->compiled;
  Derived derived = {0};
  int32_t early_count = run->early ? early_run_hand_over(run->early, slots, &derived) : 0;
  lt_status status = fill_slots(run, slots);
  if (status == LT_OK) status = derived_find(&derived, run, slots, compiled->plan.derivation_count);
  PlanRun launches = {.plan = &compiled->plan,
                      .graph = &compiled->graph,
                      .executables = compiled->kernels.executables,
                      .slots = slots,
                      .scalars = run->scalars,
                      .keepings = derived.keepings,
                      .early_count = early_count,
                      .is_in_background = run->is_in_background};
  bool has_started = false;
  if (status == LT_OK)
    status = profile_enabled() ? launch_profiled(run, &launches, &has_started)
                               : launch_plan(compiled->runner, &launches, &has_started);
  derived_end(&derived, &compiled->plan, slots, status == LT_OK);
  if (status == LT_OK) counter_add(&written_bytes, compiled->plan.written_bytes);
  if (status != LT_OK && has_started && compiled->has_donations && !is_fallback(run))
    for (int32_t i = 0; i < compiled->plan.output_count; i++)
      run->output(run->context, i, NULL, verdict_retain(&verdict_lost), 0);
  return status;
}

static lt_status bring_back(const Run *run, Buffer **slots) {
  const Plan *plan = &run->compiled->plan;
  for (int32_t i = 0; i < plan->output_count; i++) {
    Buffer **slot = &slots[plan->outputs[i].slot];
    Buffer *copy = transfer_to_device(*slot, run->compiled->device);
    if (!copy) return error_status();
    buffer_release(*slot);
    *slot = copy;
  }
  return LT_OK;
}

/* Giving out one output can free an input whose buffer a later output has, so all are retained
 * first. */
static void hand_out(const Run *run, Buffer **slots) {
  const Plan *plan = &run->compiled->plan;
  for (int32_t i = 0; i < plan->output_count; i++)
    if (is_borrowed(run, plan->outputs[i].slot)) buffer_retain(slots[plan->outputs[i].slot]);
  for (int32_t i = 0; i < plan->output_count; i++) {
    Buffer **slot = &slots[plan->outputs[i].slot];
    run->output(run->context, i, *slot, verdict_retain(run->verdict), i);
    *slot = NULL;
  }
}

lt_status run_start(Run *run) {
  const Plan *plan = &run->compiled->plan;
  Buffer *few[SLOTS_ON_STACK];
  Buffer **slots = plan->slot_count <= SLOTS_ON_STACK
                       ? few
                       : memory_resize(NULL, (size_t)plan->slot_count, sizeof *slots);
  if (!slots) return LT_ERROR_MEMORY;
  memset(slots, 0, (size_t)plan->slot_count * sizeof *slots);
  lt_status status = launch(run, slots);
  if (status == LT_OK && is_fallback(run)) status = bring_back(run, slots);
  if (status == LT_OK) hand_out(run, slots);
  for (int32_t slot = 0; slot < plan->slot_count; slot++)
    if (!is_borrowed(run, slot)) buffer_release(slots[slot]);
  if (slots != few) memory_free(slots);
  if (status != LT_OK) {
    verdict_release(run->verdict);
    run->verdict = NULL;
  }
  return status;
}
