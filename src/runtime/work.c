/* A device's work in flight. */
#include "runtime/device_state.h"
#include "support/clock.h"
#include "support/memory.h"

#include <unistd.h>

enum {
  /* Appending to a GPU's queue is quick, and its hardware runs only a few side by side. */
  MAX_GPU_QUEUES = 4,
  TAKEN_POLL_MICROSECONDS = 50,
};

/* What a thread has on each device. */
typedef struct Own {
  int32_t queue;
  Ticket started;
} Own;

static _Thread_local Own own_work[DEVICE_MAX_COUNT];

/* Hold the lock. The queue is taken. */
static Queue *open_queue(lt_device *device, bool is_low_priority) {
  Work *work = &device->work;
  int32_t index = work->queue_count;
  if (!work->queues[index] && !(work->queues[index] = memory_allocate_zeroed(1, sizeof(Queue))))
    return NULL;
  Queue *queue = work->queues[index];
  queue->device = device;
  queue->index = index;
  queue->is_low_priority = is_low_priority;
  queue->oldest = &work->oldest[index];
  queue->is_taken = true;
  if (queue_open(queue) != LT_OK) {
    queue_close(queue);
    return NULL;
  }
  work->queue_count++;
  if (is_low_priority) work->spare = queue;
  return queue;
}

lt_status work_open(lt_device *device) {
  Work *work = &device->work;
  if (work->queue_count) return LT_OK;
  lock_acquire(&work->lock);
  Queue *queue = work->queue_count ? NULL : open_queue(device, false);
  if (queue) queue_give_back(queue);
  lt_status status = work->queue_count ? LT_OK : error_status();
  lock_release(&work->lock);
  return status;
}

void work_close(lt_device *device) {
  device->work.spare = NULL;
  while (device->work.queue_count)
    queue_close(device->work.queues[--device->work.queue_count]);
}

/* `skipped` is the index of a queue, or -1. */
static inline bool are_queues_done(const Work *work, Ticket ticket, int32_t skipped) {
  for (uint64_t rest = ticket.queues; rest; rest &= rest - 1)
    for (int i = __builtin_ctzll(rest); i < work->queue_count; i += TICKET_BITS)
      if (i != skipped && work->oldest[i] <= ticket.number) return false;
  return true;
}

bool work_is_done(const lt_device *device, Ticket ticket) {
  return are_queues_done(&device->work, ticket, -1);
}

bool work_is_followed(const Queue *queue, Ticket ticket) {
  return are_queues_done(&queue->device->work, ticket, queue->index);
}

Ticket work_latest(const lt_device *device) {
  return (Ticket){UINT64_MAX, device->work.last_number};
}

/* A device that is not well will run nothing more. */
static bool is_due(const lt_device *device, const Deferred *deferred) {
  return work_is_done(device, deferred->ticket) || device->health != DEVICE_WELL;
}

static void run_deferred(lt_device *device) {
  Work *work = &device->work;
  if (!work->deferred) return;
  Deferred *due = NULL, *kept = NULL;
  lock_acquire(&work->lock);
  for (Deferred *deferred = work->deferred, *next; deferred; deferred = next) {
    Deferred **list = is_due(device, deferred) ? &due : &kept;
    next = deferred->next;
    deferred->next = *list;
    *list = deferred;
  }
  work->deferred = kept;
  lock_release(&work->lock);
  for (Deferred *next; due; due = next) {
    next = due->next;
    due->run(due);
  }
}

void work_defer(lt_device *device, Deferred *deferred) {
  Work *work = &device->work;
  if (is_due(device, deferred)) {
    deferred->run(deferred);
    return;
  }
  Ticket ticket = deferred->ticket;
  lock_acquire(&work->lock);
  deferred->next = work->deferred;
  work->deferred = deferred;
  lock_release(&work->lock);
  if (work_is_done(device, ticket)) run_deferred(device);
}

static bool is_free(const Queue *queue, const Own *own) {
  return !queue->is_low_priority && (queue->starter == own || *queue->oldest == QUEUE_IDLE);
}

static bool take_if_free(Queue *queue, const Own *own) {
  if (queue->starter != own) queue_poll(queue);
  if (!is_free(queue, own) || !queue_try_take(queue)) return false;
  if (is_free(queue, own)) return true;
  queue_give_back(queue);
  return false;
}

/* NULL, with the thread's error unchanged, if the device can have no more. */
static Queue *take_new(lt_device *device, bool is_low_priority) {
  SavedError saved;
  error_save(&saved);
  lock_acquire(&device->work.lock);
  int32_t most = device_is_host(device) ? WORK_MAX_QUEUES : MAX_GPU_QUEUES;
  bool has_room = device->work.queue_count < most && !(is_low_priority && device->work.spare);
  Queue *queue = has_room ? open_queue(device, is_low_priority) : NULL;
  lock_release(&device->work.lock);
  error_restore(&saved);
  return queue;
}

static Queue *take_another(lt_device *device, const Own *own) {
  Work *work = &device->work;
  for (int32_t i = 0; i < work->queue_count; i++)
    if (take_if_free(work->queues[i], own)) return work->queues[i];
  for (Queue *queue = take_new(device, false);; usleep(TAKEN_POLL_MICROSECONDS)) {
    for (int32_t i = 0, count = work->queue_count; i < count && !queue; i++) {
      Queue *busy = work->queues[(own->queue + i) % count];
      if (!busy->is_low_priority && queue_try_take(busy)) queue = busy;
    }
    if (queue) return queue;
  }
}

void work_note_return(lt_device *device) {
  if (!device_is_host(device)) device->work.returns++;
}

lt_status work_follow_borrowers(lt_device *device) {
  Work *work = &device->work;
  int64_t returns = work->returns;
  if (returns == work->followed_returns) return LT_OK;
  if (DEVICE_CALL(device, ContextSystemBarrier, device->context, device->handle))
    return error_status();
  work->followed_returns = returns;
  return LT_OK;
}

Queue *work_take_queue(lt_device *device) {
  if (device_check_health(device) != LT_OK) return NULL;
  fork_postpone();
  if (work_open(device) || work_follow_borrowers(device)) {
    fork_allow();
    return NULL;
  }
  Own *own = &own_work[device->number];
  Queue *queue = device->work.queues[own->queue < device->work.queue_count ? own->queue : 0];
  if (!take_if_free(queue, own)) queue = take_another(device, own);
  own->queue = queue->index;
  atomic_store_explicit(&queue->starter, own, memory_order_relaxed);
  return queue;
}

Queue *work_take_spare_queue(lt_device *device) {
  if (device_check_health(device) != LT_OK) return NULL;
  fork_postpone();
  Queue *queue = device->work.spare;
  if (!queue && work_open(device) == LT_OK)
    queue = take_new(device, true);
  else if (queue && !queue_try_take(queue))
    queue = NULL;
  if (!queue) fork_allow();
  return queue;
}

static lt_status wait_on_queues(lt_device *device, Ticket ticket, int32_t skipped,
                                int64_t deadline) {
  Work *work = &device->work;
  lt_status status = device_check_health(device);
  for (int32_t i = 0; i < work->queue_count; i++) {
    if (i == skipped || !(ticket.queues >> i % TICKET_BITS & 1)) continue;
    for (int64_t left = 1; status == LT_OK && left > 0 && work->oldest[i] <= ticket.number;) {
      left = deadline - clock_now();
      status = queue_wait(work->queues[i], ticket.number, left);
    }
  }
  run_deferred(device);
  return status;
}

lt_status work_wait_until(lt_device *device, Ticket ticket, int64_t deadline) {
  return wait_on_queues(device, ticket, -1, deadline);
}

lt_status work_follow(Queue *queue, Ticket ticket) {
  return ticket.queues ? wait_on_queues(queue->device, ticket, queue->index, WORK_FOREVER) : LT_OK;
}

Ticket work_of_others(const lt_device *device, Ticket ticket) {
  const Own *own = &own_work[device->number];
  if (!work_is_done(device, own->started))
    ticket.queues &= ~(UINT64_C(1) << own->queue % TICKET_BITS);
  return ticket;
}

void work_adopt(const lt_device *device, Ticket ticket) {
  if (!ticket.queues) return;
  Own *own = &own_work[device->number];
  own->started = work_is_done(device, own->started) ? ticket : ticket_join(own->started, ticket);
}

lt_status work_end_batch(Queue *queue, lt_status status, Ticket *ticket) {
  lt_device *device = queue->device;
  *ticket = queue_end(queue, status);
  if (!queue->is_low_priority) work_adopt(device, *ticket);
  queue_give_back(queue);
  fork_allow();
  run_deferred(device);
  return status != LT_OK ? status : device_check_health(device);
}

static lt_status wait_on_device(lt_device *device, int64_t deadline, bool *is_done) {
  Work *work = &device->work;
  for (int32_t i = 0; i < work->queue_count; i++) {
    if (work->oldest[i] == QUEUE_IDLE) continue;
    Queue *queue = work->queues[i];
    Ticket started = own_work[device->number].started;
    Ticket ticket = {queue_bit(queue), queue->exposed_reads.number};
    if (started.queues & ticket.queues) ticket.number = ticket_join(ticket, started).number;
    queue_poll(queue);
    if (work_wait_until(device, ticket, deadline) != LT_OK) return error_status();
    *is_done &= work_is_done(device, ticket);
  }
  return LT_OK;
}

lt_status work_wait_for_own(int64_t deadline, bool *is_done) {
  bool all_done = true;
  lt_status status = LT_OK;
  lt_device *device;
  /* A loss is reported by the call that meets it, and then only to those who use that device. */
  for (size_t i = 0; (device = device_at(i)) && status == LT_OK; i++)
    if (device->health == DEVICE_WELL) status = wait_on_device(device, deadline, &all_done);
  buffer_run_deleters();
  if (is_done) *is_done = all_done;
  return status;
}

void work_finish(lt_device *device) {
  for (int32_t i = 0; i < device->work.queue_count; i++)
    queue_finish(device->work.queues[i]);
}
