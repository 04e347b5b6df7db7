/* Threads for one call. */
#include "support/parallel.h"

#include "support/cancellation.h"
#include "support/cgroup.h"
#include "support/integers.h"
#include "support/lock.h"
#include "support/processors.h"
#include "support/settings.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

typedef struct Part {
  void (*run)(void *context, int part);
  void *context;
  int number;
  bool has_thread;
  pthread_t thread;
} Part;

static int64_t processor_count;

static void count_processors(void) {
  cpu_set_t mask;
  processor_count = processors_of_process(&mask) ? min_i64(CPU_COUNT(&mask), cgroup_quota()) : 1;
}

/* Counted once, since reading the quota takes longer than starting a thread. */
static int64_t available_processors(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  fork_postpone();
  pthread_once(&once, count_processors);
  fork_allow();
  return processor_count;
}

int parallel_width(void) {
  int64_t width = settings_number(SETTING_NUM_THREADS);
  return (int)min_i64(width ? width : available_processors(), PARALLEL_MOST_PARTS);
}

static void *run_part(void *argument) {
  const Part *part = argument;
  part->run(part->context, part->number);
  return NULL;
}

void parallel_run(int count, void (*run)(void *context, int part), void *context) {
  DEFER_CANCELLATION();
  Part parts[PARALLEL_MOST_PARTS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (count > 1) processors_share_callers(&attributes);
  sigset_t all, hosts;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &hosts); /* the host's signals go to the host's threads */
  for (int i = 0; i < count; i++) {
    parts[i] = (Part){run, context, i};
    parts[i].has_thread =
        i > 0 && pthread_create(&parts[i].thread, &attributes, run_part, &parts[i]) == 0;
  }
  pthread_sigmask(SIG_SETMASK, &hosts, NULL);
  pthread_attr_destroy(&attributes);
  for (int i = 0; i < count; i++) {
    if (parts[i].has_thread)
      pthread_join(parts[i].thread, NULL);
    else
      run(context, i);
  }
}

/* Each huge page of the destination goes to one thread, or else two would clear it. */
enum { HUGE_PAGE_BYTES = 2 << 20 };

typedef struct Copy {
  char *to;
  const char *from;
  int64_t bytes;
  _Atomic int64_t next; /* where a page begins, which may be before `to` */
} Copy;

static void copy_pages(void *context, int part) {
  (void)part;
  Copy *copy = context;
  for (int64_t page; (page = atomic_fetch_add(&copy->next, HUGE_PAGE_BYTES)) < copy->bytes;) {
    int64_t begin = max_i64(page, 0), end = min_i64(page + HUGE_PAGE_BYTES, copy->bytes);
    memcpy(copy->to + begin, copy->from + begin, (size_t)(end - begin));
  }
}

void parallel_copy(void *to, const void *from, size_t bytes) {
  uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
  int64_t pages = (int64_t)bytes / HUGE_PAGE_BYTES;
  int parts = pages < 2 ? 1 : (int)min_i64(pages, parallel_width());
  if (parts > 1 && distance >= bytes && -distance >= bytes)
    parallel_run(parts, copy_pages,
                 &(Copy){to, from, (int64_t)bytes, -(int64_t)((uintptr_t)to % HUGE_PAGE_BYTES)});
  else if (bytes)
    memmove(to, from, bytes);
}
