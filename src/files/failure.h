/* The errors of calls on files, which name the call and the path. */
#pragma once

#include "support/arena.h"

/* Sets the error for an errno value, such as "cannot open it: Permission denied". */
lt_status failure_of_system(const char *action, int cause);

/* Unwinds to arena_run with the error that is already set. */
_Noreturn void failure_unwind(Arena *arena);

/* Puts the path before the error's message. */
void failure_name_path(const char *path);

/* The last step of a call that failed. It names the call, and sets errno for LT_ERROR_FILE. */
lt_status failure_finish(const char *function);

/* Fails if the file is NULL, and then keeps any earlier error. */
lt_status failure_check_file(const char *function, const lt_file *file);
