/* Starts the builders, and shares the jobs among them. */
#include "runtime/builders.h"

#include "metrics/metric.h"
#include "runtime/headroom.h"
#include "runtime/kernel_store.h"
#include "support/cgroup.h"
#include "support/clock.h"
#include "support/integers.h"
#include "support/memory.h"
#include "support/processors.h"
#include "support/settings.h"

#include <fenv.h>
#include <signal.h>
#include <unistd.h>

/* LLVM recurses, and the caller's stack may be tiny. */
enum { BUILDER_STACK_BYTES = 32 << 20 };

Builders *builders_create(size_t capacity) {
  Builders *builders = memory_allocate_zeroed(1, sizeof *builders + capacity * sizeof(BuildJob));
  if (builders) builders->store = (DiskStore){.folder = -1, .roots_folder = -1};
  return builders;
}

const DiskStore *builders_open_store(Builders *builders) {
  return kernel_store_open(&builders->store) ? &builders->store : NULL;
}

static void work(Builders *builders) {
  for (int32_t i; builders->status == LT_OK && (i = builders->next++) < builders->count;) {
    BuildJob *job = &builders->jobs[i];
    job->executable = builders->get(&job->build);
    lt_status none = LT_OK;
    if (!job->executable &&
        atomic_compare_exchange_strong(&builders->status, &none, error_status()))
      snprintf(builders->message, sizeof builders->message, "%s", error_message());
  }
}

static void stop_work(Builders *builders) {
  if (--builders->at_work) return;
  disk_store_close(&builders->store);
  builders->nanoseconds = clock_now() - builders->nanoseconds;
  if (builders->on_end) builders->on_end(builders->context);
  fork_allow_for_helpers();
}

/* Constants must fold the same whatever the host has done to its rounding mode. */
static void *run_builder(void *builders) {
  fesetenv(FE_DFL_ENV);
  fork_join_helpers();
  work(builders);
  stop_work(builders);
  return NULL;
}

/* Lets builders use the caller's processors, and returns how many of them to start. */
static int64_t place_builders(const Builders *builders, pthread_attr_t *attributes) {
  int64_t processors = processors_share_callers(attributes);
  int64_t threads = settings_number(SETTING_NUM_THREADS);
  if (builders->count == 1) return 1;
  if (!threads) threads = min_i64(processors ? processors : BUILDERS_MOST, cgroup_quota());
  return min_i64(min_i64(threads, BUILDERS_MOST), builders->count);
}

static bool start_thread(Builders *builders, const pthread_attr_t *attributes) {
  builders->at_work++;
  bool has_started = pthread_create(&builders->threads[builders->thread_count], attributes,
                                    run_builder, builders) == 0;
  builders->thread_count += has_started;
  builders->at_work -= !has_started;
  return has_started;
}

void builders_start(Builders *builders) {
  fork_postpone_for_helpers();
  builders->nanoseconds = clock_now();
  builders->process = getpid();
  builders->at_work = 1; /* the caller, until all have started */
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, BUILDER_STACK_BYTES);
  if (builders->are_detached) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sigset_t all, hosts;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &hosts); /* the host's signals go to the host's threads */
  int64_t wanted = headroom_threads(place_builders(builders, &attributes), BUILDER_STACK_BYTES);
  while (builders->thread_count < wanted && start_thread(builders, &attributes)) {
  }
  pthread_sigmask(SIG_SETMASK, &hosts, NULL);
  pthread_attr_destroy(&attributes);
  if (!builders->thread_count) work(builders);
  stop_work(builders);
}

/* The child of a fork never had them. */
void builders_join(Builders *builders) {
  if (builders->are_detached) return;
  while (builders->thread_count && builders->process == getpid())
    pthread_join(builders->threads[--builders->thread_count], NULL);
}

lt_status builders_report(const Builders *builders, int32_t *compiled) {
  for (const BuildJob *job = builders->jobs; job < builders->jobs + builders->count; job++) {
    *compiled += job->build.outcome == BUILD_COMPILED;
    kernel_build_log(&job->build, job->executable ? job->executable->name : "a kernel");
  }
  if (*compiled) metric_record(METRIC_COMPILE_TIME, builders->nanoseconds);
  return builders->status == LT_OK ? LT_OK : error_set(builders->status, "%s", builders->message);
}

void builders_free(Builders *builders) {
  builders_join(builders);
  for (int32_t i = 0; i < builders->count; i++)
    cache_entry_release((CacheEntry *)builders->jobs[i].executable);
  memory_free(builders);
}
