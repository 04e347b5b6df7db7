/* One run of a compiled plan: its buffers, its launch, and the way round through the host. */
#pragma once

#include "executor/plan_cache.h"

typedef struct Run {
  CompiledPlan *compiled;
  Buffer *(*input)(void *context, int32_t node);   /* lends the buffer of an input */
  CheckSite *(*site)(void *context, int32_t node); /* and the site of a check */
  void *context;
  const uint64_t *scalars; /* by node */
  const char *const *ops;  /* by node */
  bool is_in_background;   /* see PlanRun */
  struct EarlyRun *early;  /* NULL, or one that early_run_fits, for this to go on from */

  /* Is given each output in turn, with a reference to its buffer and to any verdict. If a failure
   * may have spoilt a donated input, it is given them all with no buffer and verdict_lost. */
  void (*output)(void *context, int32_t index, Buffer *buffer, Verdict *verdict,
                 int32_t verdict_index);
  Verdict *verdict; /* is set to a new reference, if the plan checks indices */
} Run;

/* Allocates all that it needs, and only then launches. */
lt_status run_start(Run *run);

/* Appends the ops inside a launch, each once: "multiply, add". */
void run_list_ops(const Launch *launch, const char *const *ops, Text *text);
