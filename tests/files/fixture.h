/* What the tests of files share. */
#pragma once

#include "support/file.h"
#include "tests/files/samples.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

#include <dirent.h>
#include <fcntl.h>

#define INDEX "m.safetensors.index.json"

static inline const char *write_sample(const char *name, Sample sample) {
  const char *path = scratch_path(name);
  unlink(path);
  ck_assert_int_eq(file_save(path, O_TRUNC, sample.bytes, sample.size), 0);
  return path;
}

static inline lt_file *must_open(const char *path) {
  lt_file *file = lt_file_open(path);
  ck_assert_msg(file, "%s", lt_last_error());
  return file;
}

/* The file is closed before the tensor is used. */
static inline lt_tensor *load(const char *name, const char *entry) {
  lt_file *file = must_open(scratch_path(name));
  lt_tensor *tensor = lt_file_tensor(file, entry, NULL);
  lt_file_close(file);
  return tensor;
}

/* Saves `a` and `b` under those names. */
static inline lt_status save(const char *name, lt_tensor *a, lt_tensor *b, int64_t shard_bytes) {
  return lt_file_save(scratch_path(name), (const char *[]){"a", "b"}, (lt_tensor *[]){a, b}, 2,
                      (const char *[]){"key", "value", NULL}, shard_bytes);
}

static inline int files_in(const char *folder) {
  DIR *listing = opendir(folder);
  int count = 0;
  for (const struct dirent *item; listing && (item = readdir(listing));)
    count += strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0;
  if (listing) closedir(listing);
  return count;
}

/* How many mappings the process has of files in the scratch folder. */
static inline int mapping_count(void) {
  char line[2 * PATH_MAX];
  int count = 0;
  ASSERT_OK(lt_wait());
  FILE *maps = fopen("/proc/self/maps", "re");
  while (fgets(line, sizeof line, maps))
    count += strstr(line, strrchr(scratch_root, '/')) != NULL;
  fclose(maps);
  return count;
}
