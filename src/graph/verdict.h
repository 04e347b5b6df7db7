/* Whether the outputs of a run are good. A run that checks indices is not waited for: its outputs
 * share a verdict, which is settled when one of them is next used. */
#pragma once

#include "cache/memory_cache.h"
#include "graph/references.h"
#include "runtime/buffer.h"

typedef struct Verdict {
  References references;
  atomic_bool is_settled;
  lt_status status; /* of the outputs that failed, with the reason */
  const char *reason;
  const char **blamed; /* once settled: for each output, NULL or the op at fault */

  /* Until it is settled. */
  CacheEntry *plan;
  Buffer *faults;
  const char **check_ops;

  const char *first_blamed; /* once settled: NULL, or the first op at fault in the whole run */
} Verdict;

/* Settled for good, each with one output: a value from inside a capture, and one whose run failed
 * after it had begun to overwrite its inputs. */
extern Verdict verdict_captured, verdict_lost;

static inline Verdict *verdict_retain(Verdict *verdict) {
  if (verdict) references_add(&verdict->references);
  return verdict;
}

/* NULL is fine. */
void verdict_release(Verdict *verdict);
