/* One stream of a device's work. */
#include "metrics/metric.h"
#include "runtime/device_state.h"
#include "support/error.h"
#include "support/integers.h"

#include <unistd.h>

enum { FINISH_EVENT = QUEUE_DEPTH, HOLD_EVENT };

/* A waiter holds no lock, so its event can be reused under it. It looks up this often. */
enum { WAIT_SLICE_NANOSECONDS = 20 * 1000 * 1000 };

enum { OPEN_BATCH_POLL_MICROSECONDS = 100 };

static lt_status create_events(Queue *queue) {
  lt_device *device = queue->device;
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

lt_status queue_open(Queue *queue) {
  lt_device *device = queue->device;
  ze_command_queue_desc_t list = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                  .ordinal = device->compute_ordinal,
                                  .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  if (queue->is_low_priority) list.priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW;
  ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void *timestamps = NULL;
  *queue->oldest = QUEUE_IDLE;
  if (DEVICE_CALL(device, CommandListCreateImmediate, device->context, device->handle, &list,
                  &queue->list) ||
      /* The loader's lifetime check takes an immediate list as closed until it is reset. */
      DEVICE_CALL(device, CommandListReset, queue->list) ||
      DEVICE_CALL(device, MemAllocHost, device->context, &host,
                  QUEUE_DEPTH * sizeof *queue->timestamps, sizeof *queue->timestamps, &timestamps))
    return error_status();
  queue->timestamps = timestamps;
  return create_events(queue);
}

void queue_close(Queue *queue) {
  const LevelZero *api = device_api_for_freeing(queue->device);
  if (!api) return;
  if (queue->list) api->CommandListDestroy(queue->list);
  for (size_t i = 0; i < COUNT_OF(queue->events); i++) {
    if (queue->events[i]) api->EventDestroy(queue->events[i]);
    queue->events[i] = NULL;
  }
  if (queue->event_pool) api->EventPoolDestroy(queue->event_pool);
  if (queue->timestamps) api->MemFree(queue->device->context, queue->timestamps);
  queue->list = NULL;
  queue->event_pool = NULL;
  queue->timestamps = NULL;
}

lt_status queue_order(Queue *queue) {
  if (queue->needs_barrier &&
      DEVICE_CALL(queue->device, CommandListAppendBarrier, queue->list, NULL, 0, NULL))
    return error_status();
  queue->needs_barrier = true;
  return LT_OK;
}

static lt_status write_timestamp(Queue *queue, uint64_t *timestamp, ze_event_handle_t event) {
  if (queue_order(queue) != LT_OK) return error_status();
  return DEVICE_CALL(queue->device, CommandListAppendWriteGlobalTimestamp, queue->list, timestamp,
                     event, 0, NULL);
}

static lt_status append_signal(Queue *queue) {
  int64_t slot = queue->begun % QUEUE_DEPTH;
  ze_event_handle_t event = queue->events[slot];
  if (DEVICE_CALL(queue->device, EventHostReset, event) ||
      (queue->is_timed[slot]
           ? write_timestamp(queue, &queue->timestamps[slot][1], event)
           : DEVICE_CALL(queue->device, CommandListAppendBarrier, queue->list, event, 0, NULL)))
    return error_status();
  queue->needs_barrier = false; /* either way, one has followed the last real command */
  return LT_OK;
}

/* The batches of the spare queue are the start of a run, and count towards the next sample. */
static void record_time(const Queue *queue, const uint64_t timestamps[2]) {
  lt_device *device = queue->device;
  uint32_t bits = device->properties.timestampValidBits;
  uint64_t mask = bits && bits < 63 ? (UINT64_C(1) << bits) - 1 : INT64_MAX;
  uint64_t ticks = (timestamps[1] - timestamps[0]) & mask;
  int64_t time = (int64_t)(ticks * device->properties.timerResolution);
  _Atomic int64_t *carried = &device->work.carried_time;
  if (queue->is_low_priority)
    *carried += time;
  else
    metric_record(METRIC_EXECUTE_TIME, time + (*carried ? atomic_exchange(carried, 0) : 0));
}

/* Under the lock. Every thread reads `oldest`, so it is written only when it changes. */
static void publish_oldest(Queue *queue) {
  int64_t first = queue->completed + 1;
  int64_t oldest = first <= queue->numbered ? queue->numbers[first % QUEUE_DEPTH] : QUEUE_IDLE;
  if (*queue->oldest != oldest) *queue->oldest = oldest;
}

/* Under the lock. */
static void complete_through(Queue *queue, int64_t batch) {
  for (int64_t next = queue->completed + 1; next <= batch; next++) {
    int64_t slot = next % QUEUE_DEPTH;
    if (queue->is_timed[slot]) record_time(queue, queue->timestamps[slot]);
    atomic_store_explicit(&queue->completed, next, memory_order_release);
  }
  publish_oldest(queue);
}

/* Under the lock. */
static void poll_events(Queue *queue) {
  for (int64_t next = queue->completed + 1; next <= queue->signalled && !queue->unreported;
       next++) {
    ze_result_t result = LEVEL_ZERO_CALL(queue->device->driver->api, EventQueryStatus,
                                         queue->events[next % QUEUE_DEPTH]);
    if (result == ZE_RESULT_NOT_READY) return;
    if (result == ZE_RESULT_SUCCESS) {
      complete_through(queue, next);
      continue;
    }
    SavedError saved;
    error_save(&saved);
    queue->unreported = device_fail(queue->device, result, "zeEventQueryStatus");
    snprintf(queue->unreported_message, sizeof queue->unreported_message, "%s", error_message());
    error_restore(&saved);
  }
}

void queue_poll(Queue *queue) {
  if (*queue->oldest == QUEUE_IDLE || queue->device->health != DEVICE_WELL) return;
  lock_acquire(&queue->lock);
  poll_events(queue);
  lock_release(&queue->lock);
}

lt_status queue_begin(Queue *queue, bool is_timed) {
  while (queue->signalled - queue->completed == QUEUE_DEPTH)
    if (queue_wait(queue, *queue->oldest, INT64_MAX) != LT_OK) return error_status();
  queue->begun = queue->signalled + 1;
  int64_t slot = queue->begun % QUEUE_DEPTH;
  queue->is_timed[slot] = is_timed;
  return is_timed ? write_timestamp(queue, &queue->timestamps[slot][0], NULL) : LT_OK;
}

/* Behind earlier work the batch is held anyway. If this fails, it only starts sooner. */
void queue_hold(Queue *queue) {
  const LevelZero *api = queue->device->driver->api;
  ze_event_handle_t *event = &queue->events[HOLD_EVENT];
  queue->is_held = *queue->oldest == QUEUE_IDLE &&
                   LEVEL_ZERO_CALL(api, EventHostReset, *event) == ZE_RESULT_SUCCESS &&
                   LEVEL_ZERO_CALL(api, CommandListAppendBarrier, queue->list, NULL, 1, event) ==
                       ZE_RESULT_SUCCESS;
}

/* A batch that could not be let go would never end. */
static void let_go(Queue *queue) {
  const LevelZero *api = queue->device->driver->api;
  for (int tries = 0; tries < 2 && queue->is_held; tries++)
    queue->is_held =
        LEVEL_ZERO_CALL(api, EventHostSignal, queue->events[HOLD_EVENT]) != ZE_RESULT_SUCCESS;
  if (queue->is_held) queue->device->health = DEVICE_LOST;
}

/* A batch that fails, or fails to be signalled, is left open: the next batch takes it over, or a
 * waiter ends it. */
Ticket queue_end(Queue *queue, lt_status status) {
  bool is_open = queue->begun > queue->signalled;
  bool is_signalled = is_open && status == LT_OK && append_signal(queue) == LT_OK;
  int64_t slot = queue->begun % QUEUE_DEPTH;
  if (is_open && !is_signalled) queue->is_timed[slot] = false;
  if (queue->is_held) let_go(queue);
  Ticket ticket = {0};
  lock_acquire(&queue->lock);
  if (is_signalled) atomic_store_explicit(&queue->signalled, queue->begun, memory_order_release);
  poll_events(queue);
  if (queue->completed < queue->begun) {
    if (queue->numbered < queue->begun) queue->numbers[slot] = ++queue->device->work.last_number;
    queue->numbered = queue->begun;
    publish_oldest(queue);
    ticket = (Ticket){queue_bit(queue), queue->numbers[slot]};
  }
  lock_release(&queue->lock);
  return ticket;
}

/* Another thread that has the queue will end the batch, or leave it open again. */
static lt_status end_open_batch(Queue *queue) {
  if (!queue_try_take(queue)) {
    usleep(OPEN_BATCH_POLL_MICROSECONDS);
    return LT_OK;
  }
  lt_status status = queue->begun > queue->signalled ? append_signal(queue) : LT_OK;
  lock_acquire(&queue->lock);
  if (status == LT_OK) queue->signalled = queue->begun;
  lock_release(&queue->lock);
  queue_give_back(queue);
  return status;
}

/* Sets `*batch` to the latest with a ticket number up to `number`, or to a completed one. */
static lt_status find_batch(Queue *queue, int64_t number, int64_t *batch) {
  lock_acquire(&queue->lock);
  lt_status status = queue->unreported;
  queue->unreported = LT_OK;
  if (status != LT_OK) error_set(status, "%s", queue->unreported_message);
  for (*batch = queue->numbered;
       *batch > queue->completed && queue->numbers[*batch % QUEUE_DEPTH] > number;)
    --*batch;
  lock_release(&queue->lock);
  return status;
}

lt_status queue_wait(Queue *queue, int64_t number, int64_t nanoseconds) {
  lt_device *device = queue->device;
  int64_t batch;
  if (device_check_health(device) || find_batch(queue, number, &batch)) return error_status();
  if (batch > queue->signalled) {
    fork_postpone();
    lt_status status = end_open_batch(queue);
    fork_allow();
    return status;
  }
  if (batch <= queue->completed) return LT_OK;
  ze_result_t result =
      LEVEL_ZERO_CALL(device->driver->api, EventHostSynchronize, queue->events[batch % QUEUE_DEPTH],
                      (uint64_t)clamp_i64(nanoseconds, 0, WAIT_SLICE_NANOSECONDS));
  if (result == ZE_RESULT_NOT_READY) return LT_OK;
  if (result != ZE_RESULT_SUCCESS) return device_fail(device, result, "zeEventHostSynchronize");
  lock_acquire(&queue->lock);
  complete_through(queue, batch);
  lock_release(&queue->lock);
  return LT_OK;
}

lt_status queue_finish(Queue *queue) {
  if (queue->completed == queue->begun) return LT_OK;
  ze_event_handle_t event = queue->events[FINISH_EVENT];
  if (DEVICE_CALL(queue->device, EventHostReset, event) ||
      DEVICE_CALL(queue->device, CommandListAppendBarrier, queue->list, event, 0, NULL))
    return error_status();
  return DEVICE_CALL(queue->device, EventHostSynchronize, event, UINT64_MAX);
}
