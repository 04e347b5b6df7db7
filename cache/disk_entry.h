/* The format of a file in the disk store: a header, and then the payload. */
#pragma once

#include "cache/hash.h"

#include <string.h>

typedef struct DiskHeader {
  char magic[8];
  uint64_t payload_bytes;
  Hash checksum; /* of the key and the payload, so that a renamed file is refused too */
} DiskHeader;

static inline DiskHeader disk_entry_header(Hash key, const void *payload, size_t bytes) {
  return (DiskHeader){"ltcache1", bytes, hash_join(key, hash_bytes(payload, bytes))};
}

/* Whether `file` is, to the bit, what was stored under `key`. */
static inline bool disk_entry_is_whole(Hash key, const char *file, size_t bytes) {
  if (bytes < sizeof(DiskHeader)) return false;
  DiskHeader expected = disk_entry_header(key, file + sizeof expected, bytes - sizeof expected);
  return memcmp(file, &expected, sizeof expected) == 0;
}
