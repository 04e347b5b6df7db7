/* Named counters that cost one atomic addition. */
#pragma once

#include "lazytensor.h"

#include <stdatomic.h>

/* A host counts each op that it ran itself under a name that starts so. */
#define COUNTER_ATEN_PREFIX "aten::"

/* Define one where it is used, for good: `static Counter steps = {"MarkStep"};`. It lists itself
 * when first raised. Counters that share a name are reported as their sum. */
typedef struct Counter {
  const char *name;
  _Atomic int64_t value;
  bool is_listed;
  struct Counter *next; /* in order of name */
} Counter;

void counter_list(Counter *counter);

static inline void counter_add(Counter *counter, int64_t amount) {
  if (atomic_fetch_add_explicit(&counter->value, amount, memory_order_relaxed) == 0)
    counter_list(counter);
}

/* Finds or makes a counter whose name is known only at run time. NULL on failure. */
Counter *counter_named(const char *name);

/* 0 for an unknown name. */
int64_t counter_value(const char *name);

/* Visits the counters that are not 0, in order of name, with the list's lock held. */
void counter_visit(void (*visit)(void *context, const char *name, int64_t value), void *context);
void counter_clear_all(void);
