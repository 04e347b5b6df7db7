/* Whether the outputs of a run are good. */
#include "graph/verdict.h"

#include "support/memory.h"

Verdict verdict_captured = {
    1, true, LT_ERROR_STATE,
    "the tensor was made from a stand-in or a random draw, and has no value",
    (const char *[]){"capture_begin"}};

Verdict verdict_lost = {1, true, LT_ERROR_DEVICE,
                        "the device failed while it was computing the tensor in place",
                        (const char *[]){"eval"}};

void verdict_release(Verdict *verdict) {
  if (!verdict || !references_drop(&verdict->references)) return;
  cache_entry_release(verdict->plan);
  buffer_release(verdict->faults);
  memory_free(verdict);
}
