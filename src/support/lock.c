/* Locks that fork() never leaves held. */
#include "support/lock.h"

#include "support/cancellation.h"
#include "support/shard.h"

#include <time.h>

/* Locks are held for well under the microseconds that a sleep and a wake-up would cost. */
enum { SPINS_BEFORE_SLEEP = 64 };

static Lock listing = {.is_listed = true}; /* the head of the list, and its guard */
static Lock gate = {.is_listed = true};    /* guards the hooks */
static void (*before_hook)(void), (*child_hook)(void);

/* A thread counts itself in and then looks for a fork; a fork counts itself in and then looks for
 * threads. So one sees the other, and runs share no cache line that they write. */
static struct { _Alignas(SHARD_BYTES) atomic_int count; } postponements[SHARD_COUNT];
static atomic_int forks_begun;

/* The handlers can be registered twice; only the outer pair acts. */
static _Thread_local int handler_depth;

static _Thread_local struct { int depth, cancellation_state; } postponing;

void lock_list(Lock *lock) {
  lock_acquire(&listing);
  if (!lock->is_listed) {
    lock->next = listing.next;
    listing.next = lock;
    lock->is_listed = true;
  }
  lock_release(&listing);
}

void lock_acquire_contended(Lock *lock) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
    __builtin_ia32_pause();
    if (pthread_mutex_trylock(&lock->mutex) == 0) return;
  }
  pthread_mutex_lock(&lock->mutex);
}

void lock_wait(Lock *lock) {
  DEFER_CANCELLATION();
  pthread_cond_wait(&lock->changed, &lock->mutex);
}

bool lock_wait_until(Lock *lock, int64_t deadline) {
  enum { SECOND = 1000000000 };
  DEFER_CANCELLATION();
  struct timespec time = {deadline / SECOND, deadline % SECOND};
  return pthread_cond_clockwait(&lock->changed, &lock->mutex, CLOCK_MONOTONIC, &time) == 0;
}

void lock_wake_all(Lock *lock) {
  pthread_cond_broadcast(&lock->changed);
}

static void count_out(int shard) {
  postponements[shard].count--;
  if (!forks_begun) return;
  lock_acquire(&gate);
  lock_wake_all(&gate);
  lock_release(&gate);
}

void fork_postpone(void) {
  if (postponing.depth++) return;
  postponing.cancellation_state = cancellation_defer();
  int shard = shard_of_thread();
  postponements[shard].count++;
  if (!forks_begun) return;
  count_out(shard);
  lock_acquire(&gate);
  while (forks_begun)
    lock_wait(&gate);
  postponements[shard].count++;
  lock_release(&gate);
}

void fork_allow(void) {
  if (--postponing.depth) return;
  count_out(shard_of_thread());
  cancellation_restore(&postponing.cancellation_state);
}

void fork_postpone_for_helpers(void) {
  lock_acquire(&gate);
  postponements[0].count++;
  lock_release(&gate);
}

void fork_join_helpers(void) {
  postponing.depth++;
}

void fork_allow_for_helpers(void) {
  count_out(0);
}

/* Hold the gate. */
static bool is_postponed(void) {
  for (int shard = 0; shard < SHARD_COUNT; shard++)
    if (postponements[shard].count) return true;
  return false;
}

/* Releases the locks before `end`, other than `kept`. The listing goes last. */
static void release_until(const Lock *end, const Lock *kept) {
  if (end == &listing) return;
  for (Lock *lock = listing.next; lock != end; lock = lock->next)
    if (lock != kept) lock_release(lock);
  if (kept != &listing) lock_release(&listing);
}

/* Only ever blocks while holding nothing, so it cannot deadlock with any order of locking. */
static void acquire_all(void) {
  for (Lock *first = &listing;;) {
    lock_acquire(first);
    Lock *busy = &listing;
    while (busy && (busy == first || pthread_mutex_trylock(&busy->mutex) == 0))
      busy = busy->next;
    if (!busy) return;
    release_until(busy, first);
    lock_release(first);
    first = busy;
  }
}

static void before_fork(void) {
  if (handler_depth++) return;
  lock_acquire(&gate);
  forks_begun++;
  while (is_postponed())
    lock_wait(&gate);
  acquire_all();
  if (before_hook) before_hook();
}

static void after_fork(void) {
  if (--handler_depth) return;
  release_until(NULL, NULL);
  forks_begun--;
  lock_wake_all(&gate);
  lock_release(&gate);
}

static void after_fork_in_child(void) {
  if (handler_depth == 1) {
    /* The threads that were waiting, or about to, do not exist here. */
    forks_begun = 1;
    for (int shard = 0; shard < SHARD_COUNT; shard++)
      postponements[shard].count = 0;
    gate.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (Lock *lock = &listing; lock; lock = lock->next)
      lock->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (child_hook) child_hook();
  }
  after_fork();
}

__attribute__((constructor)) static void register_handlers(void) {
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

void fork_set_hooks(void (*before)(void), void (*in_child)(void)) {
  lock_acquire(&gate);
  before_hook = before;
  child_hook = in_child;
  lock_release(&gate);
  register_handlers(); /* the latest to register runs first */
}
