/* The CPU's buffers: small ones from the heap, large ones on huge pages of their own. */
#include "driver/cpu/memory.h"

#include "driver/cpu/work_item.h"
#include "driver/driver.h"
#include "support/integers.h"
#include "support/memory.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
  CACHE_LINE_BYTES = 64,
  PAGE_BYTES = 4 << 10,
  HUGE_PAGE_BYTES = 2 << 20,
  SCRATCH_BYTES = 2 * CPU_PRIVATE_BYTES + WORK_ITEM_MEMORY_ALIGNMENT,
};

static size_t padding_to_align(const void *address, size_t alignment) {
  return -(uintptr_t)address & (alignment - 1);
}

/* Only an aligned range can be given huge pages, so this maps more and trims it. */
static char *map_huge(size_t bytes, size_t alignment) {
  alignment = (size_t)max_i64((int64_t)alignment, HUGE_PAGE_BYTES);
  bytes = (size_t)round_up((int64_t)bytes, PAGE_BYTES);
  char *mapping =
      mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  size_t padding = padding_to_align(mapping, alignment);
  char *start = mapping + padding;
  if (padding) munmap(mapping, padding);
  munmap(start + bytes, alignment - padding);
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

ze_result_t cpu_memory_allocate(Allocation *allocation, size_t alignment) {
  if (alignment < CACHE_LINE_BYTES) alignment = CACHE_LINE_BYTES;
  char *address;
  if (allocation->bytes >= HUGE_PAGE_BYTES) {
    address = map_huge(allocation->bytes, alignment);
  } else {
    address = allocation->native = memory_allocate(allocation->bytes + alignment - 1);
    if (address) address += padding_to_align(address, alignment);
  }
  allocation->address = address;
  if (address) return ZE_RESULT_SUCCESS;
  return driver_fail(allocation->type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                             : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                     "no memory for %zu bytes", allocation->bytes);
}

void cpu_memory_release(const Allocation *allocation) {
  if (allocation->native)
    memory_free(allocation->native);
  else
    munmap(allocation->address, allocation->bytes);
}

static pthread_key_t scratch_key;
static bool has_scratch_key;

static void release_scratch(void *scratch) {
  munmap(scratch, SCRATCH_BYTES);
}

__attribute__((constructor)) static void create_scratch_key(void) {
  has_scratch_key = pthread_key_create(&scratch_key, release_scratch) == 0;
}

char *cpu_memory_scratch(void) {
  if (!has_scratch_key) return NULL;
  char *scratch = pthread_getspecific(scratch_key);
  if (scratch) return scratch;
  scratch = map_huge(SCRATCH_BYTES, 0);
  if (!scratch || pthread_setspecific(scratch_key, scratch) == 0) return scratch;
  release_scratch(scratch);
  return NULL;
}
