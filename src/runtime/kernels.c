/* The kernel cache in memory, and the threads that build what it lacks. */
#include "metrics/metric.h"
#include "runtime/headroom.h"
#include "runtime/kernel_build.h"
#include "runtime/kernel_store.h"
#include "support/cancellation.h"
#include "support/cgroup.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/memory.h"
#include "support/processors.h"
#include "support/settings.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_BUILDERS = 16,             /* each holds tens of megabytes of LLVM state */
  BUILDER_STACK_BYTES = 32 << 20 /* LLVM recurses, and the caller's stack may be tiny */
};

/* Each module takes a few of the 65,530 mappings that Linux allows a process. */
static MemoryCache cache = {.max_entries = 4096, .max_bytes = 256 << 20};

typedef struct Job {
  KernelBuild build;
  Executable *executable;
} Job;

/* The distinct kernels that one plan lacks. */
typedef struct Jobs {
  Job *items;
  int32_t count;
  _Atomic int32_t next;
  _Atomic lt_status status; /* of the first failure */
  char message[ERROR_MESSAGE_CAPACITY];
} Jobs;

static Hash structure_of(const Launch *launch) {
  size_t bytes;
  const void *key = kernel_key(launch->kernel, &bytes);
  return hash_bytes(key, bytes);
}

static Hash cache_key(const lt_device *device, Hash structure) {
  return hash_join(structure, (Hash){(uintptr_t)device});
}

static CacheEntry *build_entry(void *build) {
  return (CacheEntry *)kernel_build(build);
}

static void *work(void *context) {
  Jobs *jobs = context;
  for (int32_t i; jobs->status == LT_OK && (i = jobs->next++) < jobs->count;) {
    Job *job = &jobs->items[i];
    Hash key = cache_key(job->build.device, job->build.structure);
    job->executable = (Executable *)memory_cache_get(&cache, key, build_entry, &job->build);
    lt_status none = LT_OK;
    if (!job->executable && atomic_compare_exchange_strong(&jobs->status, &none, error_status()))
      snprintf(jobs->message, sizeof jobs->message, "%s", error_message());
  }
  return NULL;
}

/* Constants must fold the same whatever the host has done to its rounding mode. */
static void *run_builder(void *jobs) {
  fesetenv(FE_DFL_ENV);
  return work(jobs);
}

/* Lets builders use the caller's processors, and returns how many of them to start. */
static int64_t place_builders(const Jobs *jobs, pthread_attr_t *attributes) {
  cpu_set_t cpus;
  int64_t processors = MAX_BUILDERS, threads = settings_number(SETTING_NUM_THREADS);
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    processors_undo_openmp_binding(&cpus);
    pthread_attr_setaffinity_np(attributes, sizeof cpus, &cpus);
    processors = CPU_COUNT(&cpus);
  }
  if (jobs->count == 1) return 1;
  if (!threads) threads = min_i64(processors, cgroup_quota());
  return min_i64(min_i64(threads, MAX_BUILDERS), jobs->count);
}

static void run_jobs(Jobs *jobs) {
  pthread_t threads[MAX_BUILDERS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, BUILDER_STACK_BYTES);
  sigset_t all, hosts;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &hosts); /* the host's signals go to the host's threads */
  int64_t started = 0,
          wanted = headroom_threads(place_builders(jobs, &attributes), BUILDER_STACK_BYTES);
  while (started < wanted && pthread_create(&threads[started], &attributes, run_builder, jobs) == 0)
    started++;
  pthread_sigmask(SIG_SETMASK, &hosts, NULL);
  pthread_attr_destroy(&attributes);
  if (!started) work(jobs);
  while (started)
    pthread_join(threads[--started], NULL);
}

static int by_structure(const void *a, const void *b) {
  return memcmp(&((const Job *)a)->build.structure, &((const Job *)b)->build.structure,
                sizeof(Hash));
}

static void list_jobs(Jobs *jobs, KernelBuild common, const Plan *plan, Executable **executables) {
  size_t missing = 0;
  for (int32_t i = 0; i < plan->launch_count; i++) {
    if (executables[i]) continue;
    common.launch = &plan->launches[i];
    common.structure = structure_of(common.launch);
    jobs->items[missing++] = (Job){common};
  }
  qsort(jobs->items, missing, sizeof *jobs->items, by_structure);
  for (size_t i = 0; i < missing; i++)
    if (!i || by_structure(&jobs->items[i], &jobs->items[jobs->count - 1]))
      jobs->items[jobs->count++] = jobs->items[i];
}

static void hand_out(const Jobs *jobs, const Plan *plan, Executable **executables) {
  for (int32_t i = 0; i < plan->launch_count; i++) {
    if (executables[i]) continue;
    Job wanted = {{.structure = structure_of(&plan->launches[i])}};
    const Job *job = bsearch(&wanted, jobs->items, (size_t)jobs->count, sizeof *job, by_structure);
    executables[i] = job->executable;
    cache_entry_retain(&job->executable->entry);
  }
}

static lt_status build_missing(lt_device *device, const Plan *plan, int32_t missing,
                               Executable **executables, int32_t *compiled) {
  DEFER_CANCELLATION();
  int64_t start = clock_now();
  Jobs jobs = {memory_allocate_zeroed((size_t)missing, sizeof *jobs.items)};
  if (!jobs.items) return error_status();
  DiskStore store;
  KernelBuild common = {device, .store = kernel_store_open(&store) ? &store : NULL};
  list_jobs(&jobs, common, plan, executables);
  fork_postpone();
  run_jobs(&jobs);
  fork_allow();
  disk_store_close(&store);
  if (jobs.status == LT_OK) hand_out(&jobs, plan, executables);
  for (Job *job = jobs.items; job < jobs.items + jobs.count; job++) {
    *compiled += job->build.outcome == BUILD_COMPILED;
    kernel_build_log(&job->build, job->executable ? job->executable->name : "a kernel");
    kernels_release(&job->executable, 1);
  }
  if (*compiled) metric_record(METRIC_COMPILE_TIME, clock_now() - start);
  memory_free(jobs.items);
  return jobs.status == LT_OK ? LT_OK : error_set(jobs.status, "%s", jobs.message);
}

lt_status kernels_acquire(lt_device *device, const Plan *plan, Executable **executables,
                          int32_t *compiled) {
  *compiled = 0;
  if (device_check_health(device) != LT_OK) return error_status();
  int32_t missing = 0;
  for (int32_t i = 0; i < plan->launch_count; i++) {
    Hash key = cache_key(device, structure_of(&plan->launches[i]));
    executables[i] = (Executable *)memory_cache_find(&cache, key);
    missing += !executables[i];
  }
  lt_status status = missing ? build_missing(device, plan, missing, executables, compiled) : LT_OK;
  if (status != LT_OK) kernels_release(executables, plan->launch_count);
  return status;
}

void kernels_release(Executable *const *executables, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    cache_entry_release((CacheEntry *)executables[i]);
}

void kernels_clear(void) {
  memory_cache_clear(&cache);
}
