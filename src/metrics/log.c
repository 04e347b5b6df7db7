/* The log. */
#include "metrics/log.h"

#include "support/cancellation.h"
#include "support/lock.h"

#include <stdarg.h>
#include <stdio.h>

enum { LINE_CAPACITY = 2048 };

static Lock lock;
static LogCallback host_callback;
static void *host_context;

void log_set_callback(LogCallback callback, void *context) {
  lock_acquire(&lock);
  host_callback = callback;
  host_context = context;
  lock_release(&lock);
}

void log_line(LogTopic topic, const char *format, ...) {
  if (!log_enabled(topic)) return;
  DEFER_CANCELLATION();
  char message[LINE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  for (char *letter = message; *letter; letter++)
    if ((unsigned char)*letter < ' ') *letter = ' '; /* a label or a path must not break the line */

  lock_acquire(&lock);
  LogCallback callback = host_callback;
  void *context = host_context;
  lock_release(&lock);
  if (callback)
    callback(settings_topic_name(topic), message, context);
  else
    fprintf(stderr, "lazytensor %s: %s\n", settings_topic_name(topic), message);
}
