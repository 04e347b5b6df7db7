/* A file that takes the place of its path only when it is whole and on the disk. */
#pragma once

#include "lazytensor.h"

typedef struct Draft {
  const char *path;
  int folder, file;
  char name[64]; /* in the folder. It is empty while the file has none */
} Draft;

/* Call draft_end afterwards, even if this fails. */
lt_status draft_begin(Draft *draft, const char *path);
lt_status draft_write(Draft *draft, const void *bytes, size_t count);

/* Puts the file in place if `status` is LT_OK, and else discards it. Returns the outcome. */
lt_status draft_end(Draft *draft, lt_status status);
