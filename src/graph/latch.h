/* The locks of the lists of pending storages. Recording and freeing an op each take one, so they
 * spin: that is one locked instruction where a mutex has two. Wait for nothing while holding one.
 */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct Latch {
  _Alignas(64) atomic_bool is_held; /* on a cache line of its own */
} Latch;

/* One of a few that live for good, as a storage may need its latch after its thread has gone.
 * fork() never leaves them held. */
Latch *latch_choose(void);

static inline void latch_acquire(Latch *latch) {
  while (atomic_exchange_explicit(&latch->is_held, true, memory_order_acquire))
    sched_yield();
}

static inline void latch_release(Latch *latch) {
  atomic_store_explicit(&latch->is_held, false, memory_order_release);
}
