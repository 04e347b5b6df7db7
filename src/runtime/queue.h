/* One stream of a device's work: commands in order, in batches that the host can wait for.
 *
 * Level Zero lets commands overlap, so a barrier goes between each two. A batch is one run or one
 * copy, and ends by signalling an event of host scope. The events are a ring, so a batch cannot
 * begin until the one QUEUE_DEPTH before it is done.
 *
 * One thread at a time has taken the queue, and appends to it. The CPU runs kernels inside those
 * calls, so that is a flag which others pass over, and no lock. Any thread may poll and wait. */
#pragma once

#include "runtime/device.h"
#include "runtime/ticket.h"
#include "support/error.h"
#include "support/lock.h"

#include <level_zero/ze_api.h>

/* How many batches the host may run ahead of a queue. */
enum { QUEUE_DEPTH = 64 };

#define QUEUE_IDLE INT64_MAX

typedef struct Queue {
  lt_device *device;
  int32_t index;
  bool is_low_priority;    /* see work_take_spare_queue */
  _Atomic int64_t *oldest; /* the ticket number of its first unfinished batch, or QUEUE_IDLE */
  ze_command_list_handle_t list;
  ze_event_pool_handle_t event_pool;
  ze_event_handle_t events[QUEUE_DEPTH + 2]; /* by batch, and for queue_finish and queue_hold */
  uint64_t (*timestamps)[2]; /* the device writes when a timed batch begins and ends */

  /* These belong to the thread that has taken it. */
  atomic_bool is_taken;
  const void *_Atomic starter; /* stands for the thread that began the latest batch */
  bool needs_barrier, is_held;
  int64_t begun; /* one more than `signalled` during a batch, and after one that failed to end */
  bool is_timed[QUEUE_DEPTH];

  /* These count batches, and change under the lock. */
  Lock lock;
  _Atomic int64_t signalled, completed;
  int64_t numbered, numbers[QUEUE_DEPTH]; /* the latest that has a ticket, and their numbers */
  lt_status unreported; /* a failure of earlier work that was seen in passing, for the next wait */
  char unreported_message[ERROR_MESSAGE_CAPACITY];

  SharedTicket exposed_reads; /* its batches that read memory to which the host may write */
} Queue;

/* Both keep the struct itself, whose lock must last. After a failure to open, still close. */
lt_status queue_open(Queue *queue);
void queue_close(Queue *queue);

static inline uint64_t queue_bit(const Queue *queue) {
  return UINT64_C(1) << queue->index % TICKET_BITS;
}

static inline bool queue_try_take(Queue *queue) {
  return !atomic_load_explicit(&queue->is_taken, memory_order_relaxed) &&
         !atomic_exchange(&queue->is_taken, true);
}

static inline void queue_give_back(Queue *queue) {
  atomic_store_explicit(&queue->is_taken, false, memory_order_release);
}

/* The thread that has taken the queue calls the next five. */

/* A timed batch is a sample of ExecuteTime. After a failure, still end it. */
lt_status queue_begin(Queue *queue, bool is_timed);

/* Keeps the batch from starting until it ends, so that a CPU runs it on a thread of its own. */
void queue_hold(Queue *queue);

/* Call it before appending each command to the list. */
lt_status queue_order(Queue *queue);

/* Waits for every command so far. */
lt_status queue_finish(Queue *queue);

/* Returns the batch's ticket. `status` says whether all of its commands were appended. */
Ticket queue_end(Queue *queue, lt_status status);

/* Takes note of the batches that have finished. It keeps the thread's error. */
void queue_poll(Queue *queue);

/* Waits, for `nanoseconds` at most, for its batches with ticket numbers up to `number`. */
lt_status queue_wait(Queue *queue, int64_t number, int64_t nanoseconds);
