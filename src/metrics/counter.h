/* Named counters that cost one atomic addition, in the shard of the calling thread. */
#pragma once

#include "lazytensor.h"
#include "support/shard.h"

#include <stdatomic.h>

/* A host counts each op that it ran itself under a name that starts so. */
#define COUNTER_ATEN_PREFIX "aten::"

/* Define one where it is used, for good: `static Counter steps = {"MarkStep"};`. It lists itself
 * when first raised. Counters that share a name are reported as their sum. */
typedef struct Counter {
  const char *name;
  _Atomic int32_t slot; /* 0 until it is listed */
  struct Counter *next; /* in order of name */
} Counter;

/* Counters are never freed, so the embedder's are bounded. The library has a few for each op. */
enum { COUNTER_MOST_NAMED = 10000, COUNTER_SLOTS = 12288 };

extern _Atomic int64_t counter_values[SHARD_COUNT][COUNTER_SLOTS];

/* Returns its slot. */
int32_t counter_list(Counter *counter);

static inline void counter_add(Counter *counter, int64_t amount) {
  int32_t slot = atomic_load_explicit(&counter->slot, memory_order_relaxed);
  if (!slot) slot = counter_list(counter);
  atomic_fetch_add_explicit(&counter_values[shard_of_thread()][slot], amount, memory_order_relaxed);
}

/* Finds or makes a counter whose name is known only at run time. NULL on failure. */
Counter *counter_named(const char *name);

/* 0 for an unknown name. */
int64_t counter_value(const char *name);

/* Visits the counters that are not 0, in order of name, with the list's lock held. */
void counter_visit(void (*visit)(void *context, const char *name, int64_t value), void *context);
void counter_clear_all(void);
