/* Starts a plan's launches. A replayed program spends most of its time here. */
#include "runtime/launch.h"

#include "metrics/counter.h"
#include "metrics/profile.h"
#include "runtime/executable.h"
#include "support/cancellation.h"
#include "support/clock.h"
#include "support/error.h"

#include <string.h>

static Counter launches = {"KernelLaunches"};

static lt_status configure(lt_device *device, const PlanRun *run, const Launch *launch,
                           Executable *executable) {
  bool was_configured = executable->is_configured;
  executable->is_configured = false;
  const uint32_t *size = launch->group_size;
  if (!was_configured || memcmp(size, executable->group_size, sizeof launch->group_size) != 0) {
    if (DEVICE_CALL(device, KernelSetGroupSize, executable->kernel, size[0], size[1], size[2]))
      return error_status();
    memcpy(executable->group_size, size, sizeof launch->group_size);
  }
  for (int32_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    uint64_t bits = (uint64_t)argument->value;
    size_t bytes = sizeof bits;
    if (argument->kind == ARGUMENT_SCALAR) {
      bits = run->scalars[argument->index];
      bytes = (size_t)argument->value;
    }
    if (argument->kind == ARGUMENT_IS_KEPT)
      bits = run->keepings[argument->index] != KEEPING_NOTHING;
    /* A driver ties a pointer to its allocation when it is set, so an equal one is set again. */
    if (argument->kind == ARGUMENT_BUFFER)
      bits += (uintptr_t)run->slots[argument->index]->address;
    else if (was_configured && bits == executable->arguments[i])
      continue;
    executable->arguments[i] = bits;
    if (DEVICE_CALL(device, KernelSetArgumentValue, executable->kernel, (uint32_t)i, bytes,
                    &executable->arguments[i]))
      return error_status();
  }
  executable->is_configured = true;
  return LT_OK;
}

static lt_status append_launch(lt_device *device, const PlanRun *run, int32_t index) {
  const Launch *launch = &run->plan->launches[index];
  Executable *executable = run->executables[index];
  ze_group_count_t groups = {launch->group_count[0], launch->group_count[1],
                             launch->group_count[2]};
  executable->deferred.ticket = queue_latest(device);
  if (configure(device, run, launch, executable) || queue_order(device) ||
      DEVICE_CALL(device, CommandListAppendLaunchKernel, device->queue.list, executable->kernel,
                  &groups, NULL, 0, NULL))
    return error_prefix(executable->name);
  return LT_OK;
}

static lt_status prepare_slots(lt_device *device, const PlanRun *run) {
  static const int32_t zero = 0;
  const Plan *plan = run->plan;
  int64_t ticket = queue_latest(device);
  for (int32_t i = 0; i < plan->slot_count; i++) {
    Buffer *buffer = run->slots[i];
    atomic_store_explicit(&buffer->last_use, ticket, memory_order_release);
    if (plan->slots[i].kind == SLOT_FAULTS && plan->check_count &&
        (queue_order(device) ||
         DEVICE_CALL(device, CommandListAppendMemoryFill, device->queue.list, buffer->address,
                     &zero, sizeof zero, (size_t)plan->check_count * sizeof(int64_t), NULL, 0,
                     NULL)))
      return error_status();
  }
  return LT_OK;
}

static lt_status profile_launch(lt_device *device, const PlanRun *run, int32_t index,
                                int64_t start) {
  if (queue_finish_locked(device) != LT_OK) return error_status();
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

lt_status launch_plan(lt_device *device, const PlanRun *run, bool *has_started) {
  DEFER_CANCELLATION(); /* once, which is cheaper than for each call of the driver */
  bool is_profiled = profile_enabled();
  *has_started = false;
  if (queue_begin(device, true) != LT_OK) return error_status();
  lt_status status = prepare_slots(device, run);
  if (status == LT_OK && is_profiled) status = queue_finish_locked(device);
  int32_t derivation = 0, count = 0;
  for (int32_t i = 0; i < run->plan->launch_count && status == LT_OK; i++) {
    if (!is_needed(run, i, &derivation)) continue;
    count++;
    int64_t start = is_profiled ? clock_now() : 0;
    status = append_launch(device, run, i);
    if (status == LT_ERROR_MEMORY && pool_reclaim_host_memory())
      status = append_launch(device, run, i);
    /* Stopping half-way would ruin the tensors that are updated in place. */
    if (status != LT_OK && *has_started && device->health == DEVICE_WELL)
      status = append_launch(device, run, i);
    *has_started |= status == LT_OK;
    if (status == LT_OK && is_profiled) status = profile_launch(device, run, i, start);
  }
  if (status == LT_OK) counter_add(&launches, count);
  return queue_end(device, status);
}

lt_status launch_wait_all(int64_t timeout, bool *is_done) {
  int64_t deadline = LAUNCH_FOREVER;
  if (timeout != LAUNCH_FOREVER && __builtin_add_overflow(clock_now(), timeout, &deadline))
    deadline = LAUNCH_FOREVER;
  bool all_done = true;
  lt_status status = LT_OK;
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)) && status == LT_OK; i++) {
    int64_t ticket = queue_latest(device);
    /* A loss is reported by the call that meets it, and then only to those who use that device. */
    if (device->health != DEVICE_WELL) continue;
    status = queue_wait_until(device, ticket, deadline);
    all_done &= queue_is_done(device, ticket);
  }
  buffer_run_deleters();
  if (is_done) *is_done = all_done;
  return status;
}
