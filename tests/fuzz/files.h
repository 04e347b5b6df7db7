/* What the fuzz targets of the file readers share. */
#pragma once

#include "files/contents.h"
#include "files/json_arena.h"
#include "support/file.h"
#include "tests/files/samples.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Random bytes seldom get past a header's start. So unless the input's first byte is 0, which makes
 * the rest the file, each 4 bytes are an edit of `sample`: 2 for a place, and 2 that `edit` reads.
 */
static inline void fuzz_edit(Sample *sample, const uint8_t *data, size_t size,
                             void (*edit)(Sample *sample, size_t place, uint8_t how,
                                          uint8_t what)) {
  enum { MAX_EDITS = 32 };
  if (size && data[0] == 0) {
    sample->size = 0;
    sample_add(sample, data + 1, size < sizeof sample->bytes / 2 ? size - 1 : 0);
    return;
  }
  size_t count = size ? 1 + data[0] % MAX_EDITS : 0;
  for (size_t i = 1; i + 4 <= size && count-- && sample->size; i += 4)
    edit(sample, (size_t)(data[i] | data[i + 1] << 8) % sample->size, data[i + 2], data[i + 3]);
}

/* Overwrites a byte, or replaces the word or number that begins at a place. */
static inline void fuzz_edit_json(Sample *text, size_t place, uint8_t how, uint8_t what,
                                  const char *word) {
  if (how % 8 == 0) {
    text->bytes[place] = (char)what;
    return;
  }
  while (how % 8 > 1 && place && !strchr("\"[]{},:", text->bytes[place - 1]))
    place--;
  size_t end = place;
  while (end < text->size && !strchr("\"[]{},:", text->bytes[end]))
    end++;
  memmove(text->bytes + place + strlen(word), text->bytes + end, text->size - end);
  memcpy(text->bytes + place, word, strlen(word)); /* NOLINT(bugprone-not-null-terminated-result) */
  text->size += strlen(word) - (end - place);
}

static char fuzz_folder[] = "/tmp/lt-fuzz-XXXXXX";
static const char *const fuzz_names[] = {"file", "index.json"};

static inline const char *fuzz_path(int which) {
  static char path[sizeof fuzz_folder + 16];
  snprintf(path, sizeof path, "%s/%s", fuzz_folder, fuzz_names[which]);
  return path;
}

static inline void fuzz_remove_folder(void) {
  unlink(fuzz_path(0));
  unlink(fuzz_path(1));
  rmdir(fuzz_folder);
}

static inline const char *fuzz_write(int which, const Sample *sample) {
  static bool has_folder;
  if (!has_folder && (!mkdtemp(fuzz_folder) || atexit(fuzz_remove_folder))) abort();
  has_folder = true;
  const char *path = fuzz_path(which);
  unlink(path);
  if (file_save(path, O_TRUNC, sample->bytes, sample->size)) abort();
  return path;
}

/* AddressSanitizer sees no overrun of a mapping, so the reader first gets an exact block of the
 * heap, as file->mappings[0]. Returns whether it takes that. */
static inline bool fuzz_parse(const Sample *sample, void (*read)(void *file)) {
  if (sample->size == 0) return false;
  char *bytes = memcpy(malloc(sample->size), sample->bytes, sample->size);
  lt_file file = {.mappings = &(Mapping *){&(Mapping){1, bytes, (int64_t)sample->size}}};
  lt_status status = json_arena_run(&file.arena, read, &file);
  arena_free(&file.arena);
  free(bytes);
  return status == LT_OK;
}

static inline void fuzz_take(const lt_file *file, const char *name) {
  char values[sizeof(Sample)];
  lt_entry_kind kind = lt_file_entry_kind(file, name);
  lt_tensor *tensor = lt_file_tensor(file, name, NULL);
  lt_quantized *weight = lt_file_quantized(file, name, NULL);
  if (kind == LT_ENTRY_NONE || (kind == LT_ENTRY_TENSOR) != (tensor != NULL) ||
      (kind == LT_ENTRY_QUANTIZED) != (weight != NULL) ||
      (tensor && lt_to_host(tensor, values, sizeof values) != LT_OK))
    abort();
  lt_release(tensor);
  lt_quantized_release(weight);
}

/* Either the file is refused with a message, or all that it lists can be taken. */
static inline void fuzz_load(const char *path) {
  lt_clear_error();
  lt_file *file = lt_file_open(path);
  if (!file &&
      (lt_last_status() == LT_ERROR_MEMORY || strncmp(lt_last_error(), "lt_file_open: '", 15) != 0))
    abort();
  const char *name;
  for (size_t i = 0; (name = lt_file_name_at(file, i)); i++)
    fuzz_take(file, name);
  if (file && lt_file_metadata(file, NULL, NULL, 0, NULL) != LT_OK) abort();
  lt_file_close(file);
}
