/* Locks that fork() never leaves held. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Zero-initialise one, and never free it: fork() visits every lock that was ever taken. Locks need
 * no rank, as fork() takes them in whatever order it can. */
typedef struct Lock {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  atomic_bool is_listed;
  struct Lock *next;
} Lock;

void lock_list(Lock *lock);

static inline void lock_acquire(Lock *lock) {
  if (!atomic_load_explicit(&lock->is_listed, memory_order_acquire)) lock_list(lock);
  pthread_mutex_lock(&lock->mutex);
}

static inline void lock_release(Lock *lock) {
  pthread_mutex_unlock(&lock->mutex);
}

/* The lock's condition variable. Hold the lock for both. */
void lock_wait(Lock *lock);
void lock_wake_all(Lock *lock);

/* Makes fork() wait while this thread does long work with no lock, or work in a library with locks
 * of its own. A cancellation of this thread waits too. They nest. Hold no lock when calling the
 * first. */
void fork_postpone(void);
void fork_allow(void);

/* Calls `before` ahead of each fork, and `in_child` after it, both with every lock held. Our locks
 * are then taken before those of the libraries that are loaded by now. It keeps one pair. */
void fork_set_hooks(void (*before)(void), void (*in_child)(void));
