/* A verdict is a run's deferred error status: a future that says which of its outputs are good.
 *
 * A kernel that meets an index out of range sets a flag in the run's fault buffer, and goes on. The
 * run is not waited for. Its outputs share one verdict, and each knows its own index in it. The
 * first use of an output, by a read or by a later run, settles the verdict: it waits, reads the
 * flags, and blames each output that depends on a failed check. A blamed node has no value, nor has
 * whatever is computed from it, and reading either gives the error. executor/faults.c does this.
 *
 * A run with no checks has no verdict, and costs none of this. */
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
