/* Copies and fills of host memory, on all threads when they are large. */
#pragma once

#include <stddef.h>

/* The ranges may overlap. */
void cpu_copy(char *destination, const char *source, size_t bytes);

/* `pattern_bytes` is a power of two, at most COMMAND_MAX_PATTERN. */
void cpu_fill(char *destination, const char *pattern, size_t pattern_bytes, size_t bytes);

/* Writes 8 bytes: the monotonic clock, in nanoseconds. */
void cpu_write_time(char *destination);
