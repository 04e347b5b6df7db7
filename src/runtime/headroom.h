/* Whether the address space has room for a compile. LLVM ends the process if it runs out. */
#pragma once

#include "lazytensor.h"

/* How many of `wanted` new threads can compile side by side; at least one. */
int64_t headroom_threads(int64_t wanted, int64_t stack_bytes);

/* Claims room for one compile on this thread. Where it lacks, this frees cached memory, then waits
 * for other compiles, and then fails with LT_ERROR_MEMORY. */
lt_status headroom_claim(void);
void headroom_release(bool has_compiled);
