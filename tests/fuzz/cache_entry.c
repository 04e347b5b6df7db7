/* libFuzzer: however a file of the disk store is changed, it is a hit only if it is as written. */
#include "cache/disk_entry.h"
#include "cache/disk_store.h"
#include "support/file.h"
#include "support/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const Hash key = {1, 2};
static const char payload[] = "machine code";
static char folder[] = "/tmp/lt-fuzz-XXXXXX";
static DiskStore store;

static void remove_store(void) {
  DiskUsage usage;
  disk_store_shrink(&store, 0, &usage);
  rmdir(folder);
}

/* The input is laid over a good entry by exclusive or, and gives the file its length. */
static void write_entry(const uint8_t *changes, size_t size, bool *is_whole) {
  struct {
    DiskHeader header;
    char payload[sizeof payload];
  } good = {disk_entry_header(key, payload, sizeof payload)};
  memcpy(good.payload, payload, sizeof payload);
  size_t good_size = sizeof good.header + sizeof payload;
  uint8_t *bytes = malloc(size + 1);
  for (size_t i = 0; i < size; i++)
    bytes[i] = changes[i] ^ (i < good_size ? ((uint8_t *)&good)[i] : 0);
  *is_whole = size == good_size && memcmp(bytes, &good, size) == 0;

  char digits[HASH_DIGITS + 1], name[2 * HASH_DIGITS];
  hash_format(key, digits);
  snprintf(name, sizeof name, "%s.kernel", digits);
  int file = openat(store.folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (file < 0 || file_write(file, bytes, size)) abort();
  close(file);
  free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!store.max_bytes &&
      (!mkdtemp(folder) || disk_store_open(&store, folder, 1 << 20) || atexit(remove_store)))
    abort();
  bool is_whole;
  write_entry(data, size, &is_whole);
  void *got = NULL;
  size_t bytes;
  if (disk_store_read(&store, key, &got, &bytes) != (is_whole ? DISK_HIT : DISK_DAMAGED)) abort();
  if (is_whole && (bytes != sizeof payload || memcmp(got, payload, bytes) != 0)) abort();
  memory_free(got);
  return 0;
}
