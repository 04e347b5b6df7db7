/* What an open file holds, whatever its format.
 *
 * The readers fill it under its arena, so they report a bad file with arena_fail. After that only
 * its atomic fields change, and any thread may use it. */
#pragma once

#include "files/mapping.h"
#include "ops/quantized_blocks.h"
#include "support/arena.h"

/* How a message shows a name from a file, which may be of any length. */
#define QUOTED "'%.100s'"

typedef struct Entry {
  const char *name, *type_name; /* the type as the format spells it */
  lt_entry_kind kind;
  lt_dtype dtype;       /* of a tensor */
  BlockType block_type; /* of a quantised entry */
  int rank;
  const int64_t *shape;
  Mapping *mapping;
  int64_t offset, bytes; /* within the mapping */

  /* In a file of programs. */
  uint64_t hash;
  atomic_bool is_intact;               /* it has been found to have that hash */
  struct SharedTensor *_Atomic shared; /* see entries_shared_tensor */
} Entry;

typedef enum Encoding {
  ENCODING_STRING,
  ENCODING_JSON,
  ENCODING_GGUF /* a type and a value, as in the file */
} Encoding;

/* One item of the metadata. */
typedef struct Pair {
  const char *key;
  Encoding encoding;
  const char *bytes;
  size_t length;
  bool is_number;
  double number;
} Pair;

/* Finds entries by name, or pairs by key. It points at the name with which each begins. */
typedef struct Lookup {
  const char *const **sorted;
  size_t count;
} Lookup;

struct lt_file {
  Arena arena;
  const char *path; /* while it is being opened, that of the part that is being read */
  Mapping **mappings;
  Entry *entries;
  Pair *pairs;
  size_t mapping_count, entry_count, pair_count;
  Lookup names, keys;
  struct json_t *manifest; /* of a file of programs, else NULL */
  int64_t json_bytes;      /* parsed so far, of an index and its shards */
};

/* Maps a file for as long as `file` is open, and makes it file->path. */
Mapping *contents_map(lt_file *file, const char *path);

/* Gives the entry a copy of the shape, which must be within the library's limits. */
void contents_set_shape(lt_file *file, Entry *entry, const int64_t *shape, size_t rank);

/* Checks that entries of one mapping do not overlap, and lie between `start` and its end. With
 * `is_dense`, they must also fill that range. */
void contents_check_ranges(lt_file *file, const Mapping *mapping, const Entry *entries,
                           size_t count, int64_t start, bool is_dense);

/* Over an array of entries or pairs. It fails if two have one name. */
Lookup lookup_build(Arena *arena, const void *items, size_t count, size_t size);

/* NULL if there is none. */
const void *lookup_find(const Lookup *lookup, const char *name);

static inline Entry *contents_find(const lt_file *file, const char *name) {
  return (Entry *)lookup_find(&file->names, name);
}
