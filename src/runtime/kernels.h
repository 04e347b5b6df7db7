/* The kernel cache: from a plan's kernels to code on a device, by memory, disk or the compiler. */
#pragma once

#include "cache/hash.h"
#include "lowering/plan.h"
#include "runtime/device.h"

#include <stdatomic.h>

/* A kernel that a device can launch. */
typedef struct Executable Executable;

/* The kernels of one plan. Zero-initialise it. */
typedef struct KernelSet {
  Executable **executables; /* for each launch */
  atomic_bool is_ready;
  bool is_building;
  struct Builders *builders; /* while they work, and until somebody takes their results */
} KernelSet;

/* What one call of kernels_await did. */
typedef struct KernelNews {
  bool has_made_ready;
  int32_t compiled; /* how many kernels that took the compiler */
} KernelNews;

/* Waits until the set is ready, or for `deadline` (by clock_now). What the cache lacks is built on
 * other threads, which go on after the deadline. Many threads may wait for one set. After a
 * failure, the next call tries again. Hold no lock. */
lt_status kernels_await(KernelSet *set, lt_device *device, const Plan *plan, int64_t deadline,
                        KernelNews *news);

/* Native binaries from elsewhere than the caches, by kernels_structure. */
typedef struct Binaries {
  const void *(*find)(const struct Binaries *store, Hash structure, size_t *bytes);
  void (*add)(struct Binaries *store, Hash structure, const void *binary, size_t bytes);
} Binaries;

/* The hash of the launch's kernel_key. */
Hash kernels_structure(const Launch *launch);

/* Makes a new set ready from a store alone. */
lt_status kernels_adopt(KernelSet *set, lt_device *device, const Plan *plan, const Binaries *store);

/* A new reference to one kernel, from the cache or built into it. NULL on failure. */
struct KernelBuild;
Executable *kernels_get(struct KernelBuild *build);

/* The kernels may be in flight. */
void kernels_free(KernelSet *set, const Plan *plan);

/* Empties the cache in memory. */
void kernels_clear(void);
