/* Jansson, with its memory in an arena. Its values need no release, and it never sees an allocation
 * fail. The library links a private copy, so a host's own Jansson is left alone. */
#pragma once

#include "support/arena.h"

#include <jansson.h>

/* arena_run, for work that uses Jansson. */
lt_status json_arena_run(Arena *arena, void (*work)(void *context), void *context);

/* Adds a header's or an index's length to `*total`, and fails if that passes the limit. */
void json_arena_count(Arena *arena, int64_t *total, uint64_t length);

/* Parses an object with no duplicate key. `what` names it in an error. */
json_t *json_arena_parse(Arena *arena, const char *text, size_t length, const char *what);

/* A string with no NUL in it, or else NULL. */
const char *json_arena_name(const json_t *value);

json_t *json_arena_integers(const int64_t *values, int count);
