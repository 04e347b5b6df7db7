/* Writes strings as JSON. */
#pragma once

#include "support/text.h"

static inline void json_string(Text *text, const char *string) {
  text_append(text, "\"", 1);
  for (; *string; string++) {
    if (*string == '"' || *string == '\\') text_append(text, "\\", 1);
    if ((unsigned char)*string < ' ')
      text_printf(text, "\\u%04x", *string);
    else
      text_append(text, string, 1);
  }
  text_append(text, "\"", 1);
}

/* Starts a member of the object that `text` ends inside, with a comma unless it is the first. */
static inline void json_key(Text *text, const char *key) {
  if (text->length && text->data[text->length - 1] != '{') text_append(text, ",", 1);
  json_string(text, key);
  text_append(text, ":", 1);
}
