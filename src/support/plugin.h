/* Opens the libraries that are installed beside the one that calls. */
#pragma once

#include "support/error.h"

#include <limits.h>

/* The absolute path of the file `name` beside the library that this code is linked into, with
 * symbolic links followed. In a program, it is the path in ../lib. The file need not exist. */
lt_status plugin_path(const char *name, char path[PATH_MAX]);

/* Opens that file with RTLD_LOCAL, for good, and returns the address of `symbol` in it.
 * Returns NULL on failure, with the thread's error set to LT_ERROR_UNSUPPORTED. */
void *plugin_open(const char *name, const char *symbol);
