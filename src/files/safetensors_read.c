/* Reads and checks the header of one safetensors file. */
#include "files/safetensors.h"
#include "graph/shape.h"
#include "ir/layout.h"

#include <inttypes.h>
#include <string.h>

const char *const safetensors_dtypes[DTYPE_COUNT] = {
    [LT_BOOL] = "BOOL",   [LT_INT8] = "I8",      [LT_INT16] = "I16",     [LT_INT32] = "I32",
    [LT_INT64] = "I64",   [LT_UINT8] = "U8",     [LT_UINT16] = "U16",    [LT_UINT32] = "U32",
    [LT_UINT64] = "U64",  [LT_FLOAT16] = "F16",  [LT_BFLOAT16] = "BF16", [LT_FLOAT32] = "F32",
    [LT_FLOAT64] = "F64", [LT_COMPLEX64] = "C64"};

static lt_dtype dtype_called(const char *name) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    if (safetensors_dtypes[dtype] && strcmp(safetensors_dtypes[dtype], name) == 0) return dtype;
  return LT_DTYPE_DEFAULT;
}

static const int64_t *read_sizes(Arena *arena, const char *name, const json_t *description,
                                 const char *field, size_t *count) {
  const json_t *array = json_object_get(description, field);
  bool is_valid = json_is_array(array);
  *count = json_array_size(array);
  int64_t *sizes = arena_allocate(arena, *count, sizeof *sizes);
  for (size_t i = 0; is_valid && i < *count; i++) {
    const json_t *item = json_array_get(array, i);
    sizes[i] = json_integer_value(item);
    is_valid = json_is_integer(item) && sizes[i] >= 0;
  }
  if (!is_valid)
    arena_fail(arena, LT_ERROR_FORMAT, QUOTED " needs \"%s\", as a list of integers from 0 up",
               name, field);
  return sizes;
}

static Entry read_entry(lt_file *file, const char *name, const json_t *description, int64_t start) {
  Arena *arena = &file->arena;
  Entry entry = {name, json_arena_name(json_object_get(description, "dtype"))};
  if (!entry.type_name) arena_fail(arena, LT_ERROR_FORMAT, QUOTED " needs a \"dtype\"", name);
  entry.dtype = dtype_called(entry.type_name);
  entry.kind = entry.dtype ? LT_ENTRY_TENSOR : LT_ENTRY_UNSUPPORTED;

  size_t count;
  const int64_t *shape = read_sizes(arena, name, description, "shape", &count);
  contents_set_shape(file, &entry, shape, count);

  const int64_t *range = read_sizes(arena, name, description, "data_offsets", &count);
  if (count != 2 || range[0] > range[1] || range[1] > INT64_MAX - start)
    arena_fail(arena, LT_ERROR_FORMAT, "the \"data_offsets\" of " QUOTED " are no start and end",
               name);
  entry.offset = start + range[0];
  entry.bytes = range[1] - range[0];
  if (entry.dtype && entry.bytes != shape_size(shape, entry.rank) * dtype_bytes(entry.dtype))
    arena_fail(arena, LT_ERROR_FORMAT, QUOTED " has %" PRId64 " bytes, which do not make %s %s",
               name, entry.bytes, entry.type_name, shape_text(shape, entry.rank).text);
  return entry;
}

static uint64_t read_header_length(lt_file *file, const Mapping *mapping) {
  static const char pointer_start[] = "version https://git-lfs";
  Arena *arena = &file->arena;
  uint64_t length;
  if (mapping->size <= (int64_t)sizeof length)
    arena_fail(arena, LT_ERROR_FORMAT, "it is truncated: it has only %" PRId64 " bytes",
               mapping->size);
  if (mapping->size >= (int64_t)sizeof pointer_start &&
      memcmp(mapping->data, pointer_start, sizeof pointer_start - 1) == 0)
    arena_fail(arena, LT_ERROR_FORMAT, "it is a Git LFS pointer; fetch it with git lfs pull");

  memcpy(&length, mapping->data, sizeof length);
  bool fits = length <= (uint64_t)mapping->size - sizeof length;
  if (!fits && mapping->data[sizeof length] != '{')
    arena_fail(arena, LT_ERROR_FORMAT, "it is neither safetensors nor GGUF");
  json_arena_count(arena, &file->json_bytes, length);
  if (!fits)
    arena_fail(arena, LT_ERROR_FORMAT,
               "it is truncated: the header has %" PRIu64 " bytes, and the file %" PRId64, length,
               mapping->size);
  return length;
}

json_t *safetensors_read(lt_file *file, Mapping *mapping) {
  Arena *arena = &file->arena;
  uint64_t length = read_header_length(file, mapping);
  int64_t start = (int64_t)(sizeof length + length);
  json_t *header = json_arena_parse(arena, mapping->data + sizeof length, length, "header");

  size_t first = file->entry_count;
  const char *name;
  json_t *description;
  json_object_foreach(header, name, description) {
    if (strcmp(name, SAFETENSORS_METADATA) == 0) continue;
    Entry entry = read_entry(file, name, description, start);
    entry.mapping = mapping;
    ARENA_PUSH(arena, file->entries, file->entry_count, entry);
  }
  size_t count = file->entry_count - first;
  contents_check_ranges(file, mapping, count ? file->entries + first : NULL, count, start, true);

  json_t *metadata = json_object_get(header, SAFETENSORS_METADATA);
  if (!metadata || json_is_null(metadata)) return NULL;
  if (!json_is_object(metadata))
    arena_fail(arena, LT_ERROR_FORMAT, SAFETENSORS_METADATA " is not an object");
  return metadata;
}

void safetensors_set_metadata(lt_file *file, json_t *metadata) {
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    Pair pair = {key, ENCODING_STRING, json_string_value(value), json_string_length(value)};
    if (!pair.bytes) {
      pair.encoding = ENCODING_JSON;
      pair.bytes = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
      pair.length = strlen(pair.bytes);
      pair.is_number = json_is_number(value) || json_is_boolean(value);
      pair.number = json_is_true(value) ? 1 : json_number_value(value);
    }
    ARENA_PUSH(&file->arena, file->pairs, file->pair_count, pair);
  }
}
