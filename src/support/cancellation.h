/* Keeps pthread_cancel from ending a thread half-way through the library's work.
 *
 * Whatever can reach a cancellation point defers it: waits, files, drivers and the host's
 * callbacks. The calls that may take long act on it instead, before they have changed anything. */
#pragma once

#include <pthread.h>

/* Returns the state to restore. */
static inline int cancellation_defer(void) {
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  return state;
}

static inline void cancellation_restore(const int *state) {
  pthread_setcancelstate(*state, &(int){0});
}

/* Until the end of the block. */
#define DEFER_CANCELLATION()                                                                       \
  __attribute__((cleanup(cancellation_restore), unused)) const int cancellation_state =            \
      cancellation_defer()
