/* A device's one stream of work. */
#include "metrics/metric.h"
#include "runtime/device_state.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/integers.h"

/* A waiter holds no lock, so its event can be reused under it. It looks up this often. */
enum { WAIT_SLICE_NANOSECONDS = 20 * 1000 * 1000 };

enum { SPARE_EVENT = QUEUE_DEPTH };

static lt_status create_events(lt_device *device) {
  Queue *queue = &device->queue;
  ze_event_pool_desc_t pool = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                               .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                               .count = COUNT_OF(queue->events)};
  lt_status status = DEVICE_CALL(device, EventPoolCreate, device->context, &pool, 1,
                                 &device->handle, &queue->event_pool);
  for (uint32_t i = 0; i < COUNT_OF(queue->events) && status == LT_OK; i++) {
    ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = i,
                             .signal = ZE_EVENT_SCOPE_FLAG_HOST, .wait = ZE_EVENT_SCOPE_FLAG_HOST};
    status = DEVICE_CALL(device, EventCreate, queue->event_pool, &event, &queue->events[i]);
  }
  return status;
}

lt_status queue_open(lt_device *device) {
  Queue *queue = &device->queue;
  ze_command_queue_desc_t list = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                  .ordinal = device->compute_ordinal,
                                  .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void *timestamps = NULL;
  if (DEVICE_CALL(device, CommandListCreateImmediate, device->context, device->handle, &list,
                  &queue->list) ||
      /* The loader's lifetime check takes an immediate list as closed until it is reset. */
      DEVICE_CALL(device, CommandListReset, queue->list) ||
      DEVICE_CALL(device, MemAllocHost, device->context, &host,
                  QUEUE_DEPTH * sizeof *queue->timestamps, sizeof *queue->timestamps, &timestamps))
    return error_status();
  queue->timestamps = timestamps;
  return create_events(device);
}

void queue_close(lt_device *device) {
  Queue *queue = &device->queue;
  const LevelZero *api = device_api_for_freeing(device);
  if (!api) return;
  if (queue->list) api->CommandListDestroy(queue->list);
  for (size_t i = 0; i < COUNT_OF(queue->events); i++) {
    if (queue->events[i]) api->EventDestroy(queue->events[i]);
    queue->events[i] = NULL;
  }
  if (queue->event_pool) api->EventPoolDestroy(queue->event_pool);
  if (queue->timestamps) api->MemFree(device->context, queue->timestamps);
  queue->list = NULL;
  queue->event_pool = NULL;
  queue->timestamps = NULL;
}

int64_t queue_latest(const lt_device *device) {
  return atomic_load_explicit(&device->queue.begun, memory_order_acquire);
}

bool queue_is_done(const lt_device *device, int64_t ticket) {
  return ticket <= atomic_load_explicit(&device->queue.completed, memory_order_acquire);
}

lt_status queue_order(lt_device *device) {
  Queue *queue = &device->queue;
  if (queue->needs_barrier &&
      DEVICE_CALL(device, CommandListAppendBarrier, queue->list, NULL, 0, NULL))
    return error_status();
  queue->needs_barrier = true;
  return LT_OK;
}

static lt_status write_timestamp(lt_device *device, uint64_t *timestamp, ze_event_handle_t event) {
  if (queue_order(device) != LT_OK) return error_status();
  return DEVICE_CALL(device, CommandListAppendWriteGlobalTimestamp, device->queue.list, timestamp,
                     event, 0, NULL);
}

static lt_status signal_batch(lt_device *device) {
  Queue *queue = &device->queue;
  int64_t slot = queue->begun % QUEUE_DEPTH;
  ze_event_handle_t event = queue->events[slot];
  if (DEVICE_CALL(device, EventHostReset, event) ||
      (queue->is_timed[slot]
           ? write_timestamp(device, &queue->timestamps[slot][1], event)
           : DEVICE_CALL(device, CommandListAppendBarrier, queue->list, event, 0, NULL)))
    return error_status();
  queue->needs_barrier = false; /* either way, one has followed the last real command */
  queue->signalled = queue->begun;
  return LT_OK;
}

static void record_time(const lt_device *device, const uint64_t timestamps[2]) {
  uint32_t bits = device->properties.timestampValidBits;
  uint64_t mask = bits && bits < 63 ? (UINT64_C(1) << bits) - 1 : INT64_MAX;
  uint64_t ticks = (timestamps[1] - timestamps[0]) & mask;
  metric_record(METRIC_EXECUTE_TIME, (int64_t)(ticks * device->properties.timerResolution));
}

static void complete_through(lt_device *device, int64_t ticket) {
  Queue *queue = &device->queue;
  for (int64_t next = queue->completed + 1; next <= ticket; next++) {
    int64_t slot = next % QUEUE_DEPTH;
    if (queue->is_timed[slot]) record_time(device, queue->timestamps[slot]);
    atomic_store_explicit(&queue->completed, next, memory_order_release);
  }
}

static lt_status poll_events(lt_device *device) {
  Queue *queue = &device->queue;
  for (int64_t next = queue->completed + 1; next <= queue->signalled; next++) {
    ze_result_t result =
        LEVEL_ZERO_CALL(device->driver->api, EventQueryStatus, queue->events[next % QUEUE_DEPTH]);
    if (result == ZE_RESULT_NOT_READY) break;
    if (result != ZE_RESULT_SUCCESS) return device_fail(device, result, "zeEventQueryStatus");
    complete_through(device, next);
  }
  return LT_OK;
}

/* A device that is not well will run nothing more. */
static bool is_due(const lt_device *device, const Deferred *deferred) {
  return queue_is_done(device, deferred->ticket) || device->health != DEVICE_WELL;
}

static void release_and_collect(lt_device *device) {
  Deferred *due = NULL;
  for (Deferred **link = &device->queue.deferred, *deferred; (deferred = *link);) {
    if (is_due(device, deferred)) {
      *link = deferred->next;
      deferred->next = due;
      due = deferred;
    } else {
      link = &deferred->next;
    }
  }
  lock_release(&device->queue.lock);
  for (Deferred *next; due; due = next) {
    next = due->next;
    due->run(due);
  }
}

void queue_defer(lt_device *device, Deferred *deferred) {
  Queue *queue = &device->queue;
  if (!is_due(device, deferred)) {
    lock_acquire(&queue->lock);
    bool must_wait = !is_due(device, deferred);
    if (must_wait) {
      deferred->next = queue->deferred;
      queue->deferred = deferred;
    }
    lock_release(&queue->lock);
    if (must_wait) return;
  }
  deferred->run(deferred);
}

lt_status queue_begin(lt_device *device, bool is_timed) {
  Queue *queue = &device->queue;
  if (device_check_health(device) != LT_OK) return error_status();
  lock_acquire(&queue->lock);
  while (queue->signalled - queue->completed == QUEUE_DEPTH) {
    int64_t oldest = queue->completed + 1;
    lock_release(&queue->lock);
    if (queue_wait(device, oldest) != LT_OK) return error_status();
    lock_acquire(&queue->lock);
  }
  int64_t ticket = queue->signalled + 1, slot = ticket % QUEUE_DEPTH;
  atomic_store_explicit(&queue->begun, ticket, memory_order_release);
  queue->is_timed[slot] = is_timed;
  if (is_timed && write_timestamp(device, &queue->timestamps[slot][0], NULL) != LT_OK)
    return queue_end(device, error_status());
  return LT_OK;
}

/* A batch that fails, or fails to be signalled, is left open: the next batch takes it over, or a
 * waiter ends it. */
lt_status queue_end(lt_device *device, lt_status status) {
  Queue *queue = &device->queue;
  if (status != LT_OK || signal_batch(device) != LT_OK) {
    queue->is_timed[queue->begun % QUEUE_DEPTH] = false;
  } else if (!queue->unreported && poll_events(device) != LT_OK) {
    queue->unreported = error_status();
    snprintf(queue->unreported_message, sizeof queue->unreported_message, "%s", error_message());
  }
  release_and_collect(device);
  return status != LT_OK ? status : device_check_health(device);
}

static lt_status wait_for_event(lt_device *device, int64_t ticket, int64_t nanoseconds) {
  Queue *queue = &device->queue;
  lock_acquire(&queue->lock);
  lt_status status = queue->unreported;
  queue->unreported = LT_OK;
  if (status != LT_OK)
    error_set(status, "%s", queue->unreported_message);
  else if (ticket > queue->signalled)
    status = signal_batch(device);
  lock_release(&queue->lock);
  if (status != LT_OK || queue_is_done(device, ticket)) return status;
  ze_result_t result = LEVEL_ZERO_CALL(device->driver->api, EventHostSynchronize,
                                       queue->events[ticket % QUEUE_DEPTH], (uint64_t)nanoseconds);
  if (result != ZE_RESULT_NOT_READY)
    status = device_status(device, result, "zeEventHostSynchronize");
  lock_acquire(&queue->lock);
  if (result == ZE_RESULT_SUCCESS) complete_through(device, ticket);
  release_and_collect(device);
  return status;
}

lt_status queue_wait_until(lt_device *device, int64_t ticket, int64_t deadline) {
  lt_status status = device_check_health(device);
  for (int64_t left = 1; status == LT_OK && left > 0 && !queue_is_done(device, ticket);) {
    left = deadline - clock_now();
    status = wait_for_event(device, ticket, clamp_i64(left, 0, WAIT_SLICE_NANOSECONDS));
    if (status == LT_OK) status = device_check_health(device);
  }
  return status;
}

lt_status queue_finish_locked(lt_device *device) {
  Queue *queue = &device->queue;
  if (queue_is_done(device, queue->begun)) return LT_OK;
  ze_event_handle_t event = queue->events[SPARE_EVENT];
  if (DEVICE_CALL(device, EventHostReset, event) ||
      DEVICE_CALL(device, CommandListAppendBarrier, queue->list, event, 0, NULL))
    return error_status();
  return DEVICE_CALL(device, EventHostSynchronize, event, UINT64_MAX);
}
