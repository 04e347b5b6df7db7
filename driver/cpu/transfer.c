/* Copies and fills of host memory. */
#include "driver/cpu/transfer.h"

#include "driver/command.h"
#include "driver/cpu/host.h"
#include "driver/cpu/pool.h"
#include "support/clock.h"
#include "support/integers.h"

#include <immintrin.h>

/* Several microseconds of work, which pays for handing it to another thread. */
enum { BLOCK_BYTES = 256 << 10 };

static Transfer blocks_of(const Transfer *whole, uint64_t begin, uint64_t end) {
  size_t start = begin * BLOCK_BYTES;
  size_t stop = (size_t)min_i64((int64_t)end * BLOCK_BYTES, (int64_t)whole->bytes);
  return (Transfer){whole->destination + start, whole->source, stop - start};
}

static void copy_blocks(const void *whole, uint64_t begin, uint64_t end) {
  Transfer part = blocks_of(whole, begin, end);
  memcpy(part.destination, part.source + begin * BLOCK_BYTES, part.bytes);
}

/* Stores past the caches, and so does not first fetch the destination. memcpy would too, but it
 * sees only a part of the copy. */
static void stream_blocks(const void *whole, uint64_t begin, uint64_t end) {
  enum { LINE = 64, LOOKAHEAD = 2048 };
  Transfer part = blocks_of(whole, begin, end);
  const char *source = part.source + begin * BLOCK_BYTES;
  size_t at = (size_t)min_i64((int64_t)(-(uintptr_t)part.destination % LINE), (int64_t)part.bytes);
  memcpy(part.destination, source, at);
  for (; at + LOOKAHEAD < part.bytes; at += LINE) {
    __builtin_prefetch(source + at + LOOKAHEAD);
    for (size_t i = at; i < at + LINE; i += sizeof(__m128i))
      _mm_stream_si128((__m128i *)(part.destination + i),
                       _mm_loadu_si128((const __m128i *)(source + i)));
  }
  memcpy(part.destination + at, source + at, part.bytes - at);
  _mm_sfence();
}

/* The source is COMMAND_MAX_PATTERN bytes to repeat. */
static void fill_blocks(const void *whole, uint64_t begin, uint64_t end) {
  Transfer part = blocks_of(whole, begin, end);
  if (memcmp(part.source, part.source + 1, COMMAND_MAX_PATTERN - 1) == 0) {
    memset(part.destination, part.source[0], part.bytes);
    return;
  }
  size_t at = 0;
  for (; at + COMMAND_MAX_PATTERN <= part.bytes; at += COMMAND_MAX_PATTERN)
    memcpy(part.destination + at, part.source, COMMAND_MAX_PATTERN);
  memcpy(part.destination + at, part.source, part.bytes - at);
}

static void run(CpuTask task, Transfer transfer) {
  cpu_pool_run(task, &transfer, (uint64_t)divide_up((int64_t)transfer.bytes, BLOCK_BYTES));
}

static bool outgrows_caches(size_t bytes) {
  return bytes > cpu_host_cache_bytes(2) / 2;
}

void cpu_copy(char *destination, const char *source, size_t bytes) {
  uintptr_t distance = (uintptr_t)destination - (uintptr_t)source;
  if (distance < bytes || -distance < bytes)
    memmove(destination, source, bytes);
  else
    run(outgrows_caches(bytes) ? stream_blocks : copy_blocks,
        (Transfer){destination, source, bytes});
}

void cpu_fill(char *destination, const char *pattern, size_t pattern_bytes, size_t bytes) {
  char repeated[COMMAND_MAX_PATTERN];
  for (size_t i = 0; i < sizeof repeated; i++)
    repeated[i] = pattern[i & (pattern_bytes - 1)];
  run(fill_blocks, (Transfer){destination, repeated, bytes});
}

void cpu_write_time(char *destination) {
  uint64_t now = (uint64_t)clock_now();
  memcpy(destination, &now, sizeof now);
}
