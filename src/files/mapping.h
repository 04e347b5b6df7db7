/* A whole file in memory, which the tensors that use it keep alive. */
#pragma once

#include "graph/references.h"

#include <sys/types.h>

typedef struct Mapping {
  References references;
  const char *data; /* NULL for an empty file */
  int64_t size;
  dev_t device;
  ino_t inode;
} Mapping;

/* NULL on failure. */
Mapping *mapping_open(const char *path);

/* Takes a Mapping, or NULL. */
void mapping_release(void *context);

/* Whether `path` now names another file than the one that was mapped. */
bool mapping_was_replaced(const Mapping *mapping, const char *path);

/* Takes a range, and its surroundings, out of resident memory. They can still be read. */
void mapping_drop(const Mapping *mapping, int64_t offset, int64_t bytes);
