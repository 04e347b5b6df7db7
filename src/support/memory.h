/* The one host allocator. Tests make its Nth call fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each returns NULL on failure, with the thread's error set to LT_ERROR_MEMORY. */
void *memory_allocate(size_t bytes);
void *memory_allocate_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
void memory_free(void *block);

/* An allocation that fails calls `reclaim`, and is tried again if that freed something. Set it at
 * load time. It is called with whatever locks the allocating thread holds. */
void memory_set_reclaimer(bool (*reclaim)(void));

/* Makes the allocation that follows `count` more successes fail; -1 disarms. Returns what was
 * left of the previous count, so -1 tells a test that its failure was reached. */
int64_t memory_fail_after(int64_t count);

/* Starts loading a small block into the cache, so that the misses on several blocks overlap. */
static inline void memory_prefetch(const void *block, size_t bytes) {
  const size_t line_bytes = 64;
#pragma GCC unroll 8
  for (size_t offset = 0; offset < bytes; offset += line_bytes)
    __builtin_prefetch((const char *)block + offset);
  __asm__ volatile(""); /* or gcc drops the calls of a function that does nothing else */
}
