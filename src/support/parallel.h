/* Shares out work that the host does itself, on threads that last for one call. Hold no lock. */
#pragma once

#include <stddef.h>

enum { PARALLEL_MOST_PARTS = 16 };

/* How many parts can run at once, within LT_NUM_THREADS. */
int parallel_width(void);

/* Runs each part, the first on this thread. So does any whose own thread cannot be started. */
void parallel_run(int count, void (*run)(void *context, int part), void *context);

/* As memmove. A large copy is shared out, since the first touch of each page is slow. */
void parallel_copy(void *to, const void *from, size_t bytes);
