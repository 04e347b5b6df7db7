/* The processors that the user lets this process run on.
 *
 * That is the main thread's affinity mask, unless GNU OpenMP has narrowed it. With OMP_PROC_BIND or
 * OMP_PLACES set, that runtime binds the thread that loads it to the first of its places. The
 * places together are what is left of the earlier mask, so they keep to taskset and to a cpuset. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

/* False if the system does not tell. */
bool processors_of_process(cpu_set_t *mask);

/* Lets new threads use the caller's processors, and not only the core to which OpenMP has bound it.
 * Returns their number, or 0 if the system does not tell. Hold no lock. */
int processors_share_callers(pthread_attr_t *attributes);

/* If a thread's mask is OpenMP's first place, makes it all of the places. It takes the dynamic
 * loader's locks. */
void processors_undo_openmp_binding(cpu_set_t *mask);
