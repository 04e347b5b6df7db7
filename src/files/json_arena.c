/* Jansson, with its memory in an arena. */
#include "files/json_arena.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

/* Enough for 200,000 entries, each in an index and in a shard's header. */
enum { MAX_TEXT_BYTES = 64 << 20, MAX_PARSED_BYTES = 512 << 20 };

/* Jansson recurses, and its own limit is too deep for a small stack. */
enum { MAX_DEPTH = 64 };

/* Debian builds the archive for programs, and no shared library can resolve its one reference to
 * stdin. The linker points that here. It is in json_loadf, which is never called. */
FILE *const __wrap_stdin = NULL; /* NOLINT(bugprone-reserved-identifier) */

static _Thread_local Arena *current;

/* A shared Jansson may serve the host too, whose requests go where they did before. */
static json_malloc_t host_allocate;
static json_free_t host_free;

static void *allocate(size_t bytes) {
  if (!current) return host_allocate(bytes);
  if (current->bytes + bytes > MAX_PARSED_BYTES)
    arena_fail(current, LT_ERROR_LIMIT, "the JSON is past the limit of %d MiB in memory",
               MAX_PARSED_BYTES >> 20);
  return arena_allocate(current, bytes, 1);
}

static void leave_to_arena(void *block) {
  if (!current) host_free(block);
}

static void prepare(void) {
  json_get_alloc_funcs(&host_allocate, &host_free);
  json_set_alloc_funcs(allocate, leave_to_arena);
  json_object_seed(0);
}

lt_status json_arena_run(Arena *arena, void (*work)(void *context), void *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare);
  Arena *outer = current;
  current = arena;
  lt_status status = arena_run(arena, work, context);
  current = outer;
  return status;
}

void json_arena_count(Arena *arena, int64_t *total, uint64_t length) {
  if (length > (uint64_t)(MAX_TEXT_BYTES - *total))
    arena_fail(arena, LT_ERROR_LIMIT, "a header of %" PRIu64 " bytes%s is past the limit of %d MiB",
               length, *total ? ", with those before it," : "", MAX_TEXT_BYTES >> 20);
  *total += (int64_t)length;
}

static bool is_too_deep(const char *text, size_t length) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < length && depth <= MAX_DEPTH; i++) {
    if (text[i] == '"')
      in_string = !in_string;
    else if (in_string)
      i += text[i] == '\\';
    else
      depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
  }
  return depth > MAX_DEPTH;
}

json_t *json_arena_parse(Arena *arena, const char *text, size_t length, const char *what) {
  if (is_too_deep(text, length))
    arena_fail(arena, LT_ERROR_LIMIT, "the %s nests past the limit of %d levels", what, MAX_DEPTH);
  json_error_t error;
  json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
  if (!root)
    arena_fail(arena, LT_ERROR_FORMAT, "the %s is not valid JSON in UTF-8: %s (line %d, column %d)",
               what, error.text, error.line, error.column);
  if (!json_is_object(root))
    arena_fail(arena, LT_ERROR_FORMAT, "the %s is not a JSON object", what);
  return root;
}

const char *json_arena_name(const json_t *value) {
  const char *text = json_string_value(value);
  return text && strlen(text) == json_string_length(value) ? text : NULL;
}

json_t *json_arena_integers(const int64_t *values, int count) {
  json_t *array = json_array();
  for (int i = 0; i < count; i++)
    json_array_append_new(array, json_integer(values[i]));
  return array;
}
