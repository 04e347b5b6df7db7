/* The kernel cache: from a plan's kernels to code on a device, by memory, disk or the compiler. */
#pragma once

#include "lowering/plan.h"
#include "runtime/device.h"

/* A kernel that a device can launch. */
typedef struct Executable Executable;

/* Fills `executables` with a reference for each of the plan's launches, and sets `*compiled` to how
 * many kernels this call had to compile. On failure there is nothing to release. Hold no lock. */
lt_status kernels_acquire(lt_device *device, const Plan *plan, Executable **executables,
                          int32_t *compiled);

/* They may be released while in flight. */
void kernels_release(Executable *const *executables, int32_t count);

/* Empties the cache in memory. */
void kernels_clear(void);
