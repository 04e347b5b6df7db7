/* The one host allocator. */
#include "support/memory.h"

#include "support/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t successes_left = -1;

static bool failure_is_due(void) {
  if (atomic_load_explicit(&successes_left, memory_order_relaxed) < 0) return false;
  return atomic_fetch_sub(&successes_left, 1) == 0;
}

static void *checked(void *block, size_t bytes) {
  if (!block) error_set(LT_ERROR_MEMORY, "out of host memory (asked for %zu bytes)", bytes);
  return block;
}

/* Never 0, for which malloc may give NULL; SIZE_MAX on overflow, which malloc refuses. */
static size_t array_bytes(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes)) return SIZE_MAX;
  return bytes ? bytes : 1;
}

void *memory_allocate(size_t bytes) {
  return checked(failure_is_due() ? NULL : malloc(bytes ? bytes : 1), bytes);
}

void *memory_allocate_zeroed(size_t count, size_t size) {
  size_t bytes = array_bytes(count, size);
  return checked(failure_is_due() || bytes == SIZE_MAX ? NULL : calloc(1, bytes), bytes);
}

void *memory_resize(void *block, size_t count, size_t size) {
  size_t bytes = array_bytes(count, size);
  return checked(failure_is_due() || bytes == SIZE_MAX ? NULL : realloc(block, bytes), bytes);
}

void memory_free(void *block) {
  free(block);
}

int64_t memory_fail_after(int64_t count) {
  return atomic_exchange(&successes_left, count);
}
