/* A folder of checksummed entries, bounded in size, that many processes can share.
 *
 * It uses no lock file: an entry is written under a private name and then renamed. Failures are
 * return values, and only running out of memory touches the thread's error. */
#pragma once

#include "cache/hash.h"

typedef struct DiskStore {
  int folder; /* every file is opened through it, so the folder that was checked is the one used */
  int roots_folder; /* more entries, which are only read; or -1 */
  int64_t max_bytes;
} DiskStore;

/* Makes the folder if need be. Returns NULL, or why it cannot be used. The entries are machine
 * code, so they are kept only where no other user can write (disk_folder.h). */
const char *disk_store_open(DiskStore *store, const char *path, int64_t max_bytes);
void disk_store_close(DiskStore *store);

typedef enum DiskResult { DISK_HIT, DISK_MISS, DISK_DAMAGED } DiskResult;

/* On a hit, the caller frees `*payload` with memory_free. A damaged entry is deleted. */
DiskResult disk_store_read(const DiskStore *store, Hash key, void **payload, size_t *bytes);

/* Evicts the least recently used entries when the store is full. Returns 0 or an errno value. */
int disk_store_write(const DiskStore *store, Hash key, const void *payload, size_t bytes);

typedef struct DiskUsage {
  int64_t entries, bytes;
} DiskUsage;

/* Deletes entries, the least recently used first, until at most `max_bytes` are left, and tells
 * what is left. Files that are not the store's are ignored. Returns 0 or an errno value. */
int disk_store_shrink(const DiskStore *store, int64_t max_bytes, DiskUsage *usage);
