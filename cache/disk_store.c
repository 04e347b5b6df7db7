/* A folder of checksummed entries. */
#include "cache/disk_store.h"

#include "cache/disk_entry.h"
#include "cache/disk_folder.h"
#include "support/clock.h"
#include "support/file.h"
#include "support/lock.h"
#include "support/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* An entry is <key>.kernel, and while it is written, <key>.kernel.<unique>. */
#define SUFFIX ".kernel"

enum {
  NAME_CAPACITY = 80,
  MAX_ENTRY_BYTES = 64 << 20,
  ABANDONED_SECONDS = 3600, /* a file that is still not renamed by then lost its writer */
  SLACK_FRACTION = 8,       /* eviction frees this part of the store, so that it is seldom needed */
};

const char *disk_store_open(DiskStore *store, const char *path, int64_t max_bytes) {
  store->max_bytes = max_bytes;
  return disk_folder_open(path, &store->folder, &store->roots_folder);
}

void disk_store_close(DiskStore *store) {
  if (store->folder >= 0) close(store->folder);
  if (store->roots_folder >= 0) close(store->roots_folder);
  store->folder = store->roots_folder = -1;
}

static void entry_name(Hash key, char name[NAME_CAPACITY]) {
  hash_format(key, name);
  memcpy(name + HASH_DIGITS, SUFFIX, sizeof SUFFIX);
}

static DiskResult read_entry(int file, Hash key, void **payload, size_t *bytes) {
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !disk_folder_trusts(&status) ||
      status.st_size > MAX_ENTRY_BYTES)
    return DISK_DAMAGED;
  size_t size = (size_t)status.st_size;
  char *contents = memory_allocate(size);
  if (!contents) return DISK_MISS;
  if (file_read_at(file, contents, size, 0) || !disk_entry_is_whole(key, contents, size)) {
    memory_free(contents);
    return DISK_DAMAGED;
  }
  *bytes = size - sizeof(DiskHeader);
  *payload = memmove(contents, contents + sizeof(DiskHeader), *bytes);
  return DISK_HIT;
}

static DiskResult read_from(int folder, Hash key, void **payload, size_t *bytes) {
  char name[NAME_CAPACITY];
  entry_name(key, name);
  int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return DISK_MISS;
  DiskResult result = read_entry(file, key, payload, bytes);
  if (result == DISK_HIT) futimens(file, NULL); /* eviction goes by this time */
  if (result == DISK_DAMAGED) unlinkat(folder, name, 0);
  close(file);
  return result;
}

DiskResult disk_store_read(const DiskStore *store, Hash key, void **payload, size_t *bytes) {
  DiskResult result = read_from(store->folder, key, payload, bytes);
  if (result != DISK_MISS || store->roots_folder < 0) return result;
  return read_from(store->roots_folder, key, payload, bytes);
}

typedef struct Listed {
  int64_t used_at, bytes;
  char name[NAME_CAPACITY];
} Listed;

typedef struct Listing {
  Listed *files;
  size_t count, capacity;
} Listing;

static bool is_our_name(const char *name) {
  return strspn(name, "0123456789abcdef") == HASH_DIGITS && strlen(name) < NAME_CAPACITY &&
         strncmp(name + HASH_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static int list_file(int folder, const char *name, Listing *listing) {
  struct stat status;
  if (!is_our_name(name) || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return 0;
  bool is_partial = name[HASH_DIGITS + strlen(SUFFIX)] != '\0';
  if (is_partial && time(NULL) - status.st_mtime > ABANDONED_SECONDS &&
      unlinkat(folder, name, 0) == 0)
    return 0;
  if (listing->count == listing->capacity) {
    Listed *files = memory_resize(listing->files, 2 * listing->count + 64, sizeof *files);
    if (!files) return ENOMEM;
    *listing = (Listing){files, listing->count, 2 * listing->count + 64};
  }
  Listed *file = &listing->files[listing->count++];
  file->used_at = status.st_mtim.tv_sec * INT64_C(1000000) + status.st_mtim.tv_nsec / 1000;
  file->bytes = status.st_size;
  memcpy(file->name, name, strlen(name) + 1);
  return 0;
}

static int list_folder(int folder, Listing *listing) {
  int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC); /* with its own position */
  DIR *directory = own < 0 ? NULL : fdopendir(own);
  if (!directory) {
    int error = errno;
    if (own >= 0) close(own);
    return error;
  }
  int error = 0;
  for (struct dirent *item; !error && (item = readdir(directory));)
    error = list_file(folder, item->d_name, listing);
  closedir(directory);
  return error;
}

static int by_use(const void *a, const void *b) {
  int64_t first = ((const Listed *)a)->used_at, second = ((const Listed *)b)->used_at;
  return (first > second) - (first < second);
}

int disk_store_shrink(const DiskStore *store, int64_t max_bytes, DiskUsage *usage) {
  Listing listing = {0};
  int error = list_folder(store->folder, &listing);
  *usage = (DiskUsage){(int64_t)listing.count};
  for (size_t i = 0; i < listing.count; i++)
    usage->bytes += listing.files[i].bytes;
  if (listing.count) qsort(listing.files, listing.count, sizeof *listing.files, by_use);
  for (size_t i = 0; i < listing.count && (usage->bytes > max_bytes || !max_bytes); i++) {
    if (unlinkat(store->folder, listing.files[i].name, 0) != 0 && errno != ENOENT) {
      error = errno;
      continue;
    }
    usage->entries--;
    usage->bytes -= listing.files[i].bytes;
  }
  memory_free(listing.files);
  return error;
}

/* Listing the folder for each write would cost more than compiling. So a process clears some slack
 * in it, and lists it again when it has written that much. */
static void make_room(const DiskStore *store, int64_t bytes) {
  static Lock lock;
  static struct {
    dev_t device;
    ino_t folder;
    int64_t max_bytes, slack;
  } known;
  struct stat status;
  if (fstat(store->folder, &status) != 0) return;
  lock_acquire(&lock);
  if (known.device != status.st_dev || known.folder != status.st_ino ||
      known.max_bytes != store->max_bytes || known.slack < bytes) {
    int64_t slack = store->max_bytes / SLACK_FRACTION;
    if (slack < bytes) slack = bytes;
    DiskUsage usage;
    disk_store_shrink(store, store->max_bytes - slack, &usage);
    known.device = status.st_dev;
    known.folder = status.st_ino;
    known.max_bytes = store->max_bytes;
    known.slack = slack;
  }
  known.slack -= bytes;
  lock_release(&lock);
}

/* There is no fsync: what a power cut leaves fails its checksum. */
int disk_store_write(const DiskStore *store, Hash key, const void *payload, size_t bytes) {
  int64_t size = (int64_t)(sizeof(DiskHeader) + bytes);
  if (size > MAX_ENTRY_BYTES || size > store->max_bytes) return EFBIG;
  make_room(store, size);
  char name[NAME_CAPACITY], partial[2 * NAME_CAPACITY];
  entry_name(key, name);
  snprintf(partial, sizeof partial, "%s.%d-%" PRIx64, name, gettid(), clock_now());
  int file = openat(store->folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) return errno;
  DiskHeader header = disk_entry_header(key, payload, bytes);
  int error = file_write(file, &header, sizeof header);
  if (!error) error = file_write(file, payload, bytes);
  if (close(file) != 0 && !error) error = errno;
  if (!error && renameat(store->folder, partial, store->folder, name) != 0) error = errno;
  if (error) unlinkat(store->folder, partial, 0);
  return error;
}
