/* The threads that share the work of a launch, a copy or a fill with its caller. */
#pragma once

#include "extension/cpu_extension.h"

#include <stdbool.h>
#include <stdint.h>

typedef void (*CpuTask)(const void *context, uint64_t begin, uint64_t end);

/* Calls `task` on ranges that cover 0 to count - 1 once, and returns when all are done. Threads
 * that call it at the same time share the workers evenly. Workers always have scratch memory. */
void cpu_pool_run(CpuTask task, const void *context, uint64_t count);

/* Has an idle worker call `duty`, which must end with cpu_pool_resign. False if none is idle. The
 * caller sees to it that there is one deputy at a time. */
bool cpu_pool_appoint_deputy(void (*duty)(void));
void cpu_pool_resign(void);

/* Works on the deputy's jobs until `is_over`, or `deadline` (by clock_now), or at once if it has no
 * scratch memory. It asks again after each job, and after each alert. */
void cpu_pool_assist(bool (*is_over)(const void *context), const void *context, int64_t deadline);
void cpu_pool_alert_assistants(void);

/* The count includes the caller; 0 sets the default. Both return the count in force. */
uint32_t cpu_pool_set_threads(uint32_t count);
uint32_t cpu_pool_threads(void);

CpuExtensionPoolCounts cpu_pool_counts(void);
