/* Locks across fork(). */
#include "support/lock.h"

#include "tests/scratch.h"

static Lock outer, inner;
static int64_t first_half, second_half;
static atomic_bool stop;

static void *keep_locking(void *unused) {
  while (!stop) {
    lock_acquire(&outer);
    first_half++;
    lock_acquire(&inner);
    second_half++;
    lock_release(&inner);
    lock_release(&outer);
  }
  return unused;
}

FORKING_TEST_EACH(a_child_finds_every_lock_free_and_what_it_guards_whole, 2) {
  Lock *first_listed = _i ? &inner : &outer;
  lock_acquire(first_listed);
  lock_release(first_listed);
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    pthread_create(&threads[i], NULL, keep_locking, NULL);
  for (int forks = 0; forks < 50; forks++) {
    pid_t child = fork();
    if (!child) {
      lock_acquire(&outer);
      lock_acquire(&inner);
      _exit(first_half != second_half);
    }
    ck_assert_int_eq(exit_code_of(child), 0);
  }
  stop = true;
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
}
