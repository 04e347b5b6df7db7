/* The GPU schedules on the strict device, which reports races and stray accesses. */
#include "tests/driver/rig.h"
#include "tests/gpu/machine.h"

/* Numbers from the SPIR-V specification. */
enum { HEADER_WORDS = 5, OP_CONTROL_BARRIER = 224 };

static char fault[1024];

/* The rig frees everything when the test ends. */
static void leave_to_rig(void *memory) {
  (void)memory;
}

static void launch(const Text *spirv, const Launch *shape, const MachineArgument *arguments) {
  if (fault[0]) return;
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, spirv, NULL, &module, NULL));
  ze_kernel_desc_t description = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = KERNEL_ENTRY_POINT};
  ze_kernel_handle_t kernel;
  OK(ze.Kernel.pfnCreate(module, &description, &kernel));
  OK(ze.Kernel.pfnSetGroupSize(kernel, shape->group_size[0], 1, 1));
  for (int32_t i = 0; i < shape->argument_count; i++)
    SET_ARGUMENT(kernel, i, arguments[i].integer);
  rig_launch(rig.list, kernel, shape->group_count[0]);
  if (rig_finish() != ZE_RESULT_SUCCESS) strncpy(fault, rig.last_error(), sizeof fault - 1);
  OK(ze.Kernel.pfnDestroy(kernel));
  OK(ze.Module.pfnDestroy(module));
}

static int64_t solve(int number, const Target *target, Mutation *mutate, void *context) {
  rig_open("strict", false);
  Problem *problem = problem_make(number);
  Machine machine = {rig_shared, leave_to_rig, launch};
  int64_t wrong = machine_solve(&machine, problem, target, mutate, context);
  problem_free(problem);
  return wrong;
}

static void expect_right_answer(int number, Target target) {
  int64_t wrong = solve(number, &target, NULL, NULL);
  ck_assert_str_eq(fault, "");
  ck_assert_int_eq(wrong, 0);
}

TEST_EACH(each_schedule_is_right_when_a_group_takes_several_tasks, PROBLEM_COUNT) {
  expect_right_answer(_i, machine_target());
}

TEST_EACH(each_schedule_is_right_with_the_sub_groups_of_nvidia, PROBLEM_COUNT) {
  Target target = machine_target();
  target.subgroup_size = 32;
  expect_right_answer(_i, target);
}

TEST_EACH(each_schedule_is_right_on_a_device_with_small_groups, PROBLEM_COUNT) {
  Target target = machine_target();
  target.max_group_size = 64;
  target.local_bytes = 8192;
  expect_right_answer(_i, target);
}

/* Every barrier that an emitter writes: the problem, and which of its first kernel's it is. */
static const struct {
  const char *problem;
  int barrier;
} barriers[] = {{"transposed", 0},   {"transposed", 1},   {"short rows", 0},   {"short rows", 1},
                {"short rows", 2},   {"product", 0},      {"product", 1},      {"product", 2},
                {"product", 3},      {"short scans", 0},  {"short scans", 1},  {"short scans", 2},
                {"short sorts", 0},  {"short sorts", 1},  {"two products", 0}, {"two products", 1},
                {"two products", 2}, {"two products", 3}, {"two products", 4}};

static void remove_barrier(Text *spirv, void *context) {
  int before = *(int *)context;
  uint32_t *words = (uint32_t *)spirv->data, *end = words + spirv->length / sizeof *words;
  for (words += HEADER_WORDS; words < end; words += *words >> 16) {
    if ((*words & 0xffff) != OP_CONTROL_BARRIER || before-- > 0) continue;
    uint32_t *next = words + (*words >> 16);
    memmove(words, next, (end - next) * sizeof *words);
    spirv->length -= (next - words) * sizeof *words;
    return;
  }
  ck_abort_msg("the kernel has too few barriers");
}

TEST_EACH(taking_out_any_one_barrier_is_reported_as_a_race, COUNT_OF(barriers)) {
  Target target = machine_target();
  int barrier = barriers[_i].barrier;
  solve(problem_find(barriers[_i].problem), &target, remove_barrier, &barrier);
  ck_assert_msg(strstr(fault, "barrier"), "the fault is \"%s\"", fault);
}
