/* The locks of the lists of pending storages. */
#include "graph/latch.h"

#include "support/integers.h"

#include <pthread.h>

static Latch latches[64];

Latch *latch_choose(void) {
  static atomic_uint chosen;
  return &latches[chosen++ % COUNT_OF(latches)];
}

static void acquire_all(void) {
  for (size_t i = 0; i < COUNT_OF(latches); i++)
    latch_acquire(&latches[i]);
}

static void release_all(void) {
  for (size_t i = 0; i < COUNT_OF(latches); i++)
    latch_release(&latches[i]);
}

/* Early, so that a fork takes these last, and nothing spins while it waits for other locks. */
__attribute__((constructor(101))) static void register_fork_handlers(void) {
  pthread_atfork(acquire_all, release_all, release_all);
}
