/* Locks that fork() never leaves held. */
#include "support/lock.h"

#include "support/cancellation.h"

static Lock listing = {.is_listed = true}; /* the head of the list, and its guard */
static Lock gate = {.is_listed = true};    /* guards what follows */
static int postponements;
static void (*before_hook)(void), (*child_hook)(void);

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

void lock_wait(Lock *lock) {
  DEFER_CANCELLATION();
  pthread_cond_wait(&lock->changed, &lock->mutex);
}

void lock_wake_all(Lock *lock) {
  pthread_cond_broadcast(&lock->changed);
}

void fork_postpone(void) {
  if (postponing.depth++ == 0) postponing.cancellation_state = cancellation_defer();
  lock_acquire(&gate);
  postponements++;
  lock_release(&gate);
}

void fork_allow(void) {
  lock_acquire(&gate);
  if (--postponements == 0) lock_wake_all(&gate);
  lock_release(&gate);
  if (--postponing.depth == 0) cancellation_restore(&postponing.cancellation_state);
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
  while (postponements)
    lock_wait(&gate);
  acquire_all();
  if (before_hook) before_hook();
}

static void after_fork(void) {
  if (--handler_depth) return;
  release_until(NULL, NULL);
  lock_release(&gate);
}

static void after_fork_in_child(void) {
  if (handler_depth == 1) {
    /* The threads that were waiting do not exist here. */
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
