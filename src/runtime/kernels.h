/* The kernel cache: from a plan's kernels to code on a device, by memory, disk or the compiler. */
#pragma once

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

/* The kernels may be in flight. */
void kernels_free(KernelSet *set, const Plan *plan);

/* Empties the cache in memory. */
void kernels_clear(void);
