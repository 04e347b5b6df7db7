/* The kernel cache in memory, and the sets of kernels that plans take from it. */
#include "runtime/builders.h"
#include "runtime/work.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

/* Each module takes a few of the 65,530 mappings that Linux allows a process. */
static MemoryCache cache = {.max_entries = 4096, .max_bytes = 256 << 20};

/* Guards `is_building` and `builders`, of every set. While the first is set, the rest of the set
 * belongs to the thread that set it. */
static Lock lock;

Hash kernels_structure(const Launch *launch) {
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

Executable *kernels_get(KernelBuild *build) {
  Hash key = cache_key(build->device, build->structure);
  return (Executable *)memory_cache_get(&cache, key, build_entry, build);
}

/* Long keys come first. They mostly take longest to compile, so no builder is left alone with one.
 */
static int by_structure(const void *a, const void *b) {
  const KernelBuild *x = &((const BuildJob *)a)->build, *y = &((const BuildJob *)b)->build;
  size_t x_bytes, y_bytes;
  kernel_key(x->launch->kernel, &x_bytes);
  kernel_key(y->launch->kernel, &y_bytes);
  if (x_bytes != y_bytes) return x_bytes > y_bytes ? -1 : 1;
  return memcmp(&x->structure, &y->structure, sizeof(Hash));
}

/* One for each distinct kernel that the set lacks. */
static void list_jobs(Builders *builders, KernelBuild common, const Plan *plan,
                      const KernelSet *set) {
  BuildJob *jobs = builders->jobs;
  size_t missing = 0;
  for (int32_t i = 0; i < plan->launch_count; i++) {
    if (set->executables[i]) continue;
    common.launch = &plan->launches[i];
    common.structure = kernels_structure(common.launch);
    jobs[missing++] = (BuildJob){common};
  }
  qsort(jobs, missing, sizeof *jobs, by_structure);
  for (size_t i = 0; i < missing; i++)
    if (!i || by_structure(&jobs[i], &jobs[builders->count - 1])) jobs[builders->count++] = jobs[i];
}

static void end_building(void *argument) {
  KernelSet *set = argument;
  lock_acquire(&lock);
  set->is_building = false;
  lock_wake_all(&lock);
  lock_release(&lock);
}

/* Returns how many launches still lack their kernel. */
static int32_t take_cached(KernelSet *set, const lt_device *device, const Plan *plan) {
  int32_t missing = 0;
  for (int32_t i = 0; i < plan->launch_count; i++) {
    if (set->executables[i]) continue;
    Hash key = cache_key(device, kernels_structure(&plan->launches[i]));
    set->executables[i] = (Executable *)memory_cache_find(&cache, key);
    missing += !set->executables[i];
  }
  return missing;
}

/* Sets the builders that the set needs, if it needs any. */
static lt_status prepare(KernelSet *set, lt_device *device, const Plan *plan) {
  if (!set->executables)
    set->executables = memory_allocate_zeroed((size_t)plan->launch_count, sizeof(Executable *));
  if (!set->executables) return LT_ERROR_MEMORY;
  size_t missing = (size_t)take_cached(set, device, plan);
  if (!missing) return LT_OK;
  Builders *builders = builders_create(missing);
  if (!builders) return LT_ERROR_MEMORY;
  builders->get = kernels_get;
  builders->on_end = end_building;
  builders->context = set;
  list_jobs(builders, (KernelBuild){device, .store = builders_open_store(builders)}, plan, set);
  set->builders = builders;
  return LT_OK;
}

static void hand_out(const Builders *builders, const Plan *plan, KernelSet *set) {
  for (int32_t i = 0; i < plan->launch_count; i++) {
    if (set->executables[i]) continue;
    const Launch *launch = &plan->launches[i];
    BuildJob wanted = {{.launch = launch, .structure = kernels_structure(launch)}};
    const BuildJob *job =
        bsearch(&wanted, builders->jobs, (size_t)builders->count, sizeof *job, by_structure);
    set->executables[i] = job->executable;
    cache_entry_retain(&job->executable->entry);
  }
}

/* The caller has set `is_building`. */
static lt_status start(KernelSet *set, lt_device *device, const Plan *plan, int64_t deadline,
                       KernelNews *news) {
  lt_status status = prepare(set, device, plan);
  if (set->builders) {
    set->builders->are_detached = deadline != WORK_FOREVER;
    builders_start(set->builders);
    return LT_OK;
  }
  set->is_ready = news->has_made_ready = status == LT_OK;
  end_building(set);
  return status;
}

/* Does the next thing that the set needs, unless another thread has. */
static lt_status advance(KernelSet *set, lt_device *device, const Plan *plan, int64_t deadline,
                         KernelNews *news) {
  Builders *finished = NULL;
  fork_postpone();
  lock_acquire(&lock);
  bool is_due = !set->is_building && !set->is_ready;
  if (is_due && set->builders) {
    finished = set->builders;
    set->builders = NULL;
    if (finished->status == LT_OK) hand_out(finished, plan, set);
    set->is_ready = news->has_made_ready = finished->status == LT_OK;
  } else if (is_due) {
    set->is_building = true;
  }
  lock_release(&lock);
  lt_status status = is_due && !finished ? start(set, device, plan, deadline, news) : LT_OK;
  fork_allow();
  if (!finished) return status;
  status = builders_report(finished, &news->compiled);
  builders_free(finished);
  return status;
}

static bool wait_for_builders(const KernelSet *set, int64_t deadline) {
  lock_acquire(&lock);
  while (set->is_building && lock_wait_until(&lock, deadline)) {
  }
  bool has_ended = !set->is_building;
  lock_release(&lock);
  return has_ended;
}

lt_status kernels_await(KernelSet *set, lt_device *device, const Plan *plan, int64_t deadline,
                        KernelNews *news) {
  DEFER_CANCELLATION();
  *news = (KernelNews){0};
  lt_status status = device_check_health(device);
  while (status == LT_OK && !set->is_ready && wait_for_builders(set, deadline))
    status = advance(set, device, plan, deadline, news);
  return status;
}

typedef struct Adoption {
  KernelBuild build;
  Code code;
} Adoption;

static CacheEntry *adopt_entry(void *context) {
  Adoption *adoption = context;
  return (CacheEntry *)kernel_build_from(&adoption->build, &adoption->code);
}

/* They are cached by their bytes, so no other plan gets code that came from a file. */
lt_status kernels_adopt(KernelSet *set, lt_device *device, const Plan *plan,
                        const Binaries *store) {
  set->executables = memory_allocate_zeroed((size_t)plan->launch_count, sizeof(Executable *));
  if (!set->executables) return LT_ERROR_MEMORY;
  for (int32_t i = 0; i < plan->launch_count; i++) {
    const Launch *launch = &plan->launches[i];
    Adoption adoption = {{device, launch, kernels_structure(launch)}, {ZE_MODULE_FORMAT_NATIVE}};
    Code *code = &adoption.code;
    if (!(code->bytes = store->find(store, adoption.build.structure, &code->count)))
      return error_set(LT_ERROR_COMPILE, "a kernel is missing");
    Hash key = cache_key(device, hash_bytes(code->bytes, code->count));
    set->executables[i] = (Executable *)memory_cache_get(&cache, key, adopt_entry, &adoption);
    if (!set->executables[i]) return error_status();
  }
  set->is_ready = true;
  return LT_OK;
}

void kernels_free(KernelSet *set, const Plan *plan) {
  if (set->builders) {
    DEFER_CANCELLATION();
    set->builders->next = set->builders->count; /* they begin no other job */
    wait_for_builders(set, WORK_FOREVER);
    builders_free(set->builders);
  }
  for (int32_t i = 0; set->executables && i < plan->launch_count; i++)
    cache_entry_release((CacheEntry *)set->executables[i]);
  memory_free(set->executables);
}

void kernels_clear(void) {
  memory_cache_clear(&cache);
}
