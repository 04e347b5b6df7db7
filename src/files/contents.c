/* What the readers share: mappings, shapes, ranges and lookups by name. */
#include "files/contents.h"

#include "files/failure.h"
#include "graph/shape.h"
#include "support/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Mapping *contents_map(lt_file *file, const char *path) {
  file->path = arena_copy(&file->arena, path, strlen(path) + 1, 1);
  size_t slot = ARENA_PUSH(&file->arena, file->mappings, file->mapping_count, NULL);
  if (!(file->mappings[slot] = mapping_open(path))) failure_unwind(&file->arena);
  return file->mappings[slot];
}

void contents_set_shape(lt_file *file, Entry *entry, const int64_t *shape, size_t rank) {
  lt_dtype dtype = entry->kind == LT_ENTRY_TENSOR ? entry->dtype : LT_FLOAT32;
  lt_status status = shape_check(shape, rank, dtype);
  if (status != LT_OK)
    arena_fail(&file->arena, status == LT_ERROR_LIMIT ? status : LT_ERROR_FORMAT, QUOTED ": %s",
               entry->name, error_message());
  entry->rank = (int)rank;
  entry->shape = arena_copy(&file->arena, shape, rank, sizeof *shape);
}

static int compare_ranges(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
  return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

void contents_check_ranges(lt_file *file, const Mapping *mapping, const Entry *entries,
                           size_t count, int64_t start, bool is_dense) {
  Arena *arena = &file->arena;
  Entry *sorted = arena_copy(arena, entries, count, sizeof *entries);
  qsort(sorted, count, sizeof *sorted, compare_ranges);
  int64_t end = start;
  for (const Entry *entry = sorted; entry < sorted + count; entry++) {
    if (entry->bytes > mapping->size - entry->offset)
      arena_fail(arena, LT_ERROR_FORMAT,
                 "it is truncated: " QUOTED " ends at byte %" PRIu64 ", and the file at %" PRId64,
                 entry->name, (uint64_t)entry->offset + (uint64_t)entry->bytes, mapping->size);
    if (entry->offset < end)
      arena_fail(arena, LT_ERROR_FORMAT, "the data of " QUOTED " overlaps that of " QUOTED,
                 entry->name, entry[-1].name);
    if (is_dense && entry->offset > end)
      arena_fail(arena, LT_ERROR_FORMAT, "%" PRId64 " bytes before " QUOTED " belong to no entry",
                 entry->offset - end, entry->name);
    end = entry->offset + entry->bytes;
  }
  if (is_dense && end < mapping->size)
    arena_fail(arena, LT_ERROR_FORMAT, "the last %" PRId64 " bytes belong to no entry",
               mapping->size - end);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(**(const char *const *const *)a, **(const char *const *const *)b);
}

Lookup lookup_build(Arena *arena, const void *items, size_t count, size_t size) {
  const char *const **sorted = arena_allocate(arena, count, sizeof *sorted);
  for (size_t i = 0; i < count; i++)
    sorted[i] = (const void *)((const char *)items + i * size);
  qsort(sorted, count, sizeof *sorted, compare_names);
  for (size_t i = 1; i < count; i++)
    if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
      arena_fail(arena, LT_ERROR_FORMAT, QUOTED " appears twice", *sorted[i]);
  return (Lookup){sorted, count};
}

const void *lookup_find(const Lookup *lookup, const char *name) {
  const char *const *item = &name;
  const char *const **found =
      name ? bsearch(&item, lookup->sorted, lookup->count, sizeof item, compare_names) : NULL;
  return found ? *found : NULL;
}
