/* safetensors: the 64-bit length of a header, the header in JSON, and then the data with no gaps.
 * Shards are such files, with a JSON index whose "weight_map" gives the shard of each entry. */
#pragma once

#include "files/contents.h"
#include "files/json_arena.h"
#include "ir/dtype.h"

#define SAFETENSORS_METADATA "__metadata__"

/* NULL for a dtype that the format lacks. */
extern const char *const safetensors_dtypes[DTYPE_COUNT];

/* Adds the entries to the file. Returns the metadata, or NULL if there is none. */
json_t *safetensors_read(lt_file *file, Mapping *mapping);

/* The same for the index at file->path, and its shards. */
json_t *safetensors_read_index(lt_file *file, Mapping *mapping);

/* Parses an index, which then has a "weight_map" that is an object. */
json_t *safetensors_parse_index(Arena *arena, const Mapping *mapping, int64_t *json_bytes);

/* Makes the members of an object, or of NULL, the file's pairs. */
void safetensors_set_metadata(lt_file *file, json_t *metadata);

/* The most files that an index may name. Each takes one of the process's 65,530 mappings. */
enum { SAFETENSORS_MAX_SHARDS = 4096 };
