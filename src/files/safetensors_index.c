/* Reads an index of safetensors shards, and the shards that it names. */
#include "files/paths.h"
#include "files/safetensors.h"

#include <string.h>

json_t *safetensors_parse_index(Arena *arena, const Mapping *mapping, int64_t *json_bytes) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  size_t length = (size_t)mapping->size, mark = sizeof byte_order_mark - 1;
  if (length == 0) arena_fail(arena, LT_ERROR_FORMAT, "the index is empty");
  json_arena_count(arena, json_bytes, length);
  if (length < mark || memcmp(mapping->data, byte_order_mark, mark) != 0) mark = 0;
  json_t *index = json_arena_parse(arena, mapping->data + mark, length - mark, "index");
  if (!json_is_object(json_object_get(index, "weight_map")))
    arena_fail(arena, LT_ERROR_FORMAT, "it is no index of shards, as it has no \"weight_map\"");
  return index;
}

/* From each shard's name to the list of its entries' names. */
static json_t *group_by_shard(Arena *arena, json_t *weight_map) {
  json_t *shards = json_object(), *value;
  const char *name;
  json_object_foreach(weight_map, name, value) {
    const char *shard = json_arena_name(value);
    if (!shard || !paths_stays_inside(shard))
      arena_fail(arena, LT_ERROR_FORMAT,
                 "the shard of " QUOTED " is not the name of a file inside the index's folder",
                 name);
    if (!json_object_get(shards, shard)) json_object_set_new(shards, shard, json_array());
    json_array_append_new(json_object_get(shards, shard), json_string(name));
  }
  if (json_object_size(shards) > SAFETENSORS_MAX_SHARDS)
    arena_fail(arena, LT_ERROR_LIMIT, "%zu shards are past the limit of %d",
               json_object_size(shards), SAFETENSORS_MAX_SHARDS);
  return shards;
}

/* Of the entries from `first` on, keeps those that are named. */
static void keep_entries(lt_file *file, size_t first, const json_t *names) {
  Arena *arena = &file->arena;
  size_t count = file->entry_count - first;
  const Entry *all = arena_copy(arena, count ? file->entries + first : NULL, count, sizeof *all);
  Lookup lookup = lookup_build(arena, all, count, sizeof *all);
  file->entry_count = first;
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *name = json_string_value(json_array_get(names, i));
    const Entry *entry = lookup_find(&lookup, name);
    if (!entry)
      arena_fail(arena, LT_ERROR_FORMAT, "the index puts " QUOTED " here, but it is missing", name);
    file->entries[file->entry_count++] = *entry;
  }
}

json_t *safetensors_read_index(lt_file *file, Mapping *mapping) {
  Arena *arena = &file->arena;
  const char *path = file->path, *shard;
  json_t *index = safetensors_parse_index(arena, mapping, &file->json_bytes);
  json_t *shards = group_by_shard(arena, json_object_get(index, "weight_map")), *names;
  json_t *metadata = json_object();
  json_object_update(metadata, json_object_get(index, "metadata"));
  json_object_foreach(shards, shard, names) {
    size_t first = file->entry_count;
    json_t *own = safetensors_read(file, contents_map(file, paths_beside(arena, path, shard)));
    json_object_update_missing(metadata, own);
    keep_entries(file, first, names);
  }
  file->path = path;
  return metadata;
}
