/* The driver's own threads. */
#pragma once

#include <stdbool.h>

/* Starts a detached thread that blocks every signal, so that the host's handlers never run on it.
 */
bool cpu_thread_start(void *(*body)(void *argument), void *argument);
