/* A whole file in memory. */
#include "files/mapping.h"

#include "files/failure.h"
#include "support/integers.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A page fault also maps cached neighbours, as far as the page table of 2 MB that it falls in. */
enum { FAULT_REACH_BYTES = 2 << 20 };

/* The library never writes to the pages. They are writable, and private, because PyTorch ignores
 * DLPack's read-only flag, and its write would otherwise end the process. */
static lt_status map(int descriptor, Mapping *mapping) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return failure_of_system("read it", errno);
  if (!S_ISREG(status.st_mode))
    return failure_of_system("map what is not a regular file",
                             S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
  *mapping = (Mapping){1, NULL, status.st_size, status.st_dev, status.st_ino};
  if (mapping->size == 0) return LT_OK;
  mapping->data = mmap(NULL, (size_t)mapping->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  return mapping->data == MAP_FAILED ? failure_of_system("map it", errno) : LT_OK;
}

Mapping *mapping_open(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK); /* a FIFO would wait */
  if (descriptor < 0) {
    failure_of_system("open it", errno);
    return NULL;
  }
  Mapping *mapping = memory_allocate(sizeof *mapping);
  if (mapping && map(descriptor, mapping) != LT_OK) {
    memory_free(mapping);
    mapping = NULL;
  }
  close(descriptor);
  return mapping;
}

void mapping_release(void *context) {
  Mapping *mapping = context;
  if (!mapping || !references_drop(&mapping->references)) return;
  if (mapping->data) munmap((void *)mapping->data, (size_t)mapping->size);
  memory_free(mapping);
}

bool mapping_was_replaced(const Mapping *mapping, const char *path) {
  struct stat status;
  return stat(path, &status) == 0 &&
         (status.st_dev != mapping->device || status.st_ino != mapping->inode);
}

void mapping_drop(const Mapping *mapping, int64_t offset, int64_t bytes) {
  int64_t page = getpagesize();
  int64_t start = max_i64(offset - FAULT_REACH_BYTES, 0) / page * page;
  int64_t end = min_i64(offset + bytes + FAULT_REACH_BYTES, mapping->size);
  if (bytes) madvise((void *)(mapping->data + start), (size_t)(end - start), MADV_DONTNEED);
}
