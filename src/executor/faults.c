/* Errors of execution. */
#include "executor/faults.h"

#include "runtime/transfer.h"
#include "runtime/work.h"
#include "support/error.h"

#include <inttypes.h>

/* Guards the settling of every verdict. Nothing waits while holding it. */
static Lock settling;

/* The checks and the blamed follow the struct. */
Verdict *faults_create_verdict(const Run *run, Buffer *faults) {
  const Plan *plan = &run->compiled->plan;
  size_t lists =
      (size_t)plan->check_count * sizeof(Fault) + (size_t)plan->output_count * sizeof(Fault *);
  Verdict *verdict = memory_allocate_zeroed(1, sizeof *verdict + lists);
  if (!verdict) return NULL;
  Fault *checks = (Fault *)(verdict + 1);
  *verdict = (Verdict){.references = 1,
                       .status = LT_ERROR_INDEX,
                       .checks = checks,
                       .check_count = plan->check_count,
                       .plan = &run->compiled->entry,
                       .faults = buffer_retain(faults),
                       .blamed = (const Fault **)(checks + plan->check_count)};
  cache_entry_retain(verdict->plan);
  for (int32_t i = 0; i < plan->check_count; i++)
    checks[i].site = check_site_retain(run->site(run->context, plan->checks[i]));
  return verdict;
}

/* `blamed` is zeroed, with an entry for each node. */
static void spread(Verdict *verdict, const int64_t *indices, const Fault **blamed) {
  const CompiledPlan *compiled = (const CompiledPlan *)verdict->plan;
  const Plan *plan = &compiled->plan;
  for (int32_t i = 0; i < plan->check_count; i++) {
    verdict->checks[i].index = indices[i];
    if (indices[i]) blamed[plan->checks[i]] = &verdict->checks[i];
  }
  for (int32_t index = 0; index < compiled->graph.count; index++) {
    const GraphNode *node = &compiled->graph.nodes[index];
    for (int i = prim_table[node->prim].operand_count - 1; i >= 0; i--)
      if (blamed[node->operands[i]]) blamed[index] = blamed[node->operands[i]];
    if (!verdict->first_blamed) verdict->first_blamed = blamed[index];
  }
  for (int32_t i = 0; i < plan->output_count; i++)
    verdict->blamed[i] = blamed[plan->outputs[i].node];
}

/* Under the lock. The caller has references of its own to the plan and the buffer. */
static lt_status decide(Verdict *verdict, const int64_t *indices) {
  const CompiledPlan *compiled = (const CompiledPlan *)verdict->plan;
  bool has_fault = false;
  for (int32_t i = 0; i < compiled->plan.check_count; i++)
    has_fault |= indices[i] != 0;
  if (has_fault) {
    const Fault **blamed = memory_allocate_zeroed((size_t)compiled->graph.count, sizeof *blamed);
    if (!blamed) return LT_ERROR_MEMORY;
    spread(verdict, indices, blamed);
    memory_free(blamed);
  }
  cache_entry_release(verdict->plan);
  buffer_release(verdict->faults);
  verdict->plan = NULL;
  verdict->faults = NULL;
  verdict->is_settled = true;
  return LT_OK;
}

static lt_status read_faults(Verdict *verdict, const CompiledPlan *compiled, Buffer *faults) {
  size_t bytes = (size_t)compiled->plan.check_count * sizeof(int64_t);
  int64_t *indices = memory_allocate(bytes);
  lt_status status =
      indices ? transfer_to_host(faults, 0, indices, (int64_t)bytes) : LT_ERROR_MEMORY;
  lock_acquire(&settling);
  if (status == LT_OK && !verdict->is_settled) status = decide(verdict, indices);
  lock_release(&settling);
  memory_free(indices);
  return status;
}

lt_status faults_settle_until(Verdict *verdict, int64_t deadline) {
  if (verdict->is_settled) return LT_OK;
  lock_acquire(&settling);
  CompiledPlan *compiled = (CompiledPlan *)verdict->plan;
  Buffer *faults = compiled ? buffer_retain(verdict->faults) : NULL;
  if (compiled) cache_entry_retain(&compiled->entry);
  lock_release(&settling);
  if (!compiled) return LT_OK;

  Ticket written = buffer_awaited(faults, false);
  lt_status status = written.queues ? work_wait_until(faults->device, written, deadline) : LT_OK;
  if (status == LT_OK && work_is_done(faults->device, written))
    status = read_faults(verdict, compiled, faults);
  buffer_release(faults);
  compiled_release(compiled);
  return status;
}

static lt_status settle(Verdict *verdict) {
  return faults_settle_until(verdict, WORK_FOREVER);
}

lt_status faults_inherit(const Flat *flat, const Graph *graph, Blame **blames) {
  *blames = NULL;
  for (int32_t index = 0; flat->may_have_failures && index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    Blame blame = {0};
    const Node *input = node->prim == PRIM_INPUT ? flat->nodes[index].node : NULL;
    if (input && faults_has_failed(input)) blame = (Blame){input->verdict, input->verdict_index};
    for (int i = 0; *blames && i < prim_table[node->prim].operand_count && !blame.verdict; i++)
      blame = (*blames)[node->operands[i]];
    if (!blame.verdict) continue;
    if (!*blames && !(*blames = memory_allocate_zeroed((size_t)graph->count, sizeof blame)))
      return LT_ERROR_MEMORY;
    (*blames)[index] = (Blame){verdict_retain(blame.verdict), blame.index};
  }
  return LT_OK;
}

void faults_free_blames(Blame *blames, int32_t count) {
  for (int32_t i = 0; blames && i < count; i++)
    verdict_release(blames[i].verdict);
  memory_free(blames);
}

/* Moves what the thread's latest verdict says into its note for the next wait. */
static lt_status take_note(Thread *thread) {
  if (!thread->verdict) return LT_OK;
  if (settle(thread->verdict) != LT_OK) return error_status();
  if (!thread->faulty && thread->verdict->first_blamed)
    thread->faulty = thread->verdict;
  else
    verdict_release(thread->verdict);
  thread->verdict = NULL;
  return LT_OK;
}

static void drop_note(Thread *thread) {
  verdict_release(thread->faulty);
  thread->faulty = NULL;
}

static lt_status report(const Fault *fault) {
  const CheckSite *site = fault->site;
  return error_set(LT_ERROR_INDEX,
                   "lt_%s: an index is out of range: %" PRId64 ", for an extent of %" PRId64 "%s",
                   site->op, fault->index, site->extent, site->labels);
}

lt_status faults_check(const Node *node) {
  Verdict *verdict = node->verdict;
  if (verdict && settle(verdict) != LT_OK) return error_status();
  if (!verdict || !faults_has_failed(node)) return LT_OK;
  if (verdict->message) return error_set(verdict->status, "%s", verdict->message);
  const Fault *fault = verdict->blamed[node->verdict_index];
  Thread *thread = thread_current;
  if (thread && thread->verdict == verdict) take_note(thread);
  if (thread && thread->faulty && thread->faulty->first_blamed->site->op == fault->site->op)
    drop_note(thread);
  return report(fault);
}

/* So a thread runs at most one checked plan ahead of the device. If the earlier verdict cannot be
 * had now, it is still had by whoever reads an output of that run. */
void faults_remember(Thread *thread, Verdict *verdict) {
  if (!verdict) return;
  SavedError saved;
  error_save(&saved);
  if (take_note(thread) != LT_OK) error_restore(&saved);
  verdict_release(thread->verdict);
  thread->verdict = verdict;
}

lt_status faults_report(Thread *thread) {
  if (take_note(thread) != LT_OK) return error_status();
  lt_status status = thread->faulty ? report(thread->faulty->first_blamed) : LT_OK;
  drop_note(thread);
  return status;
}
