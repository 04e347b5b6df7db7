/* Whether the outputs of a run are good. */
#include "graph/verdict.h"

#include "support/memory.h"

Verdict verdict_captured = {
    .references = 1,
    .is_settled = true,
    .status = LT_ERROR_STATE,
    .reason = "the tensor was made from a stand-in or a random draw, and has no value",
    .blamed = (const char *[]){"capture_begin"}};

Verdict verdict_lost = {.references = 1,
                        .is_settled = true,
                        .status = LT_ERROR_DEVICE,
                        .reason = "the device failed while it was computing the tensor in place",
                        .blamed = (const char *[]){"eval"}};

void verdict_release(Verdict *verdict) {
  if (!verdict || !references_drop(&verdict->references)) return;
  cache_entry_release(verdict->plan);
  buffer_release(verdict->faults);
  memory_free(verdict);
}
