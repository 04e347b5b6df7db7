/* The Chrome trace, and the table of time per kernel. */
#include "metrics/profile.h"

#include "metrics/json.h"
#include "support/clock.h"
#include "support/lock.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A process may be profiled for days: what comes past these is only counted. */
enum { MAX_TRACE_BYTES = 64 << 20, MAX_ROWS = 4096 };

typedef struct Row {
  char name[48], ops[160];
  int64_t calls, nanoseconds;
} Row;

static Lock lock;
static Text events; /* each begins with a comma */
static _Atomic pid_t first_recorder;
static Row *rows;
static int32_t row_count;
static int64_t dropped_events, dropped_launches;

static void write_microseconds(Text *text, const char *key, int64_t nanoseconds) {
  json_key(text, key);
  text_printf(text, "%" PRId64 ".%03" PRId64, nanoseconds / 1000, nanoseconds % 1000);
}

static void add_event(const char *category, const char *name, const char *detail, int64_t start,
                      int64_t end) {
  if (events.length > MAX_TRACE_BYTES) {
    dropped_events++;
    return;
  }
  if (!events.length) first_recorder = getpid();
  text_printf(&events, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"cat\":\"%s\"", getpid(), gettid(),
              category);
  json_key(&events, "name");
  json_quoted(&events, name);
  write_microseconds(&events, "ts", start);
  write_microseconds(&events, "dur", end - start);
  text_printf(&events, ",\"args\":{\"detail\":");
  json_quoted(&events, detail ? detail : "");
  text_printf(&events, "}}");
}

void profile_span(const char *category, const char *name, const char *detail, int64_t start) {
  if (!profile_enabled()) return;
  int64_t end = clock_now();
  lock_acquire(&lock);
  add_event(category, name, detail, start, end);
  lock_release(&lock);
}

/* One kernel can serve different ops, and gets a row for each. NULL if there is no room. */
static Row *find_row(const char *name, const char *ops) {
  Row wanted = {0};
  snprintf(wanted.name, sizeof wanted.name, "%s", name);
  if (snprintf(wanted.ops, sizeof wanted.ops, "%s", ops) >= (int)sizeof wanted.ops)
    memcpy(wanted.ops + sizeof wanted.ops - 4, "...", 4);
  for (Row *row = rows; row && row < rows + row_count; row++)
    if (strcmp(row->name, wanted.name) == 0 && strcmp(row->ops, wanted.ops) == 0) return row;
  if (!rows) rows = memory_allocate(MAX_ROWS * sizeof *rows);
  if (!rows || row_count == MAX_ROWS) return NULL;
  rows[row_count] = wanted;
  return &rows[row_count++];
}

void profile_kernel(const char *name, const char *ops, int64_t start) {
  int64_t end = clock_now();
  lock_acquire(&lock);
  add_event("kernel", name, ops, start, end);
  Row *row = find_row(name, ops ? ops : "");
  if (row) {
    row->calls++;
    row->nanoseconds += end - start;
  } else {
    dropped_launches++;
  }
  lock_release(&lock);
}

bool profile_began_here(void) {
  return first_recorder == getpid();
}

void profile_write_trace(Text *text) {
  lock_acquire(&lock);
  text_printf(text, "{\"droppedEvents\":%" PRId64 ",\"traceEvents\":[", dropped_events);
  if (events.length) text_append(text, events.data + 1, events.length - 1);
  text_printf(text, "\n]}\n");
  text->failed |= events.failed;
  lock_release(&lock);
}

static int slowest_first(const void *a, const void *b) {
  int64_t first = ((const Row *)a)->nanoseconds, second = ((const Row *)b)->nanoseconds;
  return (first < second) - (first > second);
}

/* In ten columns, with one decimal and the same point in every locale. */
static void write_tenths(Text *text, int64_t tenths) {
  text_printf(text, " %8" PRId64 ".%" PRId64, tenths / 10, tenths % 10);
}

void profile_write_table(Text *text) {
  lock_acquire(&lock);
  int64_t total = 1;
  for (int32_t i = 0; i < row_count; i++)
    total += rows[i].nanoseconds;
  if (row_count) qsort(rows, (size_t)row_count, sizeof *rows, slowest_first);
  text_printf(text, "%-28s %8s %10s %10s %10s  %s\n", "kernel", "calls", "total us", "mean us",
              "percent", "ops");
  for (int32_t i = 0; i < row_count; i++) {
    const Row *row = &rows[i];
    text_printf(text, "%-28s %8" PRId64, row->name, row->calls);
    write_tenths(text, row->nanoseconds / 100);
    write_tenths(text, row->nanoseconds / 100 / row->calls);
    write_tenths(text, (int64_t)(1000.0 * (double)row->nanoseconds / (double)total + 0.5));
    text_printf(text, "  %s\n", row->ops);
  }
  if (dropped_launches) text_printf(text, "%" PRId64 " launches are left out\n", dropped_launches);
  if (!row_count && !profile_enabled()) text_printf(text, "Set LT_PROFILE=on to time kernels.\n");
  lock_release(&lock);
}

void profile_clear(void) {
  lock_acquire(&lock);
  text_free(&events);
  memory_free(rows);
  rows = NULL;
  row_count = 0;
  dropped_events = dropped_launches = 0;
  lock_release(&lock);
}
