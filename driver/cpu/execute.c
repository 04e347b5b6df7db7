/* Runs commands in order, on the thread that submits them.
 *
 * A command that waits for an event is set aside with all that follow it, and is run by the thread
 * that signals the event. */
#include "driver/cpu/execute.h"

#include "driver/backlog.h"
#include "driver/cpu/float_mode.h"
#include "driver/cpu/memory.h"
#include "driver/cpu/pool.h"
#include "driver/cpu/program.h"
#include "driver/cpu/transfer.h"
#include "driver/driver.h"
#include "driver/event.h"
#include "support/integers.h"
#include "support/lock.h"

static Lock lock;

/* Under the lock. The flag may be read without it. */
static Backlog *backlogs;
static _Atomic bool has_waiting_commands;

/* All that a worker needs, in one cache line. */
typedef struct Grid {
  KernelEntry entry;
  const char *arguments;
  uint32_t group_count[3];
  uint32_t local_offset;
  bool needs_scratch;
} Grid;

static void run_groups(const void *context, uint64_t begin, uint64_t end) {
  const Grid grid = *(const Grid *)context;
  const uint32_t *count = grid.group_count;
  char *private_memory = grid.needs_scratch ? cpu_memory_scratch() : NULL;
  char *local_memory = grid.needs_scratch ? private_memory + grid.local_offset : NULL;
  WorkItem item = {{begin}, {count[0], count[1], count[2]}};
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

static ze_result_t run_launch(const Launch *launch, const char *arguments) {
  const uint32_t *count = launch->group_count, private_bytes = launch->kernel->private_bytes;
  Grid grid = {cpu_program_entry(launch),
               arguments,
               {count[0], count[1], count[2]},
               (uint32_t)round_up(private_bytes, WORK_ITEM_MEMORY_ALIGNMENT),
               private_bytes || launch->local_bytes};
  if (grid.needs_scratch && !cpu_memory_scratch())
    return driver_fail(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                       "no memory for the arrays of kernel %s", launch->kernel->name);
  unsigned host_mode = cpu_float_mode_enter();
  cpu_pool_run(run_groups, &grid, (uint64_t)count[0] * count[1] * count[2]);
  cpu_float_mode_leave(host_mode);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t run(const Command *command) {
  const Transfer *transfer = &command->transfer;
  if (command->kind == COMMAND_LAUNCH) return run_launch(&command->launch, command->data);
  if (command->kind == COMMAND_COPY)
    cpu_copy(transfer->destination, transfer->source, transfer->bytes);
  if (command->kind == COMMAND_FILL)
    cpu_fill(transfer->destination, command->data, command->data_bytes, transfer->bytes);
  if (command->kind == COMMAND_TIMESTAMP) cpu_write_time(transfer->destination);
  return ZE_RESULT_SUCCESS;
}

/* A command that fails stays, and is tried again at the next wait, which reports the failure. */
static ze_result_t run_waiting_commands(void) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  bool any_left = false;
  for (bool progressed = true; progressed;) {
    progressed = any_left = false;
    for (Backlog *backlog = backlogs; backlog; backlog = backlog->next) {
      while (result == ZE_RESULT_SUCCESS && backlog->first && command_is_ready(backlog->first) &&
             (result = run(backlog->first)) == ZE_RESULT_SUCCESS) {
        backlog_remove(backlog, &backlog->first, true);
        progressed = true;
      }
      any_left |= backlog->first != NULL;
    }
  }
  has_waiting_commands = any_left;
  return result;
}

static ze_result_t catch_up(void) {
  if (!has_waiting_commands) return ZE_RESULT_SUCCESS;
  lock_acquire(&lock);
  ze_result_t result = run_waiting_commands();
  lock_release(&lock);
  return result;
}

void cpu_resume(void) {
  catch_up();
}

static ze_result_t set_aside(Backlog *backlog, const Command *command) {
  /* Another kind of device may need the host to wait before it signals. */
  for (uint32_t i = 0; i < command->wait_count; i++) {
    const Device *signaller = command->waits[i]->signaller;
    if (!signaller || signaller->backend == &cpu_backend) continue;
    ze_result_t result = event_wait(command->waits[i], UINT64_MAX);
    if (result != ZE_RESULT_SUCCESS) return result;
  }
  lock_acquire(&lock);
  ze_result_t result = backlog_push(backlog, command);
  /* The flag is raised before the events are read again, so that no signal is missed. */
  has_waiting_commands = true;
  run_waiting_commands();
  lock_release(&lock);
  return result;
}

ze_result_t cpu_submit(Stream *stream, const Command *command) {
  Backlog *backlog = stream->native;
  if (backlog->count || !command_is_ready(command)) return set_aside(backlog, command);
  ze_result_t result = run(command);
  if (result == ZE_RESULT_SUCCESS && command->signal) {
    command_complete(command);
    catch_up();
  }
  return result;
}

static ze_result_t readiness(ze_result_t result, bool is_done) {
  return is_done ? ZE_RESULT_SUCCESS : result != ZE_RESULT_SUCCESS ? result : ZE_RESULT_NOT_READY;
}

ze_result_t cpu_poll_stream(Stream *stream, uint64_t timeout) {
  (void)timeout;
  const Backlog *backlog = stream->native;
  ze_result_t result = catch_up();
  return readiness(result, backlog->count == 0);
}

ze_result_t cpu_poll_event(Event *event, uint64_t timeout) {
  (void)timeout;
  ze_result_t result = catch_up();
  return readiness(result, event->is_signalled);
}

ze_result_t cpu_open_stream(Stream *stream) {
  lock_acquire(&lock);
  ze_result_t result = backlog_open(&backlogs, stream);
  lock_release(&lock);
  return result;
}

void cpu_close_stream(Stream *stream) {
  lock_acquire(&lock);
  backlog_close(&backlogs, stream->native);
  lock_release(&lock);
}
