/* Keeps the pool's workers off the processor of the thread that hands them work. */
#pragma once

#include <stdint.h>

/* Called by worker number `thread`, which must never exit. */
void cpu_placement_join(uint32_t thread);

/* Called by one thread at a time. It costs nothing unless that thread has moved. */
void cpu_placement_clear_the_way(uint32_t threads);

/* In the child of a fork. */
void cpu_placement_forget(void);
