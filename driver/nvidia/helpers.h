/* Fills and timestamps as launches of two small kernels, so that they can be part of a graph. */
#pragma once

#include "driver/command.h"

/* Loads them into `module`, which nvidia_module_unload frees. */
ze_result_t nvidia_helpers_load(Module *module, const Stream *stream);

typedef struct HelperArguments {
  char *destination;
  uint64_t bytes, pattern_mask;
  char pattern[COMMAND_MAX_PATTERN];
} HelperArguments;

/* The launch that does a fill or a timestamp, which points to `arguments`. Any other command is
 * returned as it is. */
Command nvidia_helpers_convert(Module *module, const Command *command, HelperArguments *arguments);
