/* Memory that is freed all at once, for passes that build many small things.
 *
 * Allocation happens only inside arena_run, and never returns NULL: a failure unwinds to arena_run.
 * So code under it must hold no lock and no memory from elsewhere. */
#pragma once

#include "lazytensor.h"

#include <setjmp.h>

typedef struct ArenaBlock ArenaBlock;

/* Zero-initialise to get an empty arena. */
typedef struct Arena {
  ArenaBlock *blocks;
  char *next, *end;
  size_t bytes; /* taken from the system so far */
  jmp_buf *on_failure;
} Arena;

/* Calls work(context). Returns LT_OK, or the status of the failure that cut it short. */
lt_status arena_run(Arena *arena, void (*work)(void *context), void *context);

/* Sets the thread's error and unwinds to arena_run. */
_Noreturn void arena_fail(Arena *arena, lt_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed, and aligned for any scalar. */
void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
void arena_free(Arena *arena);

/* Frees what was allocated since `earlier` was copied from the arena. Nothing may point into it. */
void arena_rewind(Arena *arena, const Arena *earlier);

/* Makes room for one more item in an array that has only ever grown through this function. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size);

/* Appends to the array `items` of `count` elements, and yields the new element's index. */
#define ARENA_PUSH(arena, items, count, ...)                                                       \
  ((items) = arena_grow(arena, items, count, sizeof *(items)), (items)[count] = (__VA_ARGS__),     \
   (count)++)
