/* The threads that share the work of a launch, a copy or a fill with its caller. */
#pragma once

#include "extension/cpu_extension.h"

#include <stdint.h>

typedef void (*CpuTask)(const void *context, uint64_t begin, uint64_t end);

/* Calls `task` on ranges that cover 0 to count - 1 once, and returns when all are done. Threads
 * that call it at the same time share the workers evenly. Workers always have scratch memory. */
void cpu_pool_run(CpuTask task, const void *context, uint64_t count);

/* The count includes the caller; 0 sets the default. Both return the count in force. */
uint32_t cpu_pool_set_threads(uint32_t count);
uint32_t cpu_pool_threads(void);

CpuExtensionPoolCounts cpu_pool_counts(void);
