/* The process's stream of random keys, which lives on the host. */
#pragma once

#include <stdint.h>

/* One for each random op that is recorded or replayed. Any thread may draw. */
uint64_t random_next_key(void);
