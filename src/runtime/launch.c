/* Starts a plan's launches. A replayed program spends most of its time here. */
#include "runtime/launch.h"

#include "metrics/counter.h"
#include "metrics/profile.h"
#include "runtime/executable.h"
#include "support/clock.h"
#include "support/error.h"

#include <string.h>

static bool is_kept(const PlanRun *run, int32_t derivation) {
  return run->keepings[derivation] != KEEPING_NOTHING;
}

static Counter launches = {"KernelLaunches"};

static lt_status configure(lt_device *device, const PlanRun *run, const Launch *launch,
                           Instance *instance) {
  bool was_configured = instance->is_configured;
  instance->is_configured = false;
  const uint32_t *size = launch->group_size;
  if (!was_configured || memcmp(size, instance->group_size, sizeof launch->group_size) != 0) {
    if (DEVICE_CALL(device, KernelSetGroupSize, instance->kernel, size[0], size[1], size[2]))
      return error_status();
    memcpy(instance->group_size, size, sizeof launch->group_size);
  }
  for (int32_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    uint64_t bits = (uint64_t)argument->value;
    size_t bytes = sizeof bits;
    if (argument->kind == ARGUMENT_SCALAR) {
      bits = run->scalars[argument->index];
      bytes = (size_t)argument->value;
    }
    if (argument->kind == ARGUMENT_IS_KEPT) bits = is_kept(run, argument->index);
    /* A driver ties a pointer to its allocation when it is set, so an equal one is set again. */
    if (argument->kind == ARGUMENT_BUFFER)
      bits += (uintptr_t)run->slots[argument->index]->address;
    else if (was_configured && bits == instance->arguments[i])
      continue;
    instance->arguments[i] = bits;
    if (DEVICE_CALL(device, KernelSetArgumentValue, instance->kernel, (uint32_t)i, bytes,
                    &instance->arguments[i]))
      return error_status();
  }
  instance->is_configured = true;
  return LT_OK;
}

static ze_group_count_t count_groups(const PlanRun *run, const Launch *launch) {
  bool has_own_grid = launch->group_count_if_kept[0] && is_kept(run, launch->kept_derivation);
  const uint32_t *counts = has_own_grid ? launch->group_count_if_kept : launch->group_count;
  return (ze_group_count_t){counts[0], counts[1], counts[2]};
}

static lt_status append_launch(Queue *queue, const PlanRun *run, int32_t index) {
  const Launch *launch = &run->plan->launches[index];
  Instance *instance = executable_instance(run->executables[index], queue->index);
  ze_group_count_t groups = count_groups(run, launch);
  if (configure(queue->device, run, launch, instance) || queue_order(queue) ||
      DEVICE_CALL(queue->device, CommandListAppendLaunchKernel, queue->list, instance->kernel,
                  &groups, NULL, 0, NULL))
    return error_prefix(run->executables[index]->name);
  return LT_OK;
}

/* Derived slots count as read, and those that are filled are seen to apart. */
static bool is_written(const PlanRun *run, const Slot *slot) {
  return slot->kind == SLOT_INPUT ? run->graph->nodes[slot->node].is_donated
                                  : slot->kind != SLOT_DERIVED;
}

static Buffer *filled_buffer(const PlanRun *run, int32_t derivation) {
  bool is_filled = run->keepings[derivation] == KEEPING_FILLS;
  return is_filled ? run->slots[run->plan->derivations[derivation].slot] : NULL;
}

static Ticket awaited_by(const PlanRun *run) {
  const Plan *plan = run->plan;
  Ticket ticket = {0};
  for (int32_t i = 0; i < plan->slot_count; i++)
    ticket = ticket_join(ticket, buffer_awaited(run->slots[i], is_written(run, &plan->slots[i])));
  for (int32_t i = 0; i < plan->derivation_count; i++)
    if (filled_buffer(run, i))
      ticket = ticket_join(ticket, buffer_awaited(filled_buffer(run, i), true));
  return ticket;
}

static void note_uses(Queue *queue, const PlanRun *run, Ticket ticket) {
  const Plan *plan = run->plan;
  bool reads_exposed = false;
  for (int32_t i = 0; i < plan->slot_count; i++) {
    buffer_note_use(run->slots[i], is_written(run, &plan->slots[i]), ticket);
    reads_exposed |= plan->slots[i].kind == SLOT_INPUT && buffer_is_exposed(run->slots[i]);
  }
  for (int32_t i = 0; i < plan->derivation_count; i++)
    if (filled_buffer(run, i)) buffer_note_use(filled_buffer(run, i), true, ticket);
  if (!ticket.queues) return;
  for (int32_t i = 0; i < plan->launch_count; i++)
    ticket_add(&run->executables[i]->last_use, ticket);
  if (reads_exposed) ticket_add(&queue->exposed_reads, ticket);
}

/* NULL if there is none, or an earlier batch has zeroed it. */
static Buffer *faults_to_zero(const PlanRun *run) {
  const Plan *plan = run->plan;
  for (int32_t i = 0; i < plan->slot_count && plan->check_count && !run->early_count; i++)
    if (plan->slots[i].kind == SLOT_FAULTS) return run->slots[i];
  return NULL;
}

static lt_status zero_faults(Queue *queue, const PlanRun *run) {
  static const int32_t zero = 0;
  const Buffer *faults = faults_to_zero(run);
  if (!faults) return LT_OK;
  if (queue_order(queue) != LT_OK) return error_status();
  return DEVICE_CALL(queue->device, CommandListAppendMemoryFill, queue->list, faults->address,
                     &zero, sizeof zero, (size_t)run->plan->check_count * sizeof(int64_t), NULL, 0,
                     NULL);
}

static lt_status profile_launch(Queue *queue, const PlanRun *run, int32_t index, int64_t start) {
  if (queue_finish(queue) != LT_OK) return error_status();
  profile_kernel(run->executables[index]->name, run->ops ? run->ops[index] : NULL, start);
  return LT_OK;
}

/* `derivation` is the first whose launch is not before this one. It is moved past it. */
static bool is_needed(const PlanRun *run, int32_t launch, int32_t *derivation) {
  const Derivation *derivations = run->plan->derivations;
  if (*derivation == run->plan->derivation_count || derivations[*derivation].launch != launch)
    return true;
  Keeping keeping = run->keepings[(*derivation)++];
  return keeping == KEEPING_FILLS ||
         (keeping == KEEPING_NOTHING && !run->plan->launches[launch].is_optional);
}

/* Intel's driver grants any allocation that could fit by itself, and fails the launch that needs
 * too many at once. The blocks that earlier batches still use come free once those are done. */
static bool make_room(Queue *queue) {
  SavedError saved;
  error_save(&saved);
  if (!device_is_host(queue->device) && !queue->is_held && queue_finish(queue) == LT_OK)
    queue_poll(queue);
  bool has_freed = pool_reclaim(queue->device);
  error_restore(&saved);
  return has_freed;
}

static lt_status append_batch(Queue *queue, const PlanRun *run, bool *has_started) {
  bool is_profiled = profile_enabled();
  if (queue_begin(queue, true) != LT_OK) return error_status();
  if (run->is_in_background && !is_profiled) queue_hold(queue);
  lt_status status = zero_faults(queue, run);
  if (status == LT_OK && is_profiled) status = queue_finish(queue);
  int32_t derivation = 0, count = 0;
  for (int32_t i = 0; i < run->plan->launch_count && status == LT_OK; i++) {
    if (!is_needed(run, i, &derivation)) continue;
    count++;
    if (i < run->early_count) continue;
    int64_t start = is_profiled ? clock_now() : 0;
    status = append_launch(queue, run, i);
    if (status == LT_ERROR_MEMORY && make_room(queue)) status = append_launch(queue, run, i);
    /* Stopping half-way would ruin the tensors that are updated in place. */
    if (status != LT_OK && *has_started && queue->device->health == DEVICE_WELL)
      status = append_launch(queue, run, i);
    *has_started |= status == LT_OK;
    if (status == LT_OK && is_profiled) status = profile_launch(queue, run, i, start);
  }
  if (status == LT_OK) counter_add(&launches, count);
  return status;
}

static lt_status prepare(const Queue *queue, const PlanRun *run, int32_t end) {
  for (int32_t i = run->early_count; i < end && queue->index; i++)
    if (executable_prepare(run->executables[i], queue->index) != LT_OK) return error_status();
  return LT_OK;
}

lt_status launch_plan(lt_device *device, const PlanRun *run, bool *has_started) {
  *has_started = false;
  Queue *queue = work_take_queue(device);
  if (!queue) return error_status();
  Ticket awaited = awaited_by(run), ticket;
  if (prepare(queue, run, run->plan->launch_count) || work_follow(queue, awaited))
    return work_end_batch(queue, error_status(), &ticket);
  lt_status status = work_end_batch(queue, append_batch(queue, run, has_started), &ticket);
  if (ticket.queues || awaited.queues) note_uses(queue, run, ticket);
  return status;
}

/* The host may free even frozen memory once it has waited. */
static Ticket add_early_use(Queue *queue, Buffer *buffer, Ticket ticket) {
  buffer_note_use(buffer, false, ticket);
  if (buffer->is_foreign) ticket_add(&queue->exposed_reads, ticket);
  return buffer_awaited(buffer, true);
}

/* Adds a ticket to the last use of each buffer of the early launches up to `end`, and returns all
 * of those uses. A later batch that writes to one follows them, as the rest of the run does. */
static Ticket join_early_uses(Queue *queue, const PlanRun *run, int32_t end, Ticket ticket) {
  const Plan *plan = run->plan;
  Ticket uses = {0};
  Buffer *faults = faults_to_zero(run);
  if (faults) uses = add_early_use(queue, faults, ticket);
  for (const Launch *launch = &plan->launches[run->early_count]; launch < plan->launches + end;
       launch++)
    for (int32_t i = 0; i < launch->argument_count; i++)
      if (launch->arguments[i].kind == ARGUMENT_BUFFER)
        uses =
            ticket_join(uses, add_early_use(queue, run->slots[launch->arguments[i].index], ticket));
  return uses;
}

static lt_status append_early_batch(Queue *queue, const PlanRun *run, int32_t end) {
  if (prepare(queue, run, end) || queue_begin(queue, true) || zero_faults(queue, run))
    return error_status();
  for (int32_t i = 0, derivation = 0; i < end; i++)
    if (is_needed(run, i, &derivation) && i >= run->early_count && append_launch(queue, run, i))
      return error_status();
  return LT_OK;
}

lt_status launch_early(lt_device *device, const PlanRun *run, int32_t end, bool *has_started,
                       Ticket *ticket) {
  Queue *queue = work_take_spare_queue(device);
  *has_started = queue && queue->signalled - queue->completed < QUEUE_DEPTH &&
                 work_is_followed(queue, join_early_uses(queue, run, end, (Ticket){0}));
  *ticket = (Ticket){0};
  if (!queue) return LT_OK;
  lt_status status =
      work_end_batch(queue, *has_started ? append_early_batch(queue, run, end) : LT_OK, ticket);
  if (!*has_started) return status;
  join_early_uses(queue, run, end, *ticket);
  for (int32_t i = run->early_count; i < end; i++)
    ticket_add(&run->executables[i]->last_use, *ticket);
  return status;
}
