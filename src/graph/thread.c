/* What the library keeps for each thread that records. */
#include "graph/thread.h"

#include "graph/capture.h"
#include "graph/scope.h"
#include "graph/verdict.h"
#include "support/error.h"

_Thread_local Thread *thread_current;

static pthread_key_t exit_key;
static bool has_exit_key;

static Lock threads_lock;
static Link threads = {&threads, &threads};

static void free_spares(Spares *spares) {
  while (spares->first)
    memory_free(spares_take(spares, 0));
}

void thread_free_workbench(Thread *thread) {
  struct Workbench *workbench = thread->workbench;
  thread->workbench = NULL;
  thread->observer = NULL;
  thread->watched = NULL;
  if (workbench) thread->free_workbench(workbench);
}

static void destroy_thread(void *argument) {
  Thread *thread = argument;
  lock_acquire(&threads_lock);
  list_remove(&thread->in_process);
  lock_release(&threads_lock);
  capture_free(capture_stop(thread));
  tape_free(thread->tape);
  while (thread->scope)
    scope_end(thread);
  verdict_release(thread->verdict);
  verdict_release(thread->faulty);
  latch_acquire(thread->latch);
  while (!list_is_empty(&thread->pending))
    list_remove(thread->pending.next);
  latch_release(thread->latch);
  thread_current = NULL;
  free_spares(&thread->spare_nodes);
  free_spares(&thread->spare_tensors);
  text_free(&thread->labels.text);
  thread_free_workbench(thread);
  memory_free(thread);
}

__attribute__((constructor)) static void create_exit_key(void) {
  has_exit_key = pthread_key_create(&exit_key, destroy_thread) == 0;
}

Thread *thread_create(void) {
  Thread *thread = memory_allocate_zeroed(1, sizeof *thread);
  if (!thread) return NULL;
  if (!has_exit_key || pthread_setspecific(exit_key, thread) != 0) {
    memory_free(thread);
    error_set(LT_ERROR_MEMORY, "out of thread-local storage");
    return NULL;
  }
  list_init(&thread->temporaries.tensors);
  list_init(&thread->pending);
  thread->latch = latch_choose();
  growth_init(&thread->growth);
  lock_acquire(&threads_lock);
  list_append(&threads, &thread->in_process);
  lock_release(&threads_lock);
  return thread_current = thread;
}

void thread_for_each(void (*visit)(Thread *thread, void *context), void *context) {
  lock_acquire(&threads_lock);
  for (Link *link = threads.next; link != &threads; link = link->next)
    visit(CONTAINER_OF(link, Thread, in_process), context);
  lock_release(&threads_lock);
}
