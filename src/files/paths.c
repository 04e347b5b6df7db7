/* The names of files of weights. */
#include "files/paths.h"

#include "files/contents.h"
#include "files/failure.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

bool paths_has_suffix(const char *path, const char *suffix) {
  if (strlen(path) < strlen(suffix)) return false;
  for (path += strlen(path) - strlen(suffix); *path; path++, suffix++)
    if ((*path >= 'A' && *path <= 'Z' ? *path - 'A' + 'a' : *path) != *suffix) return false;
  return true;
}

const char *paths_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *paths_beside(Arena *arena, const char *path, const char *name) {
  size_t folder_length = (size_t)(paths_name(path) - path), name_bytes = strlen(name) + 1;
  char *joined = arena_allocate(arena, folder_length + name_bytes, 1);
  memcpy(mempcpy(joined, path, folder_length), name, name_bytes);
  return joined;
}

bool paths_stays_inside(const char *name) {
  return *name && *name != '/' && strcmp(name, "..") != 0 && strncmp(name, "../", 3) != 0 &&
         !strstr(name, "/../") && !paths_has_suffix(name, "/..");
}

typedef struct Candidates {
  int count;
  char names[2][NAME_MAX + 1];
} Candidates;

static void add_candidate(Candidates *candidates, const char *name) {
  if (candidates->count < 2)
    snprintf(candidates->names[candidates->count], NAME_MAX + 1, "%s", name);
  candidates->count++;
}

/* Returns 0 or an errno value. Hidden files, such as the "._" twins from macOS, do not count. */
static int list_candidates(const char *folder, Candidates *indices, Candidates *files) {
  DIR *listing = opendir(folder);
  if (!listing) return errno;
  for (const struct dirent *item; (errno = 0, item = readdir(listing));) {
    const char *name = item->d_name;
    if (name[0] == '.') continue;
    if (paths_has_suffix(name, PATHS_INDEX_SUFFIX)) add_candidate(indices, name);
    if (paths_has_suffix(name, PATHS_SAFETENSORS_SUFFIX) || paths_has_suffix(name, ".gguf"))
      add_candidate(files, name);
  }
  int cause = errno;
  closedir(listing);
  return cause;
}

const char *paths_choose_in_folder(Arena *arena, const char *folder) {
  Candidates indices = {0}, files = {0};
  int cause = list_candidates(folder, &indices, &files);
  const Candidates *found = indices.count ? &indices : &files;
  if (cause || found->count == 0) {
    failure_of_system(cause ? "list it" : "find an index, a .safetensors or a .gguf file in it",
                      cause ? cause : ENOENT);
    failure_unwind(arena);
  }
  if (found->count > 1)
    arena_fail(arena, LT_ERROR_ARGUMENT,
               "it holds %d %s, such as " QUOTED " and " QUOTED "; name one", found->count,
               indices.count ? "indices" : "files of weights and no index", found->names[0],
               found->names[1]);
  size_t bytes = strlen(folder) + strlen(found->names[0]) + 2;
  char *path = arena_allocate(arena, bytes, 1);
  snprintf(path, bytes, "%s%s%s", folder, *paths_name(folder) ? "/" : "", found->names[0]);
  return path;
}
