/* Writes fields into a byte string, and reads them back from one that cannot be trusted. */
#pragma once

#include "support/text.h"

#include <stdint.h>
#include <string.h>

typedef struct Bytes {
  const char *data;
  size_t size;
} Bytes;

/* Reading past the end gives zeros and is remembered, so a parser checks once. */
typedef struct Reader {
  Bytes rest;
  bool failed;
} Reader;

static inline void bytes_write_u32(Text *out, uint32_t value) {
  text_append(out, (const char *)&value, sizeof value);
}

static inline void bytes_write_string(Text *out, const char *string) {
  text_append(out, string, strlen(string) + 1);
}

static inline Bytes bytes_read(Reader *reader, size_t size) {
  if (size > reader->rest.size) reader->failed = true;
  if (reader->failed) return (Bytes){"", 0};
  Bytes taken = {reader->rest.data, size};
  reader->rest = (Bytes){taken.data + size, reader->rest.size - size};
  return taken;
}

static inline uint32_t bytes_read_u32(Reader *reader) {
  uint32_t value = 0;
  Bytes taken = bytes_read(reader, sizeof value);
  memcpy(&value, taken.data, taken.size);
  return value;
}

/* A count of things that take at least a byte each, so that it is safe to allocate for. */
static inline uint32_t bytes_read_count(Reader *reader) {
  uint32_t count = bytes_read_u32(reader);
  if (count > reader->rest.size) reader->failed = true;
  return reader->failed ? 0 : count;
}

static inline const char *bytes_read_string(Reader *reader) {
  return bytes_read(reader, strnlen(reader->rest.data, reader->rest.size) + 1).data;
}
