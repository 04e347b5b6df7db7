/* Copies of commands, for those who keep one beyond the call that made it. */
#include "driver/command.h"

#include "support/memory.h"

#include <string.h>

Command *command_copy(const Command *command) {
  size_t wait_bytes = command->wait_count * sizeof(Event *);
  Command *copy = memory_allocate(sizeof *copy + wait_bytes + command->data_bytes);
  if (!copy) return NULL;
  char *tail = (char *)(copy + 1);
  *copy = *command;
  copy->next = NULL;
  if (wait_bytes) copy->waits = memcpy(tail, command->waits, wait_bytes);
  if (command->data_bytes)
    copy->data = memcpy(tail + wait_bytes, command->data, command->data_bytes);
  return copy;
}
