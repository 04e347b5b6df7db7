/* Runs one command on the calling thread and the pool. */
#include "driver/cpu/execute.h"

#include "driver/cpu/float_mode.h"
#include "driver/cpu/memory.h"
#include "driver/cpu/pool.h"
#include "driver/cpu/program.h"
#include "driver/cpu/transfer.h"
#include "driver/driver.h"
#include "support/integers.h"

/* All that a worker needs, in one cache line. */
typedef struct Grid {
  KernelEntry entry;
  const char *arguments;
  uint32_t group_count[3];
  uint32_t first_group;
  uint32_t local_offset;
  bool needs_scratch;
} Grid;

static void run_groups(const void *context, uint64_t begin, uint64_t end) {
  const Grid grid = *(const Grid *)context;
  const uint32_t *count = grid.group_count;
  char *private_memory = grid.needs_scratch ? cpu_memory_scratch() : NULL;
  char *local_memory = grid.needs_scratch ? private_memory + grid.local_offset : NULL;
  WorkItem item = {{grid.first_group + begin}, {count[0], count[1], count[2]}};
  uint64_t *id = item.group_id;
  for (int axis = 0; axis < 2 && id[axis] >= count[axis]; axis++) {
    id[axis + 1] = id[axis] / count[axis];
    id[axis] %= count[axis];
  }
  for (uint64_t group = begin; group < end; group++) {
    grid.entry(grid.arguments, &item, private_memory, local_memory);
    for (int axis = 0; axis < 3 && ++id[axis] == count[axis]; axis++)
      id[axis] = 0;
  }
  _mm_sfence(); /* streaming stores are not ordered with those that announce their end */
}

ze_result_t cpu_execute_groups(const Command *command, uint64_t group_count) {
  const Launch *launch = &command->launch;
  const uint32_t *count = launch->group_count, private_bytes = launch->kernel->private_bytes;
  Grid grid = {.entry = cpu_program_entry(launch),
               .arguments = command->data,
               .group_count = {count[0], count[1], count[2]},
               .first_group = launch->groups_done,
               .local_offset = (uint32_t)round_up(private_bytes, WORK_ITEM_MEMORY_ALIGNMENT),
               .needs_scratch = private_bytes || launch->local_bytes};
  if (grid.needs_scratch && !cpu_memory_scratch())
    return driver_fail(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                       "no memory for the arrays of kernel %s", launch->kernel->name);
  unsigned host_mode = cpu_float_mode_enter();
  cpu_pool_run(run_groups, &grid, group_count);
  cpu_float_mode_leave(host_mode);
  return ZE_RESULT_SUCCESS;
}

ze_result_t cpu_execute(const Command *command) {
  const Transfer *transfer = &command->transfer;
  if (command->kind == COMMAND_LAUNCH)
    return cpu_execute_groups(command,
                              cpu_group_total(&command->launch) - command->launch.groups_done);
  if (command->kind == COMMAND_COPY)
    cpu_copy(transfer->destination, transfer->source, transfer->bytes);
  if (command->kind == COMMAND_FILL)
    cpu_fill(transfer->destination, command->data, command->data_bytes, transfer->bytes);
  if (command->kind == COMMAND_TIMESTAMP) cpu_write_time(transfer->destination);
  return ZE_RESULT_SUCCESS;
}
