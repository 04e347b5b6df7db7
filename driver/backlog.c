/* Commands that a stream has taken and not yet run. */
#include "driver/backlog.h"

#include "support/memory.h"

void backlog_list(Backlog **list, Backlog *backlog, Stream *stream) {
  *backlog = (Backlog){stream, .end = &backlog->first, .next = *list};
  stream->native = *list = backlog;
}

void backlog_unlist(Backlog **list, Backlog *backlog) {
  backlog_clear(backlog);
  while (*list != backlog)
    list = &(*list)->next;
  *list = backlog->next;
}

ze_result_t backlog_open(Backlog **list, Stream *stream) {
  Backlog *backlog = memory_allocate(sizeof *backlog);
  if (backlog) backlog_list(list, backlog, stream);
  return backlog ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

void backlog_close(Backlog **list, Backlog *backlog) {
  backlog_unlist(list, backlog);
  memory_free(backlog);
}

static void count_uses(const Command *command, int change) {
  for (uint32_t i = 0; i < command->wait_count; i++)
    command->waits[i]->users += change;
  if (command->signal) command->signal->users += change;
  if (command->kind == COMMAND_LAUNCH) command->launch.module->users += change;
}

ze_result_t backlog_push(Backlog *backlog, const Command *command) {
  Command *copy = command_copy(command);
  if (!copy) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  count_uses(copy, 1);
  *backlog->end = copy;
  backlog->end = &copy->next;
  backlog->count++;
  return ZE_RESULT_SUCCESS;
}

void backlog_remove(Backlog *backlog, Command **link, bool was_run) {
  Command *command = *link;
  *link = command->next;
  if (!*link) backlog->end = link;
  /* In this order, because whoever sees the signal may destroy what the command used. */
  count_uses(command, -1);
  if (was_run) command_complete(command);
  backlog->count--;
  memory_free(command);
}

void backlog_clear(Backlog *backlog) {
  while (backlog->first)
    backlog_remove(backlog, &backlog->first, false);
}
