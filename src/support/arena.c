/* Memory that is freed all at once. */
#include "support/arena.h"

#include "support/error.h"
#include "support/memory.h"

#include <stdalign.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 2048, LARGEST_BLOCK_BYTES = 1 << 16, FIRST_ARRAY_CAPACITY = 4 };

struct ArenaBlock {
  ArenaBlock *previous;
  alignas(max_align_t) char bytes[];
};

lt_status arena_run(Arena *arena, void (*work)(void *context), void *context) {
  jmp_buf on_failure;
  jmp_buf *outer = arena->on_failure;
  arena->on_failure = &on_failure;
  if (setjmp(on_failure)) {
    arena->on_failure = outer;
    return error_status();
  }
  work(context);
  arena->on_failure = outer;
  return LT_OK;
}

void arena_fail(Arena *arena, lt_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status, format, arguments);
  va_end(arguments);
  longjmp(*arena->on_failure, 1);
}

static void add_block(Arena *arena, size_t needed) {
  size_t bytes = arena->bytes ? arena->bytes : FIRST_BLOCK_BYTES;
  if (bytes > LARGEST_BLOCK_BYTES) bytes = LARGEST_BLOCK_BYTES;
  if (bytes < needed) bytes = needed;
  ArenaBlock *block = memory_allocate(sizeof *block + bytes);
  if (!block) longjmp(*arena->on_failure, 1);
  block->previous = arena->blocks;
  arena->blocks = block;
  arena->next = block->bytes;
  arena->end = block->bytes + bytes;
  arena->bytes += bytes;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
    arena_fail(arena, LT_ERROR_MEMORY, "out of host memory (asked for %zu items)", count);
  bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!arena->next || bytes > (size_t)(arena->end - arena->next)) add_block(arena, bytes);
  void *items = arena->next;
  arena->next += bytes;
  return memset(items, 0, bytes);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *copy = arena_allocate(arena, count, size);
  return count ? memcpy(copy, items, count * size) : copy;
}

/* The capacity is not stored: it is the next power of two. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size) {
  if (count == 0) return arena_allocate(arena, FIRST_ARRAY_CAPACITY, size);
  if (count < FIRST_ARRAY_CAPACITY || (count & (count - 1))) return items;
  return memcpy(arena_allocate(arena, 2 * count, size), items, count * size);
}

void arena_rewind(Arena *arena, const Arena *earlier) {
  for (ArenaBlock *block = arena->blocks, *previous; block != earlier->blocks; block = previous) {
    previous = block->previous;
    memory_free(block);
  }
  *arena = *earlier;
}

void arena_free(Arena *arena) {
  arena_rewind(arena, &(Arena){0});
}
