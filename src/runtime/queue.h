/* A device's one stream of work: commands in order, in batches that the host can wait for.
 *
 * Level Zero lets commands overlap, so a barrier goes between each two. A batch is one run or one
 * copy, and ends by signalling an event of host scope.
 *
 * A ticket is a batch's sequence number, used like the value of a timeline semaphore. Batches end
 * in order, so a ticket that is done means that all lower ones are, and 0 is always done. A buffer
 * or a kernel keeps the ticket of its last use. The host waits for that before it touches the
 * memory, and defers freeing until then. Later work on this queue needs no wait. The events are a
 * ring, so a batch cannot begin until the one QUEUE_DEPTH before it is done. */
#pragma once

#include "runtime/device.h"
#include "support/error.h"
#include "support/lock.h"

#include <level_zero/ze_api.h>

/* Something to free once the device is done with it. */
typedef struct Deferred {
  void (*run)(struct Deferred *deferred);
  int64_t ticket;
  struct Deferred *next;
} Deferred;

/* How many batches the host may run ahead of the device. */
enum { QUEUE_DEPTH = 64 };

typedef struct Queue {
  Lock lock; /* also guards the arguments of the device's kernels */
  ze_command_list_handle_t list;
  ze_event_pool_handle_t event_pool;
  ze_event_handle_t events[QUEUE_DEPTH + 1]; /* by ticket, and one for queue_finish_locked */
  uint64_t (*timestamps)[2]; /* the device writes when a timed batch begins and ends */
  bool is_timed[QUEUE_DEPTH];
  bool needs_barrier;
  /* `begun` is one more than `signalled` during a batch, and after one that failed to end. */
  _Atomic int64_t begun, completed;
  int64_t signalled;
  Deferred *deferred;
  lt_status unreported; /* a failure of earlier work that was seen in passing, for the next wait */
  char unreported_message[ERROR_MESSAGE_CAPACITY];
} Queue;

/* After a failure to open, still close. */
lt_status queue_open(lt_device *device);
void queue_close(lt_device *device);

/* Takes the queue's lock and begins a batch, whose ticket is then queue_latest. A timed batch is a
 * sample of ExecuteTime. After a failure the lock is not held. */
lt_status queue_begin(lt_device *device, bool is_timed);

/* Call it before appending each command to the list. */
lt_status queue_order(lt_device *device);

/* Ends the batch and drops the lock. Returns `status`, or else fails only for a lost device. */
lt_status queue_end(lt_device *device, lt_status status);

int64_t queue_latest(const lt_device *device);
bool queue_is_done(const lt_device *device, int64_t ticket);

/* Until the batch and all before it are done, or `deadline` (by clock_now). Hold no lock. */
lt_status queue_wait_until(lt_device *device, int64_t ticket, int64_t deadline);

static inline lt_status queue_wait(lt_device *device, int64_t ticket) {
  return queue_wait_until(device, ticket, INT64_MAX);
}

/* Waits for every command so far, for a caller that holds the queue's lock. */
lt_status queue_finish_locked(lt_device *device);

/* Runs `deferred`, with no lock held, when its ticket is done: perhaps at once. */
void queue_defer(lt_device *device, Deferred *deferred);
