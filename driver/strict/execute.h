/* Checks and runs one command of the strict device. */
#pragma once

#include "driver/command.h"

/* Refuses what a GPU's driver would refuse, or would crash on. */
ze_result_t strict_check(const Stream *stream, const Command *command);

/* Returns false, with the thread's error set, if the command did something wrong. */
bool strict_execute(const Stream *stream, const Command *command);
bool strict_execute_launch(const Stream *stream, const Command *command);

/* The pointer in that argument of a launch, or NULL if it holds none. */
static inline const void *strict_pointer_argument(const Command *command, uint32_t index) {
  const ArgumentInfo *argument = &command->launch.kernel->arguments[index];
  const void *pointer = NULL;
  if (argument->kind == ARGUMENT_POINTER)
    memcpy(&pointer, command->data + argument->offset, sizeof pointer);
  return pointer;
}
