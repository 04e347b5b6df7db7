/* Runs commands as late, and as far out of order, as the specification allows.
 *
 * Nothing runs until the host waits, and then only until the wait is over. Of the commands that are
 * free to run, the one that was appended last goes first. */
#include "driver/strict/submit.h"

#include "driver/backlog.h"
#include "driver/context.h"
#include "driver/strict/execute.h"
#include "support/lock.h"

#include <stdio.h>

/* A host that never waits must not fill memory. */
enum { MOST_WAITING_COMMANDS = 4096 };

/* Guards the backlogs, the contexts' faults and the devices' doom. Commands run under it. */
static Lock lock;
static Backlog *backlogs;

static bool follows_all_before_it(const Command *command) {
  return command->kind == COMMAND_TIMESTAMP ||
         (command->kind == COMMAND_BARRIER && command->wait_count == 0);
}

/* The link to the last command that nothing holds back, or NULL. */
static Command **choose(Backlog *backlog) {
  Command **chosen = NULL;
  for (Command **link = &backlog->first; *link; link = &(*link)->next) {
    const Command *command = *link;
    if (command_is_ready(command) && (link == &backlog->first || !follows_all_before_it(command)))
      chosen = link;
    if (command->kind == COMMAND_BARRIER || command->kind == COMMAND_TIMESTAMP) break;
  }
  return chosen;
}

static void lose(StrictDevice *device) {
  device->is_doomed = false;
  for (Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    if (backlog->stream->device == &device->device) backlog->stream->context->is_lost = true;
  for (Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    if (backlog->stream->context->is_lost) backlog_clear(backlog);
}

/* Returns whether there was a command to run. */
static bool advance(Backlog *backlog) {
  Command **link = choose(backlog);
  if (!link) return false;
  StrictDevice *device = (StrictDevice *)backlog->stream->device;
  char *fault = backlog->stream->context->fault;
  if (device->is_doomed && device->commands_left-- == 0) {
    lose(device);
    return true;
  }
  if (!strict_execute(backlog->stream, *link) && !fault[0])
    snprintf(fault, ERROR_MESSAGE_CAPACITY, "%s", error_message());
  backlog_remove(backlog, link, true);
  return true;
}

static Backlog *find_signaller(const Event *event) {
  for (Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    for (const Command *command = backlog->first; command; command = command->next)
      if (command->signal == event) return backlog;
  return NULL;
}

/* Runs one command of `preferred`, or if it is held up, of a stream that may be holding it up. */
static bool advance_towards(Backlog *preferred) {
  if (advance(preferred)) return true;
  for (Backlog *backlog = backlogs; backlog && preferred->first; backlog = backlog->next)
    if (backlog->stream->context == preferred->stream->context && advance(backlog)) return true;
  return false;
}

/* A fault is reported once, by the first wait that succeeds after it. */
static ze_result_t conclude_wait(Context *context, bool is_done) {
  if (context->is_lost) return context_status(context);
  if (!is_done) return ZE_RESULT_NOT_READY;
  if (!context->fault[0]) return ZE_RESULT_SUCCESS;
  driver_fail(ZE_RESULT_ERROR_UNKNOWN, "%s", context->fault);
  context->fault[0] = '\0';
  return ZE_RESULT_ERROR_UNKNOWN;
}

/* A query runs one command, so that a host which polls gets there in the end. */
ze_result_t strict_poll_stream(Stream *stream, uint64_t timeout) {
  Backlog *backlog = stream->native;
  lock_acquire(&lock);
  while (advance_towards(backlog) && timeout) {
  }
  ze_result_t result = conclude_wait(stream->context, !backlog->first);
  lock_release(&lock);
  return result;
}

ze_result_t strict_poll_event(Event *event, uint64_t timeout) {
  if (!event->is_host_visible || !event->has_host_scope)
    return driver_fail(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                       "the host sees a device's work only through an event that is visible to the "
                       "host and signals with host scope");
  lock_acquire(&lock);
  Backlog *backlog = event->is_signalled ? NULL : find_signaller(event);
  while (backlog && !event->is_signalled && advance_towards(backlog) && timeout) {
  }
  ze_result_t result = conclude_wait(event->context, event->is_signalled);
  lock_release(&lock);
  return result;
}

ze_result_t strict_submit(Stream *stream, const Command *command) {
  Backlog *backlog = stream->native;
  lock_acquire(&lock);
  while (backlog->count >= MOST_WAITING_COMMANDS && advance(backlog)) {
  }
  ze_result_t result = context_status(stream->context);
  if (result == ZE_RESULT_SUCCESS) result = backlog_push(backlog, command);
  lock_release(&lock);
  return result;
}

ze_result_t strict_open_stream(Stream *stream) {
  lock_acquire(&lock);
  ze_result_t result = backlog_open(&backlogs, stream);
  lock_release(&lock);
  return result;
}

/* What the host never waited for never runs. */
void strict_close_stream(Stream *stream) {
  lock_acquire(&lock);
  backlog_close(&backlogs, stream->native);
  lock_release(&lock);
}

ze_result_t strict_lose_device(Device *device, uint64_t commands) {
  StrictDevice *doomed = NULL;
  for (uint32_t i = 0; i < driver_device_count(); i++)
    if (driver_device(i) == device && device->backend == &strict_backend)
      doomed = (StrictDevice *)device;
  if (!doomed) return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "that is not a strict device");
  lock_acquire(&lock);
  doomed->is_doomed = true;
  doomed->commands_left = commands;
  lock_release(&lock);
  return ZE_RESULT_SUCCESS;
}
