/* A verdict is a run's deferred error status: a future that says which of its outputs are good.
 *
 * A kernel that meets an index out of range writes it to the run's fault buffer, and goes on. The
 * run is not waited for. Its outputs share one verdict, and each knows its own index in it. The
 * first use of an output, by a read or by a later run, settles the verdict: it waits, reads that
 * buffer, and blames each output that depends on a failed check. Reading a blamed node gives the
 * error, as does reading whatever is computed from it. They keep their buffers all the same, for
 * lt_recover. executor/faults.c does this.
 *
 * A run with no checks has no verdict, and costs none of this. */
#pragma once

#include "cache/memory_cache.h"
#include "graph/check_site.h"
#include "runtime/buffer.h"

typedef struct Fault {
  CheckSite *site;
  int64_t index; /* as it was given. 0, which is always in range, if the check passed */
} Fault;

typedef struct Verdict {
  References references;
  atomic_bool is_settled;
  lt_status status;    /* of the outputs that failed */
  const char *message; /* theirs, if they did not fail by a check */
  Fault *checks;       /* one for each of the plan's */
  int32_t check_count;

  /* Until it is settled. */
  CacheEntry *plan;
  Buffer *faults;

  /* Once it is settled. */
  const Fault **blamed;      /* for each output, NULL or what spoils it */
  const Fault *first_blamed; /* NULL, or the first fault in the whole run */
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
