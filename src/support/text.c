/* A growing string. */
#include "support/text.h"

#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool reserve(Text *text, size_t count) {
  size_t needed = text->length + count + 1;
  if (text->failed || needed <= text->capacity) return !text->failed;
  char *data = memory_resize(text->data, needed, 2);
  if (data) {
    text->data = data;
    text->capacity = 2 * needed;
  }
  text->failed = !data;
  return !text->failed;
}

void text_append(Text *text, const char *bytes, size_t count) {
  if (!reserve(text, count)) return;
  if (count) memcpy(text->data + text->length, bytes, count);
  text->length += count;
  text->data[text->length] = '\0';
}

void text_printf(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (count < 0 || !reserve(text, (size_t)count)) return;
  va_start(arguments, format);
  text->length +=
      (size_t)vsnprintf(text->data + text->length, (size_t)count + 1, format, arguments);
  va_end(arguments);
}

const char *text_string(const Text *text) {
  return text->data ? text->data : "";
}

void text_free(Text *text) {
  memory_free(text->data);
  *text = (Text){0};
}
