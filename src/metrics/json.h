/* Writes strings as JSON. */
#pragma once

#include "support/text.h"

#include <string.h>

/* Bytes that are not ASCII pass as they are. */
static inline void json_bytes(Text *text, const char *bytes, size_t count) {
  size_t written = 0;
  text_append(text, "\"", 1);
  for (size_t i = 0; i < count; i++) {
    bool is_control = (unsigned char)bytes[i] < ' ';
    if (!is_control && bytes[i] != '"' && bytes[i] != '\\') continue;
    text_append(text, bytes + written, i - written);
    text_printf(text, is_control ? "\\u%04x" : "\\%c", bytes[i]);
    written = i + 1;
  }
  text_append(text, bytes + written, count - written);
  text_append(text, "\"", 1);
}

static inline void json_quoted(Text *text, const char *string) {
  json_bytes(text, string, strlen(string));
}

/* Starts a member of the object that `text` ends inside, with a comma unless it is the first. */
static inline void json_key(Text *text, const char *key) {
  if (text->length && text->data[text->length - 1] != '{') text_append(text, ",", 1);
  json_quoted(text, key);
  text_append(text, ":", 1);
}
