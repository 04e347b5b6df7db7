/* A device's work in flight: which queue a batch goes on, and waiting for tickets.
 *
 * A thread stays on the queue of its last batch while it can. It never goes behind the work of
 * another, unless every queue has some, so a device has as many queues as it has had threads at
 * work at once. Queues do not wait for each other: the host waits, before it appends a batch, for
 * whatever that needs from other queues. Memory and kernels keep the tickets of their last uses,
 * and are freed only when those are done. */
#pragma once

#include "runtime/queue.h"

enum { WORK_MAX_QUEUES = 256 };

#define WORK_FOREVER INT64_MAX

/* Something to free once the device is done with it. */
typedef struct Deferred {
  void (*run)(struct Deferred *deferred);
  Ticket ticket;
  struct Deferred *next;
} Deferred;

typedef struct Work {
  Queue *queues[WORK_MAX_QUEUES];
  _Atomic int32_t queue_count; /* of the open ones */
  _Atomic int64_t oldest[WORK_MAX_QUEUES];
  _Atomic int64_t last_number;
  Lock lock; /* guards the opening of queues, and the list */
  Deferred *_Atomic deferred;
  Queue *_Atomic spare;         /* NULL, or the one of them that has low priority */
  _Atomic int64_t carried_time; /* that it has taken since the last sample of ExecuteTime */
  _Atomic int64_t returns, followed_returns; /* see work_note_return */
} Work;

/* Opens the first queue, unless it is open. Taking one does so too. */
lt_status work_open(lt_device *device);
void work_close(lt_device *device);

/* Call it before releasing memory that another library has borrowed. On a GPU the borrower may
 * still have work queued on it, so the next batch, or the next to free a block, first waits for all
 * of the device's work, by work_follow_borrowers. */
void work_note_return(lt_device *device);
lt_status work_follow_borrowers(lt_device *device);

/* Takes a queue for this thread, with fork() postponed. NULL on failure. Hold no lock. */
Queue *work_take_queue(lt_device *device);

/* The same for the spare queue, which a CPU serves with threads that would be idle. No thread waits
 * for its batches as its own. NULL, perhaps with no error, if another has it. */
Queue *work_take_spare_queue(lt_device *device);

/* Waits for the part of a ticket that the order of this queue does not cover. */
lt_status work_follow(Queue *queue, Ticket ticket);

/* Whether work_follow would have nothing to wait for. */
bool work_is_followed(const Queue *queue, Ticket ticket);

/* Ends any batch that was begun, and gives the queue back. Returns `status`, or else fails only for
 * a lost device. */
lt_status work_end_batch(Queue *queue, lt_status status, Ticket *ticket);

bool work_is_done(const lt_device *device, Ticket ticket);

/* What this thread's next batch would have to wait for, of that ticket. */
Ticket work_of_others(const lt_device *device, Ticket ticket);

/* All that is in flight now. */
Ticket work_latest(const lt_device *device);

/* Until the ticket is done, or `deadline` (by clock_now). Hold no lock. */
lt_status work_wait_until(lt_device *device, Ticket ticket, int64_t deadline);

static inline lt_status work_wait(lt_device *device, Ticket ticket) {
  return ticket.queues ? work_wait_until(device, ticket, WORK_FOREVER)
                       : device_check_health(device);
}

/* Makes work that another thread may have started count as this thread's too. */
void work_adopt(const lt_device *device, Ticket ticket);

/* Waits on every device for this thread's work, and for any that reads memory to which the host may
 * write. `is_done`, if not NULL, says whether it finished by the deadline. Hold no lock. */
lt_status work_wait_for_own(int64_t deadline, bool *is_done);

/* Runs `deferred`, with no lock held, when its ticket is done: perhaps at once. */
void work_defer(lt_device *device, Deferred *deferred);

/* Waits for every queue, for fork(), which holds every lock. */
void work_finish(lt_device *device);
