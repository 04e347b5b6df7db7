/* The commands on saved programs. After a failure, each has printed why or left the library's
 * error. */
#pragma once

#include <stdbool.h>

typedef struct ProgramOptions {
  const char *path;
  const char *name, *arguments, *results; /* each may be NULL */
  bool refuses_native_code, is_timed;
} ProgramOptions;

bool programs_describe(const char *path);
bool programs_run(const ProgramOptions *options);
