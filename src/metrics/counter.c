/* The list of counters. */
#include "metrics/counter.h"

#include "support/error.h"
#include "support/lock.h"
#include "support/memory.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 200 };

_Alignas(SHARD_BYTES) _Atomic int64_t counter_values[SHARD_COUNT][COUNTER_SLOTS];

static Lock lock;
static Counter *counters;
static int32_t named_count, last_slot;

/* The link to the first counter whose name is not before `name`. */
static Counter **link_to(const char *name) {
  Counter **link = &counters;
  while (*link && strcmp((*link)->name, name) < 0)
    link = &(*link)->next;
  return link;
}

static void insert(Counter *counter) {
  Counter **link = link_to(counter->name);
  counter->next = *link;
  counter->slot = ++last_slot;
  *link = counter;
}

int32_t counter_list(Counter *counter) {
  lock_acquire(&lock);
  if (!counter->slot) insert(counter);
  lock_release(&lock);
  return counter->slot;
}

static bool is_printable(const char *name) {
  for (; *name; name++)
    if (*name < ' ' || *name > '~') return false;
  return true;
}

static Counter *make_counter(const char *name) {
  size_t length = strlen(name);
  if (!length || length > MAX_NAME_LENGTH || !is_printable(name)) {
    error_set(LT_ERROR_ARGUMENT, "a counter's name must be 1 to %d printable ASCII characters",
              MAX_NAME_LENGTH);
    return NULL;
  }
  if (named_count == COUNTER_MOST_NAMED) {
    error_set(LT_ERROR_LIMIT, "cannot add \"%s\": there are already %d counters", name,
              named_count);
    return NULL;
  }
  Counter *counter = memory_allocate_zeroed(1, sizeof *counter + length + 1);
  if (!counter) return NULL;
  counter->name = memcpy(counter + 1, name, length + 1);
  insert(counter);
  named_count++;
  return counter;
}

Counter *counter_named(const char *name) {
  lock_acquire(&lock);
  Counter *counter = *link_to(name);
  if (!counter || strcmp(counter->name, name) != 0) counter = make_counter(name);
  lock_release(&lock);
  return counter;
}

/* Sums the counters called `name` from `*counter` on, and moves past them. */
static int64_t take_sum(const Counter **counter, const char *name) {
  uint64_t sum = 0;
  for (; *counter && strcmp((*counter)->name, name) == 0; *counter = (*counter)->next)
    for (int shard = 0; shard < SHARD_COUNT; shard++)
      sum += (uint64_t)counter_values[shard][(*counter)->slot];
  return (int64_t)sum;
}

int64_t counter_value(const char *name) {
  lock_acquire(&lock);
  const Counter *first = *link_to(name);
  int64_t value = take_sum(&first, name);
  lock_release(&lock);
  return value;
}

void counter_visit(void (*visit)(void *context, const char *name, int64_t value), void *context) {
  lock_acquire(&lock);
  for (const Counter *counter = counters; counter;) {
    const char *name = counter->name;
    int64_t value = take_sum(&counter, name);
    if (value) visit(context, name, value);
  }
  lock_release(&lock);
}

void counter_clear_all(void) {
  lock_acquire(&lock);
  for (int shard = 0; shard < SHARD_COUNT; shard++)
    for (int32_t slot = 1; slot <= last_slot; slot++)
      if (counter_values[shard][slot]) counter_values[shard][slot] = 0;
  lock_release(&lock);
}
