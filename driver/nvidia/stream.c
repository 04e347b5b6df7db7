/* Hands commands to CUDA streams, which run them in order, so a barrier needs no call.
 *
 * Launches are gathered until something could tell the difference: a signal, a copy or a poll. The
 * graphs then see a whole step at once. A command that waits for the host stays here until then. */
#include "driver/nvidia/stream.h"

#include "driver/backlog.h"
#include "driver/context.h"
#include "driver/nvidia/event.h"
#include "driver/nvidia/graphs.h"
#include "driver/nvidia/helpers.h"
#include "driver/nvidia/module.h"
#include "driver/nvidia/stamps.h"
#include "support/clock.h"
#include "support/lock.h"
#include "support/memory.h"

enum {
  /* The GPU idles while commands are gathered, each in a fraction of a microsecond. */
  MOST_GATHERED = 1024,
  /* Sleeping adds some 70 microseconds, so a wait spins until that no longer matters. */
  SPIN_NANOSECONDS = 2000000,
};

typedef struct NvidiaStream {
  Backlog backlog; /* first, so that the list of backlogs is the list of streams */
  CudaStream handle;
  Module helpers;
  Graphs graphs;
  Stamps stamps;
  const Command *launches[MOST_GATHERED];
} NvidiaStream;

static Lock lock;
static Backlog *backlogs;

static bool can_issue(const Command *command) {
  for (uint32_t i = 0; command && i < command->wait_count; i++)
    if (!nvidia_event_is_awaitable(command->waits[i])) return false;
  return command != NULL;
}

static bool can_gather(const Command *command) {
  return command->kind == COMMAND_LAUNCH || command->kind == COMMAND_BARRIER;
}

static bool has_work(const Command *command) {
  const uint32_t *groups = command->launch.group_count;
  return command->kind == COMMAND_LAUNCH && groups[0] && groups[1] && groups[2];
}

/* Starts the launches from *last on, up to a signal or a wait, and moves *last to the last of them.
 */
static ze_result_t issue_launches(NvidiaStream *stream, const Command **last) {
  size_t count = 0;
  for (const Command *command = *last;; *last = command = command->next) {
    if (has_work(command)) stream->launches[count++] = command;
    const Command *next = command->next;
    if (command->signal || count == MOST_GATHERED || !next || next->wait_count || !can_gather(next))
      return nvidia_graphs_launch(&stream->graphs, stream->handle, stream->launches, count);
  }
}

static ze_result_t issue(NvidiaStream *stream, const Command **last) {
  const Command *command = *last;
  const Transfer *copy = &command->transfer;
  if (can_gather(command)) return issue_launches(stream, last);
  if (command->kind == COMMAND_TIMESTAMP)
    return nvidia_stamps_record(&stream->stamps, stream->handle, command);
  if (command->kind == COMMAND_COPY && copy->bytes)
    return CUDA_CALL(MemcpyAsync, (uintptr_t)copy->destination, (uintptr_t)copy->source,
                     copy->bytes, stream->handle);
  /* A CUDA event cannot be reset, so the host does that, in its turn. */
  if (command->kind != COMMAND_RESET) return ZE_RESULT_SUCCESS;
  command->signal->is_signalled = false;
  return CUDA_CALL(StreamSynchronize, stream->handle);
}

static ze_result_t issue_next(NvidiaStream *stream) {
  Backlog *backlog = &stream->backlog;
  const Command *last = backlog->first;
  ze_result_t result = ZE_RESULT_SUCCESS;
  for (uint32_t i = 0; i < last->wait_count && result == ZE_RESULT_SUCCESS; i++)
    result = nvidia_event_await(last->waits[i], stream->handle);
  if (result == ZE_RESULT_SUCCESS) result = issue(stream, &last);
  if (result == ZE_RESULT_SUCCESS && last->signal && last->kind != COMMAND_RESET)
    result = nvidia_event_record(last->signal, stream->handle);
  for (const Command *end = last->next; backlog->first != end;)
    backlog_remove(backlog, &backlog->first, false);
  return result;
}

/* Commands that were accepted and then cannot be started leave the context beyond repair. */
static void flush(NvidiaStream *stream) {
  Context *context = stream->backlog.stream->context;
  ze_result_t result = nvidia_enter(stream->backlog.stream->device);
  if (result == ZE_RESULT_SUCCESS) {
    while (result == ZE_RESULT_SUCCESS && can_issue(stream->backlog.first))
      result = issue_next(stream);
    nvidia_leave(NULL, result);
  }
  if (result == ZE_RESULT_SUCCESS) return;
  if (!context->is_lost) memcpy(context->fault, error_message(), strlen(error_message()) + 1);
  context->is_lost = true;
  backlog_clear(&stream->backlog);
}

/* An event that one stream records can free another. */
static void flush_all(void) {
  for (Backlog *backlog = backlogs; backlog;) {
    bool is_due = can_issue(backlog->first);
    if (is_due) flush((NvidiaStream *)backlog);
    backlog = is_due ? backlogs : backlog->next;
  }
}

void nvidia_resume(void) {
  lock_acquire(&lock);
  flush_all();
  lock_release(&lock);
}

static ze_result_t expect_signal(const Stream *stream, Event *event) {
  if (event->users) flush_all(); /* they mean its previous signal */
  ze_result_t result = nvidia_enter(stream->device);
  if (result != ZE_RESULT_SUCCESS) return result;
  return nvidia_leave(stream->context, nvidia_event_expect(event, stream->device));
}

ze_result_t nvidia_submit(Stream *stream, const Command *command) {
  NvidiaStream *native = stream->native;
  HelperArguments arguments;
  Command converted = nvidia_stamps_suit(command)
                          ? *command
                          : nvidia_helpers_convert(&native->helpers, command, &arguments);
  bool can_wait = can_gather(&converted) || converted.kind == COMMAND_TIMESTAMP;
  lock_acquire(&lock);
  ze_result_t result = command->signal ? expect_signal(stream, command->signal) : ZE_RESULT_SUCCESS;
  if (result == ZE_RESULT_SUCCESS) result = backlog_push(&native->backlog, &converted);
  if (command->signal || !can_wait || native->backlog.count >= MOST_GATHERED) flush_all();
  lock_release(&lock);
  return result == ZE_RESULT_SUCCESS ? context_status(stream->context) : result;
}

/* What the host has just seen may follow a timestamp of any stream. */
static ze_result_t write_stamps(const Device *device) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  lock_acquire(&lock);
  for (Backlog *backlog = backlogs; backlog && result == ZE_RESULT_SUCCESS; backlog = backlog->next)
    if (backlog->stream->device == device)
      result = nvidia_stamps_write(&((NvidiaStream *)backlog)->stamps);
  lock_release(&lock);
  return result;
}

/* Queries the event, or if it is NULL the stream. */
static ze_result_t spin(Context *context, const Device *device, CudaEvent event, CudaStream stream,
                        uint64_t timeout) {
  int64_t deadline =
      clock_now() + (timeout < SPIN_NANOSECONDS ? (int64_t)timeout : SPIN_NANOSECONDS);
  ze_result_t result = nvidia_enter(device);
  if (result != ZE_RESULT_SUCCESS) return result;
  do
    result = event ? CUDA_CALL(EventQuery, event) : CUDA_CALL(StreamQuery, stream);
  while (result == ZE_RESULT_NOT_READY && clock_now() < deadline);
  return nvidia_leave(context, result == ZE_RESULT_SUCCESS ? write_stamps(device) : result);
}

ze_result_t nvidia_system_barrier(Context *context, const Device *device) {
  ze_result_t result = nvidia_enter(device);
  if (result != ZE_RESULT_SUCCESS) return result;
  return nvidia_leave(context, nvidia_result(cuda.CtxSynchronize(), "cuCtxSynchronize"));
}

ze_result_t nvidia_poll_stream(Stream *stream, uint64_t timeout) {
  const NvidiaStream *native = stream->native;
  nvidia_resume();
  if (stream->context->is_lost) return context_status(stream->context);
  if (native->backlog.count) return ZE_RESULT_NOT_READY;
  return spin(stream->context, stream->device, NULL, native->handle, timeout);
}

ze_result_t nvidia_poll_event(Event *event, uint64_t timeout) {
  lock_acquire(&lock);
  if (!nvidia_event_handle(event)) flush_all();
  const Device *device = event->signaller;
  CudaEvent handle = nvidia_event_handle(event);
  lock_release(&lock);
  if (event->context->is_lost || event->is_signalled) return context_status(event->context);
  return handle && device ? spin(event->context, device, handle, NULL, timeout)
                          : ZE_RESULT_NOT_READY;
}

void nvidia_forget_module(const Module *module) {
  lock_acquire(&lock);
  for (Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    nvidia_graphs_forget(&((NvidiaStream *)backlog)->graphs, module);
  lock_release(&lock);
}

/* A blocking stream is ordered with the default one, on which other libraries hand tensors over. */
static ze_result_t create_handle(const Stream *stream, CudaStream *handle) {
  ze_result_t result = nvidia_enter(stream->device);
  if (result != ZE_RESULT_SUCCESS) return result;
  return nvidia_leave(stream->context, CUDA_CALL(StreamCreate, handle, NV_BLOCKING_STREAM));
}

ze_result_t nvidia_open_stream(Stream *stream) {
  NvidiaStream *native = memory_allocate_zeroed(1, sizeof *native);
  if (!native) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  ze_result_t result = nvidia_helpers_load(&native->helpers, stream);
  if (result == ZE_RESULT_SUCCESS &&
      (result = create_handle(stream, &native->handle)) != ZE_RESULT_SUCCESS)
    nvidia_module_unload(&native->helpers);
  if (result != ZE_RESULT_SUCCESS) {
    memory_free(native);
    return result;
  }
  lock_acquire(&lock);
  backlog_list(&backlogs, &native->backlog, stream);
  lock_release(&lock);
  return ZE_RESULT_SUCCESS;
}

void nvidia_close_stream(Stream *stream) {
  NvidiaStream *native = stream->native;
  lock_acquire(&lock);
  flush_all();
  backlog_unlist(&backlogs, &native->backlog);
  lock_release(&lock);
  bool has_context = nvidia_enter(stream->device) == ZE_RESULT_SUCCESS;
  if (has_context) {
    cuda.StreamSynchronize(native->handle);
    nvidia_stamps_write(&native->stamps);
  }
  nvidia_stamps_free(&native->stamps, has_context);
  if (has_context) {
    nvidia_graphs_forget(&native->graphs, NULL);
    cuda.StreamDestroy(native->handle);
    nvidia_leave(NULL, ZE_RESULT_SUCCESS);
  }
  nvidia_module_unload(&native->helpers);
  memory_free(native);
}
