/* Paths as people type them where no shell expands them. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Expands a first part that is ~, ~user, $NAME or ${NAME}, and makes the path absolute, so that it
 * still means the same after a chdir. On failure it is left as it was. */
bool path_resolve(char path[PATH_MAX]);
