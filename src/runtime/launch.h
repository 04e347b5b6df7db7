/* Starts a plan on a device, after the work that its buffers wait for. */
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
  const Graph *graph;
  Executable *const *executables; /* for each launch */
  Buffer *const *slots;           /* for each slot */
  const uint64_t *scalars;        /* the bits of each scalar node, by node index */
  const char *const *ops;  /* NULL, or if profile_enabled, the ops inside each launch: "add, exp" */
  const Keeping *keepings; /* for each derivation */
  bool is_in_background;   /* a CPU must not run it on the calling thread */
} PlanRun;

/* Zeroes the fault slot and starts every launch. Nothing in `run` need outlive the call. It counts
 * KernelLaunches and records ExecuteTime. After a failure, `has_started` says whether any
 * buffer may have been written, which takes a lost device or a call that fails twice. */
lt_status launch_plan(lt_device *device, const PlanRun *run, bool *has_started);
