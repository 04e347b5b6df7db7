/* The names of files of weights. What these return is in the arena. */
#pragma once

#include "support/arena.h"

#define PATHS_INDEX_SUFFIX ".safetensors.index.json"
#define PATHS_SAFETENSORS_SUFFIX ".safetensors"

/* It ignores the case of ASCII letters. `suffix` is in lower case. */
bool paths_has_suffix(const char *path, const char *suffix);

/* What follows the last slash. */
const char *paths_name(const char *path);

/* The path of `name` in the folder of `path`. */
const char *paths_beside(Arena *arena, const char *path, const char *name);

/* Whether it is relative, not empty, and has no ".." among its parts. Links are not looked at, as
 * the Hugging Face cache is made of them. */
bool paths_stays_inside(const char *name);

/* The path of a folder's one index, or else of its one file of weights. */
const char *paths_choose_in_folder(Arena *arena, const char *folder);
