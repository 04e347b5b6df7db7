/* lt_file_save: the checks of its arguments, and the choice between one file and shards. */
#include "files/save.h"

#include "api/arguments.h"
#include "files/failure.h"
#include "files/paths.h"
#include "support/cancellation.h"

#include <string.h>
#include <unistd.h>

static void check_path(Save *save) {
  Arena *arena = &save->arena;
  if (save->shard_bytes < 0) arena_fail(arena, LT_ERROR_ARGUMENT, "shard_bytes is negative");
  if (save->shard_bytes && !paths_has_suffix(save->path, PATHS_INDEX_SUFFIX))
    arena_fail(arena, LT_ERROR_ARGUMENT,
               "with shard_bytes, the path names an index, and must end in " PATHS_INDEX_SUFFIX);
  if (!save->shard_bytes && paths_has_suffix(save->path, ".json"))
    arena_fail(arena, LT_ERROR_ARGUMENT, "an index of shards needs shard_bytes");
  if (paths_has_suffix(save->path, ".gguf"))
    arena_fail(arena, LT_ERROR_UNSUPPORTED, "GGUF cannot be written, only safetensors");
}

/* `what` is "name" or "key". */
static void add_member(Arena *arena, json_t *object, const char *what, const char *name,
                       json_t *value) {
  if (!name) arena_fail(arena, LT_ERROR_ARGUMENT, "a %s is NULL", what);
  if (json_object_get(object, name))
    arena_fail(arena, LT_ERROR_ARGUMENT, "the %s " QUOTED " appears twice", what, name);
  if (json_object_set_new(object, name, value) != 0)
    arena_fail(arena, LT_ERROR_ARGUMENT, "the %s " QUOTED " is not UTF-8", what, name);
}

static void check_entries(Save *save) {
  Arena *arena = &save->arena;
  if (save->count && !save->names)
    arena_fail(arena, LT_ERROR_ARGUMENT, "the list of names is NULL");
  json_t *seen = json_object();
  for (size_t i = 0; i < save->count; i++) {
    const char *name = save->names[i];
    lt_dtype dtype = save->tensors[i]->dtype;
    add_member(arena, seen, "name", name, json_null());
    if (strcmp(name, SAFETENSORS_METADATA) == 0)
      arena_fail(arena, LT_ERROR_ARGUMENT, "the name " QUOTED " belongs to the format", name);
    if (!safetensors_dtypes[dtype])
      arena_fail(arena, LT_ERROR_DTYPE, QUOTED " is %s, which safetensors lacks", name,
                 dtype_name(dtype));
  }
}

static json_t *make_metadata(Arena *arena, const char *const *pairs) {
  json_t *metadata = json_object();
  for (; pairs[0]; pairs += 2) {
    json_t *value = json_string(pairs[1]);
    if (!value)
      arena_fail(arena, LT_ERROR_ARGUMENT, "the value of " QUOTED " is %s", pairs[0],
                 pairs[1] ? "not UTF-8" : "NULL");
    add_member(arena, metadata, "key", pairs[0], value);
  }
  return metadata;
}

void save_prepare(Save *save) {
  check_path(save);
  check_entries(save);
  if (save->pairs && save->pairs[0]) save->metadata = make_metadata(&save->arena, save->pairs);
  if (lt_eval(save->tensors, save->count) != LT_OK) failure_unwind(&save->arena);
}

lt_status save_check_call(const char *function, const char *path) {
  if (!path) return error_set(LT_ERROR_ARGUMENT, "%s: the path is NULL", function);
  if (thread_current && thread_current->capture)
    return error_set(LT_ERROR_STATE, "%s: cannot save while a program is being captured", function);
  return LT_OK;
}

lt_status save_finish(const char *function, Save *save, lt_status status) {
  for (size_t i = 0; status != LT_OK && i < save->made_count; i++)
    unlink(save->made[i]);
  arena_free(&save->arena);
  if (status == LT_OK) return LT_OK;
  failure_name_path(save->path);
  return failure_finish(function);
}

static void check_and_write(void *context) {
  Save *save = context;
  save_prepare(save);
  if (save->shard_bytes)
    save_shards(save);
  else
    save_file(save, save->path, 0, save->count);
}

lt_status lt_file_save(const char *path, const char *const *names, lt_tensor *const *tensors,
                       size_t count, const char *const *metadata, int64_t shard_bytes) {
  DEFER_CANCELLATION();
  if (arguments_check(__func__, tensors, count) || save_check_call(__func__, path))
    return error_status();
  Save save = {{0}, path, names, tensors, count, metadata, shard_bytes};
  return save_finish(__func__, &save, json_arena_run(&save.arena, check_and_write, &save));
}
