/* Hands a text to a caller's buffer. */
#include "api/text_output.h"

#include "support/error.h"

#include <string.h>

lt_status text_output(const char *function, Text *text, char *buffer, size_t capacity,
                      size_t *length) {
  size_t whole = text->failed ? 0 : text->length;
  if (length) *length = whole;
  if (buffer && capacity) {
    size_t fits = whole < capacity ? whole : capacity - 1;
    memcpy(buffer, text_string(text), fits);
    buffer[fits] = '\0';
  }
  bool failed = text->failed;
  text_free(text);
  if (failed) return error_set(LT_ERROR_MEMORY, "%s: out of host memory", function);
  if (buffer && whole >= capacity)
    return error_set(LT_ERROR_ARGUMENT, "%s: the text needs %zu bytes, but the buffer has %zu",
                     function, whole + 1, capacity);
  return LT_OK;
}
