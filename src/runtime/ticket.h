/* A ticket names work in flight on one device, as the value of a timeline semaphore does.
 *
 * A batch of commands that has not finished when its caller has appended it is given the device's
 * next number. A ticket is a set of queues and a number, and is done when none of those queues has
 * an unfinished batch up to that number. So two tickets join into one that covers both, and perhaps
 * a little more. Work that finishes at once, as most does on a CPU, has the empty ticket. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { TICKET_BITS = 64 };

typedef struct Ticket {
  uint64_t queues; /* queue i has bit i % TICKET_BITS */
  int64_t number;
} Ticket;

static inline Ticket ticket_join(Ticket a, Ticket b) {
  return (Ticket){a.queues | b.queues, a.number > b.number ? a.number : b.number};
}

/* One that many threads may add to. A reader sees all the additions that happened before. */
typedef struct SharedTicket {
  _Atomic uint64_t queues;
  _Atomic int64_t number;
} SharedTicket;

static inline Ticket ticket_load(const SharedTicket *shared) {
  return (Ticket){atomic_load_explicit(&shared->queues, memory_order_relaxed),
                  atomic_load_explicit(&shared->number, memory_order_relaxed)};
}

/* For a sole owner. */
static inline void ticket_store(SharedTicket *shared, Ticket ticket) {
  atomic_store_explicit(&shared->queues, ticket.queues, memory_order_relaxed);
  atomic_store_explicit(&shared->number, ticket.number, memory_order_relaxed);
}

static inline void ticket_add(SharedTicket *shared, Ticket ticket) {
  Ticket seen = ticket_load(shared);
  if (ticket.queues & ~seen.queues) shared->queues |= ticket.queues;
  while (seen.number < ticket.number &&
         !atomic_compare_exchange_weak(&shared->number, &seen.number, ticket.number)) {
  }
}
