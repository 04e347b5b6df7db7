/* Starts a plan on a device. A device does its work in the order in which it was started. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/kernels.h"

/* What a run does about a derived value. */
typedef enum Keeping {
  KEEPING_NOTHING, /* its slot has the stand-in */
  KEEPING_FILLS,   /* its slot has a new buffer, to be kept */
  KEEPING_READY,   /* its slot has the value */
} Keeping;

typedef struct PlanRun {
  const Plan *plan;
  Executable *const *executables; /* for each launch */
  Buffer *const *slots;           /* for each slot */
  const uint64_t *scalars;        /* the bits of each scalar node, by node index */
  const char *const *ops;  /* NULL, or if profile_enabled, the ops inside each launch: "add, exp" */
  const Keeping *keepings; /* for each derivation */
} PlanRun;

/* Zeroes the fault slot and starts every launch. Nothing in `run` need outlive the call. It counts
 * KernelLaunches and records ExecuteTime. After a failure, `has_started` says whether any
 * buffer may have been written, which takes a lost device or a call that fails twice. */
lt_status launch_plan(lt_device *device, const PlanRun *run, bool *has_started);

#define LAUNCH_FOREVER INT64_MAX

/* Waits for what has been started on every device, for about `timeout` nanoseconds at most.
 * `is_done`, if not NULL, says whether it all finished. Hold no lock. */
lt_status launch_wait_all(int64_t timeout, bool *is_done);
