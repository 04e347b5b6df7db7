/* Decides who runs a command. Those of one stream run in order.
 *
 * The thread that submits a command runs it there and then, which costs no hand-over. But one that
 * waits for an event, or would keep that thread for long, is set aside with all that follow it, for
 * a background thread: a runner. So the host stays free to notice an interrupt. There is a runner
 * for each stream with such commands, so that no stream waits for another.
 *
 * A stream of low priority is for processors that have nothing else to do. Its commands are set
 * aside for an idle worker of the pool, the deputy, and a thread that waits for them assists it.
 * With no idle worker, it is a stream like any other. */
#include "driver/cpu/submit.h"

#include "driver/backlog.h"
#include "driver/context.h"
#include "driver/cpu/execute.h"
#include "driver/cpu/pool.h"
#include "driver/cpu/thread.h"
#include "driver/event.h"
#include "support/clock.h"
#include "support/lock.h"

enum {
  /* A delay that a person starts to notice. A hand-over costs a thousandth of it. */
  LONG_NANOSECONDS = 200000000,
  /* Launches this close together keep the host as busy as one long launch does. */
  STREAK_GAP_NANOSECONDS = 100000,
  /* With this many groups for each thread, timing one each first costs under a hundredth. */
  GROUPS_WORTH_A_PROBE = 64,
  /* An assistant finishes its part of a launch, so a shorter wait than this only sleeps. */
  SHORTEST_ASSIST_NANOSECONDS = 10000000,
};

static Lock lock;

/* Under the lock. The atomic ones may be read without it. */
static Backlog *backlogs;
static _Atomic size_t set_aside_count;
static size_t runner_count;
static _Atomic bool has_deputy;

static bool is_for_deputy(const Backlog *backlog) {
  return backlog->stream->is_low_priority && has_deputy;
}

static bool can_advance(const Backlog *backlog) {
  return backlog->first && !backlog->is_running && command_is_ready(backlog->first);
}

/* Called with the lock, which it gives up while the command runs. */
static void advance(Backlog *backlog) {
  const Command *command = backlog->first;
  backlog->is_running = true;
  lock_release(&lock);
  fork_postpone();
  if (cpu_execute(command) != ZE_RESULT_SUCCESS) backlog->stream->context->is_lost = true;
  lock_acquire(&lock);
  backlog->is_running = false;
  bool is_awaited = command->signal || !command->next || !command_is_ready(command->next);
  backlog_remove(backlog, &backlog->first, true);
  set_aside_count--;
  if (is_awaited) lock_wake_all(&lock);
  if (is_awaited && is_for_deputy(backlog)) cpu_pool_alert_assistants();
  fork_allow();
}

static Backlog *next_to_advance(bool is_deputy) {
  Backlog *backlog = backlogs;
  while (backlog && !(can_advance(backlog) && is_for_deputy(backlog) == is_deputy))
    backlog = backlog->next;
  return backlog;
}

static void *run_backlogs(void *unused) {
  (void)unused;
  lock_acquire(&lock);
  for (;;) {
    Backlog *backlog = next_to_advance(false);
    if (backlog)
      advance(backlog);
    else
      lock_wait(&lock);
  }
  return NULL;
}

/* Starts as many as it can, for the backlogs that have commands and for `extra` more. Returns
 * whether there is any. */
static bool start_runners(size_t extra) {
  size_t wanted = extra;
  for (const Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    wanted += backlog->count && !is_for_deputy(backlog);
  while (runner_count < wanted && cpu_thread_start(run_backlogs, NULL))
    runner_count++;
  return runner_count;
}

/* It leaves to the runners any commands that wait for an event. */
static void serve_as_deputy(void) {
  lock_acquire(&lock);
  for (Backlog *backlog; (backlog = next_to_advance(true));)
    advance(backlog);
  has_deputy = false;
  cpu_pool_resign();
  if (set_aside_count && start_runners(0)) lock_wake_all(&lock);
  lock_release(&lock);
}

static bool hand_to_deputy(Backlog *backlog, const Command *command) {
  lock_acquire(&lock);
  if (!has_deputy) has_deputy = cpu_pool_appoint_deputy(serve_as_deputy);
  bool is_handed = has_deputy && backlog_push(backlog, command) == ZE_RESULT_SUCCESS;
  set_aside_count += is_handed;
  lock_release(&lock);
  return is_handed;
}

static void forget_runners(void) {
  runner_count = 0;
  has_deputy = false;
  for (Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    backlog->is_running = false;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, forget_runners);
}

void cpu_resume(void) {
  if (!set_aside_count) return;
  lock_acquire(&lock);
  lock_wake_all(&lock);
  lock_release(&lock);
}

static ze_result_t set_aside(Backlog *backlog, const Command *command) {
  /* Another kind of device may need the host to wait before it signals. */
  for (uint32_t i = 0; i < command->wait_count; i++) {
    const Device *signaller = command->waits[i]->signaller;
    if (!signaller || signaller->backend == &cpu_backend) continue;
    ze_result_t result = event_wait(command->waits[i], UINT64_MAX);
    if (result != ZE_RESULT_SUCCESS) return result;
    command->waits[i]->is_signalled = true;
  }
  lock_acquire(&lock);
  ze_result_t result =
      is_for_deputy(backlog) || start_runners(!backlog->count)
          ? backlog_push(backlog, command)
          : driver_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "cannot start a thread");
  set_aside_count += result == ZE_RESULT_SUCCESS;
  if (backlog->count == 1) lock_wake_all(&lock);
  lock_release(&lock);
  return result;
}

/* Runs a group on each thread, and foretells from that whether the rest will take long. */
static ze_result_t probe(Command *command, uint32_t threads, bool *is_long) {
  int64_t start = clock_now();
  ze_result_t result = cpu_execute_groups(command, threads);
  command->launch.groups_done = threads;
  uint64_t waves = cpu_group_total(&command->launch) / threads;
  *is_long = (uint64_t)(clock_now() - start) > LONG_NANOSECONDS / waves;
  return result;
}

/* Sets *is_done unless it sets the launch aside. */
static ze_result_t start_wide_launch(Backlog *backlog, Command command, bool *is_done) {
  static _Thread_local struct { int64_t start, end; } streak;
  int64_t now = clock_now();
  if (now - streak.end > STREAK_GAP_NANOSECONDS) streak.start = now;
  bool is_long = now - streak.start > LONG_NANOSECONDS;
  uint32_t threads = cpu_pool_threads();
  ze_result_t result = ZE_RESULT_SUCCESS;
  if (!is_long && cpu_group_total(&command.launch) >= (uint64_t)GROUPS_WORTH_A_PROBE * threads)
    result = probe(&command, threads, &is_long);
  if (result != ZE_RESULT_SUCCESS) return result;
  *is_done = !is_long || set_aside(backlog, &command) != ZE_RESULT_SUCCESS;
  if (*is_done) result = cpu_execute(&command);
  streak.end = is_long ? 0 : clock_now();
  return result;
}

ze_result_t cpu_submit(Stream *stream, const Command *command) {
  Backlog *backlog = stream->native;
  if (command->kind == COMMAND_BARRIER && !command->wait_count && !command->signal)
    return ZE_RESULT_SUCCESS;
  if (stream->is_low_priority && command_is_ready(command) && hand_to_deputy(backlog, command))
    return ZE_RESULT_SUCCESS;
  if (backlog->count || !command_is_ready(command)) return set_aside(backlog, command);
  bool is_done = true;
  ze_result_t result = command->kind == COMMAND_LAUNCH && cpu_group_total(&command->launch) > 1
                           ? start_wide_launch(backlog, *command, &is_done)
                           : cpu_execute(command);
  if (result == ZE_RESULT_SUCCESS && is_done && command->signal) {
    command_complete(command);
    cpu_resume();
  }
  return result;
}

/* What a thread waits for: an event, or else all of a backlog. */
typedef struct Awaited {
  const Event *event;
  const Backlog *backlog;
} Awaited;

static bool is_outstanding(const Awaited *awaited) {
  const Event *event = awaited->event;
  return event ? !event->is_signalled && event->users : awaited->backlog->count;
}

static bool is_up_to_deputy(const Awaited *awaited) {
  if (!awaited->event) return is_for_deputy(awaited->backlog);
  for (const Backlog *backlog = backlogs; backlog; backlog = backlog->next)
    for (const Command *command = backlog->first; command && is_for_deputy(backlog);
         command = command->next)
      if (command->signal == awaited->event) return true;
  return false;
}

static bool needs_no_assistant(const void *awaited) {
  return !has_deputy || !is_outstanding(awaited);
}

/* Assists the deputy, or sleeps until a runner has news, for a while at most. */
static void await(Awaited awaited, uint64_t timeout) {
  enum { SECOND = 1000000000 };
  int64_t deadline = clock_now() + (timeout < SECOND ? (int64_t)timeout : SECOND);
  lock_acquire(&lock);
  bool assists = timeout >= SHORTEST_ASSIST_NANOSECONDS && is_up_to_deputy(&awaited);
  if (!assists && is_outstanding(&awaited) && (start_runners(0) || has_deputy) && timeout)
    lock_wait_until(&lock, deadline);
  lock_release(&lock);
  if (assists) cpu_pool_assist(needs_no_assistant, &awaited, deadline);
}

ze_result_t cpu_poll_stream(Stream *stream, uint64_t timeout) {
  const Backlog *backlog = stream->native;
  if (backlog->count) await((Awaited){.backlog = backlog}, timeout);
  return backlog->count ? ZE_RESULT_NOT_READY : context_status(stream->context);
}

ze_result_t cpu_poll_event(Event *event, uint64_t timeout) {
  if (!event->is_signalled) await((Awaited){event}, timeout);
  return event->is_signalled ? context_status(event->context) : ZE_RESULT_NOT_READY;
}

ze_result_t cpu_open_stream(Stream *stream) {
  lock_acquire(&lock);
  ze_result_t result = backlog_open(&backlogs, stream);
  lock_release(&lock);
  return result;
}

void cpu_close_stream(Stream *stream) {
  Backlog *backlog = stream->native;
  lock_acquire(&lock);
  while (backlog->is_running ||
         (can_advance(backlog) && (is_for_deputy(backlog) || start_runners(0))))
    lock_wait(&lock);
  set_aside_count -= backlog->count;
  backlog_close(&backlogs, backlog);
  lock_release(&lock);
}
