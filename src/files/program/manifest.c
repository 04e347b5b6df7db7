/* Reads the manifest, as a file of saved programs is opened. */
#include "files/program/format.h"

#include <stdlib.h>
#include <string.h>

static void check_version(Arena *arena, const json_t *value) {
  const char *text = json_arena_name(value);
  char *end = NULL;
  long version = text ? strtol(text, &end, 10) : 0;
  if (version < 1 || *end) arena_fail(arena, LT_ERROR_FORMAT, "it is damaged: it has no version");
  if (version > FORMAT_VERSION)
    arena_fail(arena, LT_ERROR_UNSUPPORTED,
               "its programs have format version %ld, and lazytensor %s reads up to version %d",
               version, lt_version(), FORMAT_VERSION);
}

static void mark_entries(lt_file *file, const json_t *manifest) {
  const json_t *hashes = json_object_get(manifest, "hashes");
  if (json_object_size(hashes) != file->entry_count)
    arena_fail(&file->arena, LT_ERROR_FORMAT, "it is damaged: its manifest has other entries");
  for (Entry *entry = file->entries; entry < file->entries + file->entry_count; entry++) {
    if (!format_parse_bits(json_object_get(hashes, entry->name), &entry->hash) ||
        entry->kind != LT_ENTRY_TENSOR)
      arena_fail(&file->arena, LT_ERROR_FORMAT, "it is damaged: its manifest lacks " QUOTED,
                 entry->name);
    if (entry->name[0] == FORMAT_PRIVATE_PREFIX[0]) continue;
    entry->kind = LT_ENTRY_PROGRAM;
    entry->type_name = "program";
  }
}

void manifest_read(lt_file *file, json_t *metadata) {
  Arena *arena = &file->arena;
  const json_t *version = json_object_get(metadata, FORMAT_VERSION_KEY);
  const json_t *text = json_object_get(metadata, FORMAT_MANIFEST_KEY);
  if (!version && !text) return;
  check_version(arena, version);
  uint64_t checksum;
  if (!format_parse_bits(json_object_get(metadata, FORMAT_CHECKSUM_KEY), &checksum) ||
      checksum != format_checksum(arena, metadata) || !json_is_string(text))
    arena_fail(arena, LT_ERROR_FORMAT, "it is damaged: its metadata does not match its checksum");
  file->manifest =
      json_arena_parse(arena, json_string_value(text), json_string_length(text), "manifest");
  mark_entries(file, file->manifest);
}

bool manifest_is_intact(Entry *entry) {
  if (!entry->is_intact)
    entry->is_intact = XXH3_64bits(entry_data(entry), (size_t)entry->bytes) == entry->hash;
  return entry->is_intact;
}
