/* One command of a list, as a backend receives it. */
#pragma once

#include "driver/objects.h"

typedef enum CommandKind {
  COMMAND_LAUNCH,
  COMMAND_COPY,
  COMMAND_FILL,
  /* Holds back later commands until its wait events, or if it has none, all earlier commands. */
  COMMAND_BARRIER,
  COMMAND_TIMESTAMP, /* writes 8 bytes to transfer.destination, once earlier commands are done */
  COMMAND_SIGNAL,
  COMMAND_RESET, /* of the event in `signal` */
} CommandKind;

typedef struct Launch {
  Module *module;
  const KernelInfo *kernel;
  uint32_t group_count[3], group_size[3];
  uint32_t local_bytes;
  uint32_t groups_done; /* by a backend that runs it in two parts */
} Launch;

/* A copy, a fill or a timestamp. */
typedef struct Transfer {
  char *destination;
  const char *source; /* only for a copy */
  size_t bytes;
} Transfer;

typedef struct Command {
  CommandKind kind;
  uint32_t wait_count;
  Event *const *waits;
  Event *signal; /* may be NULL */
  union {
    Launch launch;
    Transfer transfer;
  };
  const char *data; /* the arguments of a launch, or the pattern of a fill */
  size_t data_bytes;
  struct Command *next;
} Command;

/* The longest pattern of a fill. */
enum { COMMAND_MAX_PATTERN = 128 };

/* A copy that owns its wait list and data, to be freed with memory_free. NULL without memory. */
Command *command_copy(const Command *command);

/* Whether all of its wait events are signalled. */
static inline bool command_is_ready(const Command *command) {
  for (uint32_t i = 0; i < command->wait_count; i++)
    if (!command->waits[i]->is_signalled) return false;
  return true;
}

/* Signals or resets its event, if it has one. */
static inline void command_complete(const Command *command) {
  if (command->signal) command->signal->is_signalled = command->kind != COMMAND_RESET;
}
