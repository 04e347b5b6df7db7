/* A growing string. A failed allocation is remembered, so a writer checks once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zero-initialise to get an empty text. */
typedef struct Text {
  char *data;
  size_t length, capacity;
  bool failed;
} Text;

void text_append(Text *text, const char *bytes, size_t count);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Never NULL. */
const char *text_string(const Text *text);
void text_free(Text *text);
