/* Runs one command on the calling thread and the pool. */
#pragma once

#include "driver/command.h"

static inline uint64_t cpu_group_total(const Launch *launch) {
  return (uint64_t)launch->group_count[0] * launch->group_count[1] * launch->group_count[2];
}

/* Runs that many groups of a launch, after those that are done. */
ze_result_t cpu_execute_groups(const Command *command, uint64_t group_count);

/* Runs all that is left of it. Its events are the caller's business. */
ze_result_t cpu_execute(const Command *command);
