/* Commands that a stream has taken and not yet run. The backend holds a lock around all of these.
 */
#pragma once

#include "driver/command.h"

typedef struct Backlog {
  const Stream *stream;
  Command *first, **end;
  _Atomic size_t count; /* may be read without the lock */
  bool is_running;      /* its first command is, on a thread that has let go of the lock */
  struct Backlog *next; /* in the backend's list */
} Backlog;

/* Makes an empty backlog the stream's native part, and adds it to the list. */
void backlog_list(Backlog **list, Backlog *backlog, Stream *stream);
/* Drops its commands, and takes it off the list. */
void backlog_unlist(Backlog **list, Backlog *backlog);

/* The same two, for a backlog that is an allocation of its own. */
ze_result_t backlog_open(Backlog **list, Stream *stream);
void backlog_close(Backlog **list, Backlog *backlog);

/* Keeps a copy of the command. */
ze_result_t backlog_push(Backlog *backlog, const Command *command);
/* Removes the command that `link` points to, and signals its event if it was run. */
void backlog_remove(Backlog *backlog, Command **link, bool was_run);
void backlog_clear(Backlog *backlog);
