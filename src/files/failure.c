/* The errors of calls on files. */
#include "files/failure.h"

#include "api/arguments.h"

#include <errno.h>
#include <string.h>

/* The end of a long path, so that the message has room for the cause. */
enum { SHOWN_PATH_BYTES = 200 };

/* errno itself does not survive the cleaning up. */
static _Thread_local int last_cause;

lt_status failure_of_system(const char *action, int cause) {
  char reason[128];
  last_cause = cause;
  return error_set(cause == ENOMEM ? LT_ERROR_MEMORY : LT_ERROR_FILE, "cannot %s: %s", action,
                   strerror_r(cause, reason, sizeof reason));
}

void failure_unwind(Arena *arena) {
  arena_fail(arena, error_status(), "%s", error_message());
}

void failure_name_path(const char *path) {
  size_t length = strlen(path), hidden = length > SHOWN_PATH_BYTES ? length - SHOWN_PATH_BYTES : 0;
  error_set(error_status(), "'%s%s': %s", hidden ? "..." : "", path + hidden, error_message());
}

lt_status failure_finish(const char *function) {
  lt_status status = arguments_name_error(function, error_status());
  if (status == LT_ERROR_FILE) errno = last_cause;
  return status;
}

lt_status failure_check_file(const char *function, const lt_file *file) {
  if (file) return LT_OK;
  return error_null_handle(function, "the file");
}
