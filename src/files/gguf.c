/* Reads and checks the header of a GGUF file. */
#include "files/gguf.h"

#include "files/gguf_cursor.h"
#include "ir/layout.h"
#include "support/integers.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_ENTRIES = 1 << 20, MAX_PAIRS = 1 << 16, DEFAULT_ALIGNMENT = 32 };

/* With an empty name, and no axes or a value of one byte. */
enum { SMALLEST_ENTRY_BYTES = 24, SMALLEST_PAIR_BYTES = 13 };

/* A row is a run of blocks. A type with only a name is not supported. */
typedef struct EntryType {
  const char *name;
  int64_t block_elements, block_bytes;
  lt_dtype dtype; /* if it is not quantised */
  BlockType block_type;
} EntryType;

static const EntryType entry_types[] = {
    [0] = {"F32", 1, 4, LT_FLOAT32},
    [1] = {"F16", 1, 2, LT_FLOAT16},
    [30] = {"BF16", 1, 2, LT_BFLOAT16},
    [2] = {"Q4_0", 32, 18, .block_type = BLOCK_Q4_0},
    [3] = {"Q4_1", 32, 20, .block_type = BLOCK_Q4_1},
    [6] = {"Q5_0", 32, 22, .block_type = BLOCK_Q5_0},
    [7] = {"Q5_1", 32, 24, .block_type = BLOCK_Q5_1},
    [8] = {"Q8_0", 32, 34, .block_type = BLOCK_Q8_0},
    [12] = {"Q4_K", 256, 144, .block_type = BLOCK_Q4_K},
    [13] = {"Q5_K", 256, 176, .block_type = BLOCK_Q5_K},
    [14] = {"Q6_K", 256, 210, .block_type = BLOCK_Q6_K},
    /* clang-format off */
    [9] = {"Q8_1"}, [10] = {"Q2_K"}, [11] = {"Q3_K"}, [15] = {"Q8_K"}, [16] = {"IQ2_XXS"},
    [17] = {"IQ2_XS"}, [18] = {"IQ3_XXS"}, [19] = {"IQ1_S"}, [20] = {"IQ4_NL"}, [21] = {"IQ3_S"},
    [22] = {"IQ2_S"}, [23] = {"IQ4_XS"}, [24] = {"I8"}, [25] = {"I16"}, [26] = {"I32"},
    [27] = {"I64"}, [28] = {"F64"}, [29] = {"IQ1_M"}, [31] = {"Q4_0_4_4"}, [32] = {"Q4_0_4_8"},
    [33] = {"Q4_0_8_8"}, [34] = {"TQ1_0"}, [35] = {"TQ2_0"}, [39] = {"MXFP4"}, [40] = {"NVFP4"},
    [41] = {"Q1_0"}, [42] = {"Q2_0"}, [43] = {"F8_E4M3"},
    /* clang-format on */
};

bool gguf_has_magic(const Mapping *mapping) {
  return mapping->size >= 4 && memcmp(mapping->data, "GGUF", 4) == 0;
}

static void read_version(Cursor *cursor) {
  uint32_t version = (uint32_t)cursor_integer(cursor, 4), swapped = __builtin_bswap32(version);
  if (swapped == 2 || swapped == 3)
    arena_fail(cursor->arena, LT_ERROR_UNSUPPORTED, "big-endian GGUF is not supported");
  if (version != 2 && version != 3)
    arena_fail(cursor->arena, LT_ERROR_UNSUPPORTED,
               "GGUF version %" PRIu32 " is not supported, only 2 and 3", version);
}

static size_t read_count(Cursor *cursor, const char *what, int limit) {
  uint64_t count = cursor_integer(cursor, 8);
  if (count > (uint64_t)limit)
    arena_fail(cursor->arena, LT_ERROR_LIMIT, "%" PRIu64 " %s are past the limit of %d", count,
               what, limit);
  return count;
}

static const char *read_name(Cursor *cursor) {
  size_t length;
  const char *bytes = cursor_string(cursor, &length);
  char *name = memcpy(arena_allocate(cursor->arena, length + 1, 1), bytes, length);
  if (strlen(name) != length)
    arena_fail(cursor->arena, LT_ERROR_FORMAT, "the name that begins " QUOTED " holds a NUL", name);
  return name;
}

static EntryType read_type(Cursor *cursor) {
  uint64_t code = cursor_integer(cursor, 4);
  if (code < COUNT_OF(entry_types) && entry_types[code].name) return entry_types[code];
  char name[32];
  snprintf(name, sizeof name, "number %" PRIu64, code);
  return (EntryType){arena_copy(cursor->arena, name, sizeof name, 1)};
}

static int64_t data_bytes(Arena *arena, const Entry *entry, const EntryType *type) {
  int64_t row = entry->rank ? entry->shape[entry->rank - 1] : 1;
  if (row % type->block_elements)
    arena_fail(arena, LT_ERROR_FORMAT,
               QUOTED " has rows of %" PRId64 " elements, and %s has blocks of %" PRId64,
               entry->name, row, type->name, type->block_elements);
  return shape_size(entry->shape, entry->rank) / type->block_elements * type->block_bytes;
}

/* Its offset still counts from the start of the data. */
static Entry read_entry(lt_file *file, Cursor *cursor, int64_t alignment) {
  Entry entry = {.name = read_name(cursor)};
  int64_t shape[LT_MAX_RANK];
  size_t rank = cursor_integer(cursor, 4);
  if (rank > LT_MAX_RANK)
    arena_fail(&file->arena, LT_ERROR_LIMIT, QUOTED ": rank %zu is past the limit of %d",
               entry.name, rank, LT_MAX_RANK);
  for (size_t axis = rank; axis-- > 0;)
    shape[axis] = (int64_t)cursor_integer(cursor, 8);

  EntryType type = read_type(cursor);
  entry.type_name = type.name;
  entry.dtype = type.dtype;
  entry.block_type = type.block_type;
  entry.kind = !type.block_bytes ? LT_ENTRY_UNSUPPORTED
               : type.dtype      ? LT_ENTRY_TENSOR
                                 : LT_ENTRY_QUANTIZED;
  contents_set_shape(file, &entry, shape, rank);
  if (type.block_bytes) entry.bytes = data_bytes(&file->arena, &entry, &type);

  uint64_t offset = cursor_integer(cursor, 8);
  if (offset > INT64_MAX / 2 || offset % (uint64_t)alignment)
    arena_fail(&file->arena, LT_ERROR_FORMAT,
               QUOTED " has the offset %" PRIu64 ", which is too large or no multiple of %" PRId64,
               entry.name, offset, alignment);
  entry.offset = (int64_t)offset;
  return entry;
}

static int64_t alignment_of(Arena *arena, const Pair *pair) {
  bool is_in_range = pair->is_number && pair->number >= 1 && pair->number <= UINT32_MAX;
  int64_t alignment = is_in_range ? (int64_t)pair->number : 0;
  if (!is_in_range || (double)alignment != pair->number || (alignment & (alignment - 1)))
    arena_fail(arena, LT_ERROR_FORMAT, "%s is not a power of two of 32 bits", pair->key);
  return alignment;
}

void gguf_read(lt_file *file, Mapping *mapping) {
  Arena *arena = &file->arena;
  int64_t reach = min_i64(mapping->size, GGUF_MAX_HEADER_BYTES), alignment = DEFAULT_ALIGNMENT;
  Cursor cursor = {arena, mapping->data + 4, mapping->data + reach, reach < mapping->size};
  read_version(&cursor);
  file->entry_count = read_count(&cursor, "entries", MAX_ENTRIES);
  file->pair_count = read_count(&cursor, "keys", MAX_PAIRS);

  cursor_require(&cursor, file->pair_count, SMALLEST_PAIR_BYTES);
  file->pairs = arena_allocate(arena, file->pair_count, sizeof *file->pairs);
  for (Pair *pair = file->pairs; pair < file->pairs + file->pair_count; pair++) {
    *pair = cursor_pair(&cursor, read_name(&cursor));
    if (strcmp(pair->key, "general.alignment") == 0) alignment = alignment_of(arena, pair);
  }

  cursor_require(&cursor, file->entry_count, SMALLEST_ENTRY_BYTES);
  file->entries = arena_allocate(arena, file->entry_count, sizeof *file->entries);
  for (size_t i = 0; i < file->entry_count; i++)
    file->entries[i] = read_entry(file, &cursor, alignment);

  int64_t start = round_up(cursor.next - mapping->data, alignment);
  for (size_t i = 0; i < file->entry_count; i++) {
    file->entries[i].mapping = mapping;
    file->entries[i].offset += start;
  }
  contents_check_ranges(file, mapping, file->entries, file->entry_count, start, false);
}
