/* Runs a problem's plan without the runtime. */
#include "tests/gpu/machine.h"

#include "support/error.h"

#include <stdlib.h>

Target machine_target(void) {
  return (Target){TARGET_GPU,
                  .max_argument_bytes = 2048,
                  .local_bytes = 49152,
                  .max_group_size = 512,
                  .max_group_count = {2, 1, 1},
                  .subgroup_size = 8,
                  .compute_units = 2};
}

Plan machine_plan(const Problem *problem, const Target *target) {
  Plan plan;
  lt_status status =
      plan_make(&(Graph){problem->nodes, problem->count}, target, (PlanDump){0}, &plan);
  ck_assert_msg(status == LT_OK, "%s: %s", problem->name, error_message());
  return plan;
}

static char *fill_slot(const Machine *machine, const Problem *problem, const Slot *slot) {
  if (slot->kind != SLOT_INPUT) return memset(machine->allocate(slot->bytes), 0, slot->bytes);
  lt_dtype dtype = problem->nodes[slot->node].dtype;
  int64_t size = problem_size(problem, slot->node);
  void *memory = machine->allocate(size * dtype_bytes(dtype));
  for (int64_t i = 0; i < size; i++) {
    if (dtype == LT_INT64)
      ((int64_t *)memory)[i] = (int64_t)problem->inputs[slot->node][i];
    else
      ((float *)memory)[i] = (float)problem->inputs[slot->node][i];
  }
  return memory;
}

static void start(const Machine *machine, const Text *spirv, const Launch *launch, char **slots) {
  MachineArgument *arguments = calloc(launch->argument_count, sizeof *arguments);
  for (int32_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    arguments[i] = (MachineArgument){argument->kind == ARGUMENT_BUFFER, .integer = argument->value};
    if (arguments[i].is_pointer) arguments[i].pointer = slots[argument->index] + argument->value;
  }
  machine->launch(spirv, launch, arguments);
  free(arguments);
}

static int64_t count_wrong(const Problem *problem, const void *result) {
  int32_t output = problem->count - 1;
  int64_t wrong = 0;
  for (int64_t i = 0; i < problem_size(problem, output); i++) {
    double value = problem->nodes[output].dtype == LT_INT64 ? (double)((const int64_t *)result)[i]
                                                            : ((const float *)result)[i];
    wrong += value != problem->expected[i];
  }
  return wrong;
}

int64_t machine_solve(const Machine *machine, const Problem *problem, const Target *target,
                      Mutation *mutate, void *context) {
  Plan plan = machine_plan(problem, target);
  char **slots = calloc(plan.slot_count, sizeof *slots);
  for (int32_t i = 0; i < plan.slot_count; i++)
    slots[i] = fill_slot(machine, problem, &plan.slots[i]);
  for (const Launch *launch = plan.launches; launch < plan.launches + plan.launch_count; launch++) {
    Text spirv = {0};
    lt_status status = kernel_to_spirv(launch->kernel, target, &spirv, NULL, NULL);
    ck_assert_msg(status == LT_OK, "%s: %s", problem->name, error_message());
    if (mutate) mutate(&spirv, context);
    start(machine, &spirv, launch, slots);
    text_free(&spirv);
  }
  int64_t wrong = count_wrong(problem, slots[plan.outputs[0].slot]);
  for (int32_t i = 0; i < plan.slot_count; i++)
    machine->release(slots[i]);
  free(slots);
  plan_free(&plan);
  return wrong;
}
