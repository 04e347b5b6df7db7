/* The log: lines by topic, to standard error or to the host's callback. */
#pragma once

#include "support/settings.h"

/* One load and one branch when the topic is off: SETTING_UNREAD has every bit set. */
static inline bool log_enabled(LogTopic topic) {
  int64_t topics = atomic_load_explicit(&settings_numbers[SETTING_LOG], memory_order_relaxed);
  return __builtin_expect(topics & topic, 0) && (settings_number(SETTING_LOG) & topic);
}

/* Writes one line, if the topic is on. It never allocates or changes the thread's error. Hold no
 * lock, as the host's callback may run. */
void log_line(LogTopic topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef void (*LogCallback)(const char *topic, const char *message, void *context);

/* NULL restores standard error. */
void log_set_callback(LogCallback callback, void *context);
