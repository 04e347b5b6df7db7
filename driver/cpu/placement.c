/* Linux often wakes a thread on its waker's processor, and takes milliseconds to part the two. So
 * workers may use any processor of the process but the one that the launching thread is on. */
#include "driver/cpu/placement.h"

#include "extension/cpu_extension.h"
#include "support/clock.h"
#include "support/processors.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
  NO_PROCESSOR = -1,
  /* A move costs a system call for each worker, and host threads may take turns with the pool. */
  NANOSECONDS_BETWEEN_MOVES = 1000000,
};

static _Atomic pid_t workers[CPU_EXTENSION_MAX_THREADS];
static _Atomic int avoided = NO_PROCESSOR;

void cpu_placement_join(uint32_t thread) {
  workers[thread] = gettid();
  avoided = NO_PROCESSOR;
}

/* As processors_of_process, but it asks OpenMP only when the main thread's mask has changed. */
static bool find_processors(cpu_set_t *mask) {
  static cpu_set_t seen, allowed;
  if (sched_getaffinity(getpid(), sizeof *mask, mask) != 0) return false;
  if (!CPU_EQUAL(mask, &seen)) {
    seen = allowed = *mask;
    processors_undo_openmp_binding(&allowed);
  }
  *mask = allowed;
  return true;
}

void cpu_placement_clear_the_way(uint32_t threads) {
  static int64_t last_move;
  int processor = sched_getcpu();
  if (processor == avoided || processor < 0 || clock_now() - last_move < NANOSECONDS_BETWEEN_MOVES)
    return;
  last_move = clock_now();
  avoided = processor;
  cpu_set_t mask;
  if (!find_processors(&mask)) return;
  if ((uint32_t)CPU_COUNT(&mask) >= threads) CPU_CLR(processor, &mask);
  for (uint32_t i = 1; i < threads; i++)
    if (workers[i]) sched_setaffinity(workers[i], sizeof mask, &mask);
}

void cpu_placement_forget(void) {
  for (uint32_t i = 0; i < CPU_EXTENSION_MAX_THREADS; i++)
    workers[i] = 0;
}
