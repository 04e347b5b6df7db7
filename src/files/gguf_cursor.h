/* Reads a GGUF header from front to back. Going past its end unwinds to the arena. */
#pragma once

#include "files/contents.h"

#include <string.h>

/* The largest vocabularies take about 16 MB. */
enum { GGUF_MAX_HEADER_BYTES = 128 << 20 };

typedef struct Cursor {
  Arena *arena;
  const char *next, *end;
  bool ends_at_limit; /* and not with the file */
} Cursor;

/* Fails unless `count` items of `size` bytes are left. */
static inline void cursor_require(const Cursor *cursor, uint64_t count, size_t size) {
  if (count <= (size_t)(cursor->end - cursor->next) / size) return;
  if (cursor->ends_at_limit)
    arena_fail(cursor->arena, LT_ERROR_LIMIT, "the header is past the limit of %d MiB",
               GGUF_MAX_HEADER_BYTES >> 20);
  arena_fail(cursor->arena, LT_ERROR_FORMAT, "it is truncated: the header runs past its end");
}

static inline const char *cursor_take(Cursor *cursor, uint64_t count, size_t size) {
  cursor_require(cursor, count, size);
  cursor->next += count * size;
  return cursor->next - count * size;
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t cursor_integer(Cursor *cursor, size_t bytes) {
  uint64_t value = 0;
  memcpy(&value, cursor_take(cursor, 1, bytes), bytes);
  return value;
}

static inline const char *cursor_string(Cursor *cursor, size_t *length) {
  *length = cursor_integer(cursor, 8);
  return cursor_take(cursor, *length, 1);
}

/* Checks a type and a value of the metadata, and passes over them. An array is not decoded. */
Pair cursor_pair(Cursor *cursor, const char *key);
