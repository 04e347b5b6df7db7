/* Decides when a graph gets a head start, and sends its launches off in batches. */
#include "executor/head_start.h"

#include "executor/workbench.h"
#include "metrics/counter.h"
#include "metrics/profile.h"
#include "runtime/work.h"
#include "support/clock.h"
#include "support/settings.h"

enum {
  /* A smaller graph is recorded too soon. Its runs leave a head start alone. */
  FEWEST_NODES = 256,
  /* By the plan's rough time. A longer run would gain little, and a miss would cost much. */
  SHORTEST_NANOSECONDS = 200000,
  LONGEST_NANOSECONDS = 2000000000,
  /* A batch costs the recording thread some microseconds. */
  MOST_BATCHES = QUEUE_DEPTH / 2,
  NANOSECONDS_BETWEEN_BATCHES = 50000,
  FIRST_PENALTY = 16,
  MOST_PENALTY = 1 << 16,
};

static Counter hits = {"HeadStarts"}, misses = {"HeadStartMisses"};

/* With other threads at work, no core is idle. */
static _Atomic int64_t large_runs;

static bool has_spare_threads(const lt_device *device) {
  int64_t threads = settings_number(SETTING_NUM_THREADS);
  return device_is_host(device) && (threads ? threads : device_target(device)->thread_hint) > 1;
}

static bool is_allowed(const CompiledPlan *compiled) {
  return settings_number(SETTING_HEAD_START) && !settings_number(SETTING_MEMORY_LIMIT) &&
         !profile_enabled() && has_spare_threads(compiled->device) &&
         compiled->rough_nanoseconds >= SHORTEST_NANOSECONDS &&
         compiled->rough_nanoseconds <= LONGEST_NANOSECONDS;
}

static void count_miss(HeadStart *head) {
  counter_add(&misses, 1);
  head->penalty = (int32_t)min_i64(2 * (int64_t)head->penalty + FIRST_PENALTY, MOST_PENALTY);
  head->runs_to_sit_out = head->penalty;
}

static EarlyRun *take_early_run(HeadStart *head, Thread *thread) {
  EarlyRun *early = head->early;
  head->early = NULL;
  thread->watched = NULL;
  thread->observer = NULL;
  return early;
}

static void follow(Thread *thread, Node *node);
static void give_up(Thread *thread);

static void ignore(Thread *thread, Node *node) {
  (void)thread, (void)node;
}

static const Observer following = {follow, give_up}, only_watching = {ignore, give_up};

static void start_following(HeadStart *head, Thread *thread) {
  if (head->runs_to_sit_out || !head->follower.count) return;
  follower_rewind(&head->follower);
  thread->observer = &following;
}

/* Mostly because the first node that matched has been freed, and so began no graph after all. */
static void give_up(Thread *thread) {
  HeadStart *head = &thread->workbench->head_start;
  EarlyRun *early = take_early_run(head, thread);
  if (early_run_has_launched(early)) count_miss(head);
  start_following(head, thread);
  early_run_free(early);
}

/* Returns whether there may be more to launch. */
static bool launch_when_due(HeadStart *head) {
  if (!follower_is_safe(&head->follower)) return true;
  int32_t ready = early_run_count_ready(head->early);
  int32_t batch =
      early_run_has_launched(head->early) ? head->expected->plan.launch_count / MOST_BATCHES : 0;
  if (ready <= batch) return ready >= 0;
  if (clock_now() - head->last_batch < NANOSECONDS_BETWEEN_BATCHES) return true;
  if (!is_allowed(head->expected)) return false;
  SavedError saved;
  error_save(&saved);
  bool is_well = early_run_launch(head->early);
  error_restore(&saved);
  head->ticket = ticket_join(head->ticket, early_run_ticket(head->early));
  head->last_batch = clock_now();
  return is_well;
}

static bool create_early_run(HeadStart *head) {
  SavedError saved;
  error_save(&saved);
  head->early = early_run_create(head->expected);
  error_restore(&saved);
  return head->early;
}

static void follow(Thread *thread, Node *node) {
  HeadStart *head = &thread->workbench->head_start;
  if (!follower_expects(&head->follower, node) || node->device != head->expected->device ||
      thread->capture || (!head->early && !create_early_run(head)))
    return;
  Node *garbage = NULL;
  if (follower_match(&head->follower, node, head->early, &garbage)) {
    if (!thread->watched) {
      thread->watched = node;
      head->last_batch = clock_now();
    }
    if (!launch_when_due(head) || follower_is_done(&head->follower))
      thread->observer = &only_watching;
  }
  node_free_garbage(garbage);
}

Ticket head_start_ticket(const HeadStart *head, const Flat *flat) {
  bool is_ended =
      flat->count >= FEWEST_NODES && head->expected && head->expected->device == flat->device;
  return is_ended ? head->ticket : (Ticket){0};
}

static void forget_plan(HeadStart *head) {
  follower_free(&head->follower);
  compiled_release(head->expected);
  head->expected = NULL;
}

/* Takes note of a large run, and expects it again if it is a repeat. */
static void expect_again(HeadStart *head, Thread *thread, const Flat *flat,
                         CompiledPlan *compiled) {
  int64_t number = ++large_runs, since = head->newest_serial;
  bool is_repeat = number == head->run_number + 1 && hash_equal(compiled->entry.key, head->key);
  head->key = compiled->entry.key;
  head->run_number = number;
  head->newest_serial = flat->newest_serial;
  if (head->runs_to_sit_out) head->runs_to_sit_out--;
  bool is_expected = is_repeat && !head->runs_to_sit_out && is_allowed(compiled);
  if (!is_expected || compiled != head->expected) forget_plan(head);
  if (!is_expected) return;
  if (!head->expected) {
    if (follower_learn(&head->follower, &compiled->graph, flat, since) != LT_OK) return;
    cache_entry_retain(&compiled->entry);
    head->expected = compiled;
  }
  start_following(head, thread);
}

EarlyRun *head_start_end(HeadStart *head, Thread *thread, const Flat *flat, Run *run) {
  if (flat->count < FEWEST_NODES) return NULL;
  SavedError saved;
  error_save(&saved);
  EarlyRun *early = take_early_run(head, thread);
  bool has_launched = early && early_run_has_launched(early);
  if (has_launched && !profile_enabled() && early_run_fits(early, run->compiled, flat)) {
    run->early = early;
    counter_add(&hits, 1);
    if (head->penalty) head->penalty--;
  } else {
    if (has_launched) count_miss(head);
    if (early) early_run_drop_buffers(early);
    /* The run can then use that memory, and all the cores. */
    Ticket dropped = head_start_ticket(head, flat);
    if (dropped.queues) work_wait(flat->device, dropped);
  }
  head->ticket = (Ticket){0};
  expect_again(head, thread, flat, run->compiled);
  error_restore(&saved);
  return early;
}

void head_start_cancel(void) {
  if (thread_current && thread_current->watched) give_up(thread_current);
}

void head_start_free(HeadStart *head) {
  early_run_free(head->early);
  forget_plan(head);
}
