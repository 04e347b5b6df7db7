/* Whether the outputs of a run are good. */
#include "graph/verdict.h"

#include "support/memory.h"

static const Fault *blamed_without_check[] = {&(Fault){0}};

Verdict verdict_captured = {
    .references = 1,
    .is_settled = true,
    .status = LT_ERROR_STATE,
    .message =
        "lt_capture_begin: the tensor was made from a stand-in or a random draw, and has no value",
    .blamed = blamed_without_check};

Verdict verdict_lost = {.references = 1,
                        .is_settled = true,
                        .status = LT_ERROR_DEVICE,
                        .message =
                            "lt_eval: the device failed while it was computing the tensor in place",
                        .blamed = blamed_without_check};

void verdict_release(Verdict *verdict) {
  if (!verdict || !references_drop(&verdict->references)) return;
  cache_entry_release(verdict->plan);
  buffer_release(verdict->faults);
  for (int32_t i = 0; i < verdict->check_count; i++)
    check_site_release(verdict->checks[i].site);
  memory_free(verdict);
}
