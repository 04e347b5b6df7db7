/* Writes safetensors shards and their index.
 *
 * The shards take names that no file has, so the old index stays good until one rename puts the new
 * one in its place. Only then are the old shards removed. */
#include "files/draft.h"
#include "files/failure.h"
#include "files/paths.h"
#include "files/save.h"
#include "support/error.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIVE_DIGITS "[0-9][0-9][0-9][0-9][0-9]"

/* The index of each shard's first tensor, and after the last shard the number of tensors. */
static const size_t *split(Save *save, size_t *shard_count) {
  size_t *starts = arena_allocate(&save->arena, save->count + 1, sizeof *starts), count = 0;
  int64_t room = save->shard_bytes;
  for (size_t i = 0; i < save->count; i++) {
    int64_t bytes = save_bytes_of(save->tensors[i]);
    if (!i || bytes > room) {
      starts[count++] = i;
      room = save->shard_bytes;
    }
    room -= bytes;
  }
  if (count > SAFETENSORS_MAX_SHARDS)
    arena_fail(&save->arena, LT_ERROR_LIMIT, "%zu shards are past the limit of %d", count,
               SAFETENSORS_MAX_SHARDS);
  starts[count] = save->count;
  *shard_count = count;
  return starts;
}

/* Of the "model" in "model.safetensors.index.json". */
static size_t stem_length(const char *path) {
  return strlen(path) - strlen(PATHS_INDEX_SUFFIX);
}

/* "model-00001-of-00003.safetensors", or in round 2 "model-2-00001-of-00003.safetensors". */
static const char *shard_path(Save *save, int round, size_t shard, size_t count) {
  char tag[16] = "";
  if (round > 1) snprintf(tag, sizeof tag, "-%d", round);
  size_t bytes = strlen(save->path) + 64;
  char *path = arena_allocate(&save->arena, bytes, 1);
  snprintf(path, bytes, "%.*s%s-%05zu-of-%05zu" PATHS_SAFETENSORS_SUFFIX,
           (int)stem_length(save->path), save->path, tag, shard + 1, count);
  return path;
}

/* Creates an empty file for each shard, under the names of the first round that are all free. */
static void claim_paths(Save *save, size_t count) {
  save->made = arena_allocate(&save->arena, count, sizeof *save->made);
  for (int round = 1; save->made_count < count;) {
    const char *path = shard_path(save, round, save->made_count, count);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) {
      close(file);
      save->made[save->made_count++] = path;
    } else if (errno == EEXIST) {
      while (save->made_count)
        unlink(save->made[--save->made_count]);
      round++;
    } else {
      failure_of_system("create a shard", errno);
      failure_unwind(&save->arena);
    }
  }
}

static const char *make_index(Save *save, const size_t *starts) {
  json_t *weight_map = json_object();
  uint64_t total = 0;
  for (size_t shard = 0; shard < save->made_count; shard++) {
    json_t *name = json_string(paths_name(save->made[shard]));
    if (!name) arena_fail(&save->arena, LT_ERROR_ARGUMENT, "the index's name is not UTF-8");
    for (size_t i = starts[shard]; i < starts[shard + 1]; i++) {
      json_object_set(weight_map, save->names[i], name);
      total += (uint64_t)save_bytes_of(save->tensors[i]);
    }
  }
  json_t *metadata = json_object(), *index = json_object();
  json_object_set_new(metadata, "total_size", json_integer((json_int_t)total));
  json_object_update(metadata, save->metadata);
  json_object_set_new(index, "metadata", metadata);
  json_object_set_new(index, "weight_map", weight_map);
  const char *text = json_dumps(index, JSON_INDENT(2));
  json_arena_count(&save->arena, &save->json_bytes, strlen(text));
  return text;
}

typedef struct OldIndex {
  Arena arena;
  const Save *save;
  Mapping *mapping;
} OldIndex;

/* An index may name any file. Only what is named as this index's shards would be is removed. */
static bool is_obsolete(const Save *save, const char *name) {
  const char *index_name = paths_name(save->path);
  size_t stem = stem_length(index_name);
  if (strncmp(name, index_name, stem) != 0 || name[stem] != '-' ||
      fnmatch("*-" FIVE_DIGITS "-of-" FIVE_DIGITS PATHS_SAFETENSORS_SUFFIX, name + stem,
              FNM_PATHNAME) != 0)
    return false;
  for (size_t i = 0; i < save->made_count; i++)
    if (strcmp(name, paths_name(save->made[i])) == 0) return false;
  return true;
}

static void remove_old_shards(void *context) {
  OldIndex *old = context;
  json_t *index = safetensors_parse_index(&old->arena, old->mapping, &(int64_t){0});
  json_t *seen = json_object(), *value;
  const char *entry;
  json_object_foreach(json_object_get(index, "weight_map"), entry, value) {
    const char *name = json_arena_name(value);
    if (!name || json_object_get(seen, name)) continue;
    json_object_set_new(seen, name, json_null());
    if (is_obsolete(old->save, name)) unlink(paths_beside(&old->arena, old->save->path, name));
  }
}

/* An old index that is missing or cannot be read is no error. */
static lt_status replace_index(const Save *save, const char *text) {
  SavedError earlier;
  error_save(&earlier);
  Draft draft;
  lt_status status = draft_begin(&draft, save->path);
  if (status == LT_OK) status = draft_write(&draft, text, strlen(text));
  OldIndex old = {.save = save, .mapping = status == LT_OK ? mapping_open(save->path) : NULL};
  status = draft_end(&draft, status);
  if (status == LT_OK && old.mapping) json_arena_run(&old.arena, remove_old_shards, &old);
  arena_free(&old.arena);
  mapping_release(old.mapping);
  if (status == LT_OK) error_restore(&earlier);
  return status;
}

void save_shards(Save *save) {
  size_t count;
  const size_t *starts = split(save, &count);
  claim_paths(save, count);
  const char *index = make_index(save, starts);
  for (size_t shard = 0; shard < count; shard++)
    save_file(save, save->made[shard], starts[shard], starts[shard + 1]);
  if (replace_index(save, index) != LT_OK) failure_unwind(&save->arena);
}
