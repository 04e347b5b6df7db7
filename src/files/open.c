/* Opens and closes a file of weights. */
#include "files/entries.h"
#include "files/failure.h"
#include "files/gguf.h"
#include "files/paths.h"
#include "files/program/format.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/memory.h"

#include <sys/stat.h>

/* An index that is replaced while its shards are being opened is read again, so many times. */
enum { MAX_ATTEMPTS = 16 };

typedef struct Opening {
  lt_file *file;
  const char *index_path; /* NULL unless an index was mapped, as the file's first mapping */
} Opening;

static void read_contents(void *context) {
  Opening *opening = context;
  lt_file *file = opening->file;
  struct stat status;
  bool is_folder = stat(file->path, &status) == 0 && S_ISDIR(status.st_mode);
  Mapping *mapping =
      contents_map(file, is_folder ? paths_choose_in_folder(&file->arena, file->path) : file->path);
  if (gguf_has_magic(mapping)) {
    gguf_read(file, mapping);
  } else if (paths_has_suffix(file->path, ".json")) {
    opening->index_path = file->path;
    safetensors_set_metadata(file, safetensors_read_index(file, mapping));
  } else {
    json_t *metadata = safetensors_read(file, mapping);
    safetensors_set_metadata(file, metadata);
    manifest_read(file, metadata);
  }
  file->names = lookup_build(&file->arena, file->entries, file->entry_count, sizeof(Entry));
  file->keys = lookup_build(&file->arena, file->pairs, file->pair_count, sizeof(Pair));
}

static lt_file *try_open(const char *path, bool *was_replaced) {
  lt_file *file = memory_allocate_zeroed(1, sizeof *file);
  *was_replaced = false;
  if (!file) return NULL;
  file->path = path;
  Opening opening = {file};
  lt_status status = json_arena_run(&file->arena, read_contents, &opening);
  *was_replaced = opening.index_path && mapping_was_replaced(file->mappings[0], opening.index_path);
  if (*was_replaced) status = error_set(LT_ERROR_STATE, "the index keeps being replaced");
  if (status == LT_OK) return file;
  failure_name_path(file->path);
  lt_file_close(file);
  return NULL;
}

static lt_file *open_path(const char *path) {
  DEFER_CANCELLATION();
  SavedError earlier;
  error_save(&earlier);
  bool was_replaced = true;
  lt_file *file = NULL;
  for (int attempt = 0; attempt < MAX_ATTEMPTS && was_replaced; attempt++)
    file = try_open(path, &was_replaced);
  if (file) error_restore(&earlier);
  return file;
}

lt_file *lt_file_open(const char *path) {
  if (!path) error_set(LT_ERROR_ARGUMENT, "the path is NULL");
  lt_file *file = path ? open_path(path) : NULL;
  if (!file) failure_finish(__func__);
  return file;
}

void lt_file_close(lt_file *file) {
  if (!file) return;
  for (size_t i = 0; file->manifest && i < file->entry_count; i++)
    entries_release_shared(&file->entries[i]);
  for (size_t i = 0; i < file->mapping_count; i++)
    mapping_release(file->mappings[i]);
  arena_free(&file->arena);
  memory_free(file);
}
