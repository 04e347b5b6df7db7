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
  int32_t early_count;     /* of its launches, from the first, that launch_early has started */
  bool is_in_background;   /* a CPU must not run it on the calling thread */
} PlanRun;

/* Zeroes the fault slot and starts every launch. Nothing in `run` need outlive the call. It counts
 * KernelLaunches and records ExecuteTime. After a failure, `has_started` says whether any
 * buffer may have been written, which takes a lost device or a call that fails twice. */
lt_status launch_plan(lt_device *device, const PlanRun *run, bool *has_started);

/* Starts the launches from `early_count` up to `end` on the spare queue, and sets `ticket`. They
 * must write to no input. Only the slots and the keepings that they use need be set. It waits for
 * nothing: if it would have to, it leaves `has_started` false. launch_plan follows and counts them.
 */
lt_status launch_early(lt_device *device, const PlanRun *run, int32_t end, bool *has_started,
                       Ticket *ticket);
