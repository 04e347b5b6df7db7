/* Turns pending nodes into running work: flatten, hash, find the plan, launch. */
#include "executor/executor.h"

#include "executor/claimed_run.h"
#include "executor/faults.h"
#include "executor/readers.h"
#include "executor/workbench.h"
#include "runtime/work.h"
#include "support/clock.h"
#include "support/error.h"

enum {
  /* A graph with more outputs gains nothing from being one plan. */
  ROOTS_PER_RUN = GRAPH_CUT_WEIGHT,
  /* Handing a run to another thread would take about as long as a run of this length. */
  HAND_OVER_NANOSECONDS = 200000,
};

/* What lasts from one attempt at a run to the next. */
typedef struct Request {
  Thread *thread;
  Workbench *workbench;
  const char *cause;
  int64_t deadline;
  Node *const *roots;
  size_t root_count;
  Node **with_readers; /* the roots, once pending readers have been added */
  CompiledPlan *compiled;
  bool has_compiled, has_timed_out;
} Request;

/* Whatever cannot be done under node_lock ends an attempt. This is what to do after it. */
typedef struct Attempt {
  bool is_claimed;     /* run the graph, */
  Node *claimed;       /* or wait for another run to claim this no longer, */
  Ticket awaited;      /* or for the inputs that other threads have started, */
  Verdict *unsettled;  /* or settle this, */
  Burdens *burdens;    /* or add the readers of these, */
  CompiledPlan *draft; /* or plan this, */
  bool lacks_kernels;  /* or build those */
  Hash hash;
  CompiledPlan *outdated;
  EarlyRun *early; /* that the run has ended */
  Node *garbage;
} Attempt;

static Verdict *find_unsettled(const Flat *flat) {
  for (int32_t i = 0; i < flat->count; i++) {
    Verdict *verdict = flat->nodes[i].node->verdict;
    if (verdict && !verdict->is_settled) return verdict;
  }
  return NULL;
}

static bool has_no_value(const Node *node) {
  return faults_has_failed(node) && !node->buffer;
}

/* Fails whatever depends on a node with no value at all. Returns whether anything did. */
static bool spread_failures(const Flat *flat, Node **garbage) {
  bool has_spread = false;
  for (int32_t index = 0; index < flat->count; index++) {
    Node *node = flat->nodes[index].node;
    const Node *failed = NULL;
    for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i] && !failed; i++)
      if (has_no_value(node->operands[i])) failed = node->operands[i];
    if (failed)
      node_resolve(node, NULL, verdict_retain(failed->verdict), failed->verdict_index, garbage);
    else if (node->draw && node_is_pending(node))
      node_resolve(node, NULL, verdict_retain(&verdict_captured), 0, garbage);
    else
      continue;
    has_spread = true;
  }
  return has_spread;
}

static bool may_pass_deadline(const Request *request, const CompiledPlan *compiled) {
  return request->deadline != WORK_FOREVER && compiled->rough_nanoseconds > HAND_OVER_NANOSECONDS &&
         device_is_host(compiled->device) &&
         compiled->rough_nanoseconds > request->deadline - clock_now();
}

/* The launch would wait for this with no regard for a deadline. */
static Ticket awaited_from_others(const Request *request, const Flat *flat) {
  Ticket ticket = {0};
  for (const FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++)
    if (entry->node->buffer)
      ticket = ticket_join(ticket, buffer_awaited(entry->node->buffer, entry->is_donated));
  ticket = work_of_others(flat->device, ticket);
  /* Early launches are a part of a run. Only a long one is worth another attempt. */
  const HeadStart *head = &request->workbench->head_start;
  Ticket early = head_start_ticket(head, flat);
  ticket.queues &= ~early.queues;
  if (early.queues &&
      (may_pass_deadline(request, head->expected) || may_pass_deadline(request, request->compiled)))
    ticket = ticket_join(ticket, early);
  return work_is_done(flat->device, ticket) ? (Ticket){0} : ticket;
}

static lt_status find_plan(Request *request, Attempt *attempt, Flat *flat) {
  if (flat_write_key(flat) != LT_OK) return error_status();
  attempt->hash = compiled_hash(flat);
  if (!request->compiled || !hash_equal(request->compiled->entry.key, attempt->hash)) {
    attempt->outdated = request->compiled;
    request->compiled = workbench_find_plan(request->workbench, attempt->hash);
  }
  attempt->lacks_kernels = !request->compiled || !request->compiled->kernels.is_ready;
  if (request->compiled) return LT_OK;
  attempt->draft = compiled_draft(flat);
  return attempt->draft ? LT_OK : LT_ERROR_MEMORY;
}

static lt_status decide(Request *request, Attempt *attempt, Flat *flat) {
  if (flat_collect(flat, request->roots, request->root_count, request->roots[0]->device) != LT_OK)
    return error_status();
  if (flat->claimed) attempt->claimed = node_retain(flat->claimed);
  if (flat->count == 0) return LT_OK;
  node_freeze(flat->first_visit);
  if (flat->may_have_failures) {
    attempt->unsettled = verdict_retain(find_unsettled(flat));
    if (attempt->unsettled || spread_failures(flat, &attempt->garbage)) return LT_OK;
  }
  flat_choose(flat);
  if (!request->with_readers) readers_list_burdens(flat, attempt->burdens);
  if (burdens_exist(attempt->burdens)) return LT_OK;
  if (find_plan(request, attempt, flat) != LT_OK) return error_status();
  if (attempt->lacks_kernels) return LT_OK;
  if (request->deadline != WORK_FOREVER) attempt->awaited = awaited_from_others(request, flat);
  attempt->is_claimed = !attempt->awaited.queues;
  if (attempt->is_claimed) claimed_run_begin(flat, request->thread);
  return LT_OK;
}

static lt_status launch(const Request *request, Attempt *attempt, const Flat *flat, Run *run) {
  const Plan *plan = &request->compiled->plan;
  for (int32_t i = 0; i < plan->output_count; i++)
    growth_count_buffer(&request->thread->growth, plan->slots[plan->outputs[i].slot].bytes);
  run->is_in_background = may_pass_deadline(request, request->compiled);
  attempt->early = head_start_end(&request->workbench->head_start, request->thread, flat, run);
  lt_status status = claimed_run_finish(flat, run, &attempt->garbage);
  if (status == LT_OK) compiled_count_run(request->compiled, request->has_compiled);
  return status;
}

static lt_status settle(Request *request, Verdict *verdict) {
  lt_status status = faults_settle_until(verdict, request->deadline);
  request->has_timed_out = !verdict->is_settled;
  return status;
}

/* Removes what ended the attempt. */
static lt_status clear_the_way(Request *request, const Attempt *attempt) {
  if (attempt->claimed) {
    request->has_timed_out = !node_await_claim(attempt->claimed, request->deadline);
  } else if (attempt->awaited.queues) {
    lt_device *device = request->compiled->device;
    if (work_wait_until(device, attempt->awaited, request->deadline)) return error_status();
    request->has_timed_out = !work_is_done(device, attempt->awaited);
  } else if (attempt->unsettled) {
    return settle(request, attempt->unsettled);
  } else if (burdens_exist(attempt->burdens)) {
    request->roots = request->with_readers =
        readers_add(request->thread, attempt->burdens, request->roots, &request->root_count);
    if (!request->roots) return LT_ERROR_MEMORY;
  } else if (attempt->lacks_kernels) {
    if (attempt->draft) request->compiled = compiled_get(attempt->draft, attempt->hash);
    if (!request->compiled || compiled_await(request->compiled, request->deadline, request->cause,
                                             &request->has_compiled))
      return error_status();
    request->has_timed_out = !request->compiled->kernels.is_ready;
  }
  return LT_OK;
}

static lt_status attempt_once(Request *request) {
  Flat *flat = &request->workbench->flat;
  Burdens burdens;
  burdens.copied.count = burdens.swollen.count = 0;
  Attempt attempt = {.burdens = &burdens};
  fork_postpone(); /* a child would wait for ever on a claim whose thread it lacks */
  lock_acquire(&node_lock);
  lt_status status = decide(request, &attempt, flat);
  node_thaw();
  lock_release(&node_lock);
  Run run = {.compiled = request->compiled};
  if (attempt.is_claimed) status = launch(request, &attempt, flat, &run);
  fork_allow(); /* which is also a full barrier */
  if (attempt.is_claimed) node_announce_claims();
  if (flat->capacity > 4 * GRAPH_CUT_WEIGHT) flat_free(flat);

  node_free_garbage(attempt.garbage);
  early_run_free(attempt.early);
  buffer_run_deleters();
  compiled_release(attempt.outdated);
  faults_remember(request->thread, run.verdict);
  if (status == LT_OK) status = clear_the_way(request, &attempt);
  node_release(attempt.claimed);
  verdict_release(attempt.unsettled);
  return status;
}

static lt_status serve(Request *request) {
  Node *first = request->roots[0];
  Verdict *latest = request->thread->verdict;
  growth_cancel_cut(&request->thread->growth);
  /* faults_remember would wait for it with no regard for the deadline. */
  lt_status status = latest && request->deadline != WORK_FOREVER ? settle(request, latest) : LT_OK;
  while (status == LT_OK && !request->has_timed_out && node_is_pending(first))
    status = attempt_once(request);
  workbench_leave_plan(request->workbench, request->compiled);
  if (request->with_readers) node_release_array(request->with_readers, request->root_count);
  return status;
}

lt_status executor_evaluate_until(Node *const *roots, size_t count, const char *cause,
                                  int64_t deadline) {
  for (size_t first = 0; first < count; first++) {
    if (!roots[first] || !node_is_pending(roots[first])) continue;
    Request request = {.thread = thread_get(),
                       .cause = cause,
                       .deadline = deadline,
                       .roots = roots + first,
                       .root_count = count - first < ROOTS_PER_RUN ? count - first : ROOTS_PER_RUN};
    if (request.thread) request.workbench = workbench_of(request.thread);
    if (!request.workbench || serve(&request) != LT_OK) return error_status();
    if (request.has_timed_out) break;
  }
  return LT_OK;
}

lt_status executor_evaluate(Node *const *roots, size_t count, const char *cause) {
  return executor_evaluate_until(roots, count, cause, WORK_FOREVER);
}

lt_status executor_sync(Thread *thread, const char *cause) {
  size_t count;
  Node **roots = storage_collect_pending(thread, &count);
  if (!roots) return LT_ERROR_MEMORY;
  lt_status status = executor_evaluate(roots, count, cause);
  node_release_array(roots, count);
  thread->growth.new_bytes = 0;
  return status;
}

int64_t executor_held_bytes(Thread *thread, Node *const *roots, size_t count) {
  Workbench *workbench = workbench_of(thread);
  Flat *flat = workbench ? &workbench->flat : NULL;
  int64_t bytes = 0;
  lock_acquire(&node_lock);
  if (flat && count && flat_collect(flat, roots, count, roots[0]->device) == LT_OK) {
    flat_choose(flat);
    for (const FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++)
      if (entry->node->buffer && !entry->is_wanted) bytes += node_bytes(entry->node);
  }
  lock_release(&node_lock);
  return bytes;
}
