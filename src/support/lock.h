/* Locks that fork() never leaves held. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero-initialise one, and never free it: fork() visits every lock that was ever taken. Locks need
 * no rank, as fork() takes them in whatever order it can. */
typedef struct Lock {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  atomic_bool is_listed;
  struct Lock *next;
} Lock;

void lock_list(Lock *lock);
void lock_acquire_contended(Lock *lock);

static inline bool lock_try_acquire(Lock *lock) {
  if (!atomic_load_explicit(&lock->is_listed, memory_order_acquire)) lock_list(lock);
  return pthread_mutex_trylock(&lock->mutex) == 0;
}

static inline void lock_acquire(Lock *lock) {
  if (!lock_try_acquire(lock)) lock_acquire_contended(lock);
}

static inline void lock_release(Lock *lock) {
  pthread_mutex_unlock(&lock->mutex);
}

/* The lock's condition variable. Hold the lock for all three. */
void lock_wait(Lock *lock);
void lock_wake_all(Lock *lock);

/* False once `deadline` (by clock_now) has passed. */
bool lock_wait_until(Lock *lock, int64_t deadline);

/* Makes fork() wait while this thread does long work with no lock, or work in a library with locks
 * of its own. A cancellation of this thread waits too. They nest. The outermost waits for a fork
 * that has begun, so hold no lock when calling it. */
void fork_postpone(void);
void fork_allow(void);

/* The same for work that goes on in other threads. A thread that is postponing calls the first,
 * each of those threads the second, and any thread the third once they have all finished. */
void fork_postpone_for_helpers(void);
void fork_join_helpers(void);
void fork_allow_for_helpers(void);

/* Calls `before` ahead of each fork, and `in_child` after it, both with every lock held. Our locks
 * are then taken before those of the libraries that are loaded by now. It keeps one pair. */
void fork_set_hooks(void (*before)(void), void (*in_child)(void));
