/* Where the time goes: the Chrome trace, and the table of time per kernel. */
#pragma once

#include "support/settings.h"
#include "support/text.h"

/* While this holds, each launch is waited for and timed. */
static inline bool profile_enabled(void) {
  return settings_number(SETTING_PROFILE) || settings_number(SETTING_TRACE_FILE);
}

/* Adds to the trace, if profiling is on, a span of this thread from `start` (by clock_now) until
 * now. `category` is a literal; `detail` may be NULL. */
void profile_span(const char *category, const char *name, const char *detail, int64_t start);

/* The same for a launch, which also counts in the table. `ops` may be NULL. */
void profile_kernel(const char *name, const char *ops, int64_t start);

/* Whether the trace has events, and not from a parent process. */
bool profile_began_here(void);

void profile_write_trace(Text *text);
void profile_write_table(Text *text);
void profile_clear(void);
