/* The one host allocator. */
#include "support/memory.h"

#include "support/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t successes_left = -1;
static bool (*reclaimer)(void);

static bool failure_is_due(void) {
  if (atomic_load_explicit(&successes_left, memory_order_relaxed) < 0) return false;
  return atomic_fetch_sub(&successes_left, 1) == 0;
}

void memory_set_reclaimer(bool (*reclaim)(void)) {
  reclaimer = reclaim;
}

static void *ask_system(void *block, size_t bytes, bool is_zeroed) {
  if (is_zeroed) return calloc(1, bytes);
  return block ? realloc(block, bytes) : malloc(bytes);
}

static void *obtain(void *block, size_t bytes, bool is_zeroed) {
  bool is_possible = !failure_is_due() && bytes <= PTRDIFF_MAX;
  void *result = is_possible ? ask_system(block, bytes, is_zeroed) : NULL;
  if (!result && is_possible && reclaimer && reclaimer())
    result = ask_system(block, bytes, is_zeroed);
  if (!result) error_set(LT_ERROR_MEMORY, "out of host memory (asked for %zu bytes)", bytes);
  return result;
}

/* Never 0, for which malloc may give NULL; SIZE_MAX on overflow, which is refused. */
static size_t array_bytes(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes)) return SIZE_MAX;
  return bytes ? bytes : 1;
}

void *memory_allocate(size_t bytes) {
  return obtain(NULL, bytes ? bytes : 1, false);
}

void *memory_allocate_zeroed(size_t count, size_t size) {
  return obtain(NULL, array_bytes(count, size), true);
}

void *memory_resize(void *block, size_t count, size_t size) {
  return obtain(block, array_bytes(count, size), false);
}

void memory_free(void *block) {
  free(block);
}

int64_t memory_fail_after(int64_t count) {
  return atomic_exchange(&successes_left, count);
}
