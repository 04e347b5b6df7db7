/* Runs a kernel's work-groups on one thread, in an order that no program should rely on.
 *
 * Groups run from last to first. Within one, each item runs up to the next barrier before another
 * starts, and their order turns round at every barrier and from group to group. They stop at a
 * shuffle likewise, but that orders no access to memory. */
#include "driver/cpu/float_mode.h"
#include "driver/cpu/program.h"
#include "driver/strict/execute.h"
#include "driver/strict/guard.h"
#include "driver/strict/memory.h"
#include "support/integers.h"
#include "support/memory.h"

typedef struct Run {
  Guard guard;
  const Command *command;
  uint32_t item_count;
  size_t local_span, private_span; /* the room for each, with a gap after it */
  char *memory;                    /* the local memory, then each item's private memory */
  Exchange *exchanges;             /* for each item */
} Run;

static const uint32_t no_partner = UINT32_MAX;

static void split_number(uint64_t number, const uint64_t extents[3], uint64_t id[3]) {
  for (int axis = 0; axis < 3; axis++) {
    id[axis] = extents[axis] == 1 ? 0 : number % extents[axis];
    if (extents[axis] != 1) number /= extents[axis];
  }
}

static uint32_t run_item(Run *run, uint32_t number) {
  Guard *guard = &run->guard;
  char *private_memory = run->memory + run->local_span + number * run->private_span;
  guard->item_number = (uint16_t)number;
  guard->private_memory.storage = private_memory;
  guard->private_memory.address = (uintptr_t)private_memory;
  split_number(number, guard->item.group_size, guard->item.local_id);
  guard->item.exchange = (Exchange){run->exchanges[number].word, no_partner};
  uint32_t barrier = cpu_program_entry(&run->command->launch)(run->command->data, &guard->item,
                                                              private_memory, run->memory);
  Exchange offer = run->exchanges[number] = guard->item.exchange;
  if (offer.partner != no_partner && offer.partner >= run->item_count)
    strict_guard_fault(guard, "shuffles with a lane outside its sub-group");
  return barrier;
}

/* False if the items did not stop at a shuffle. */
static bool pass_words(Run *run) {
  Exchange *all = run->exchanges, *end = all + run->item_count;
  if (all->partner == no_partner) return false;
  for (Exchange *each = all; each < end; each++)
    each->partner = all[each->partner].word;
  for (Exchange *each = all; each < end; each++)
    each->word = each->partner;
  return true;
}

static void run_group(Run *run, bool is_reversed) {
  Guard *guard = &run->guard;
  memset(run->memory, STRICT_POISON, run->local_span + run->item_count * run->private_span);
  guard->item.barrier = 0;
  do {
    if (!guard->item.barrier || !pass_words(run)) guard->phase++;
    uint32_t reached = 0;
    for (uint32_t i = 0; i < run->item_count; i++) {
      uint32_t barrier = run_item(run, is_reversed ? run->item_count - 1 - i : i);
      if (i > 0 && barrier != reached)
        strict_guard_fault(guard, "does not reach the same barrier as the others");
      reached = barrier;
    }
    guard->item.barrier = reached;
    is_reversed = !is_reversed;
  } while (guard->item.barrier);
}

static bool run_groups(Run *run) {
  WorkItem *item = &run->guard.item;
  if (setjmp(run->guard.on_fault)) return false;
  for (uint64_t group = item->group_count[0] * item->group_count[1] * item->group_count[2];
       group--;) {
    split_number(group, item->group_count, item->group_id);
    run_group(run, group % 2 == 0);
  }
  return true;
}

static void list_buffers(const Stream *stream, const Command *command, Guard *guard) {
  for (uint32_t i = 0; i < command->launch.kernel->argument_count; i++) {
    const void *pointer = strict_pointer_argument(command, i);
    Allocation buffer;
    if (pointer && strict_memory_find(stream, pointer, &buffer))
      guard->buffers[guard->buffer_count++] = (Region){.address = (uintptr_t)buffer.address,
                                                       .bytes = buffer.bytes,
                                                       .storage = strict_memory_storage(&buffer),
                                                       .argument = i};
  }
}

static size_t span_for(uint32_t bytes) {
  return bytes ? (size_t)round_up(bytes + 1L, WORK_ITEM_MEMORY_ALIGNMENT) : 0;
}

bool strict_execute_launch(const Stream *stream, const Command *command) {
  const Launch *launch = &command->launch;
  const uint32_t *count = launch->group_count, *size = launch->group_size;
  Run run = {.guard.item = {.group_count = {count[0], count[1], count[2]},
                            .group_size = {size[0], size[1], size[2]},
                            .access = strict_guard_access},
             .command = command,
             .item_count = size[0] * size[1] * size[2],
             .local_span = span_for(launch->local_bytes),
             .private_span = span_for(launch->kernel->private_bytes)};
  Guard *guard = &run.guard;
  char *block = memory_allocate(WORK_ITEM_MEMORY_ALIGNMENT + run.local_span +
                                run.item_count * run.private_span);
  guard->shadows = memory_allocate_zeroed(launch->local_bytes, sizeof *guard->shadows);
  guard->buffers = memory_allocate_zeroed(launch->kernel->argument_count, sizeof *guard->buffers);
  run.exchanges = memory_allocate_zeroed(run.item_count, sizeof *run.exchanges);
  bool succeeded = block && guard->shadows && guard->buffers && run.exchanges;
  if (succeeded) {
    run.memory = block + (-(uintptr_t)block & (WORK_ITEM_MEMORY_ALIGNMENT - 1));
    guard->local_memory = (Region){(uintptr_t)run.memory, launch->local_bytes, run.memory};
    guard->private_memory.bytes = launch->kernel->private_bytes;
    list_buffers(stream, command, guard);
    unsigned host_mode = cpu_float_mode_enter();
    succeeded = run_groups(&run);
    cpu_float_mode_leave(host_mode);
  }
  if (!succeeded)
    error_set(LT_ERROR_DEVICE, "kernel %s: %s", launch->kernel->name, error_message());
  memory_free(run.exchanges);
  memory_free(guard->buffers);
  memory_free(guard->shadows);
  memory_free(block);
  return succeeded;
}
