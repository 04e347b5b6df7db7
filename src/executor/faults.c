/* Errors of execution. */
#include "executor/faults.h"

#include "runtime/transfer.h"
#include "support/error.h"

static const char out_of_range[] = "an index is out of range";

/* Guards the settling of every verdict. Nothing waits while holding it. */
static Lock settling;

/* Both lists of ops follow the struct. */
Verdict *faults_create_verdict(CompiledPlan *compiled, Buffer *faults, const char *const *ops) {
  const Plan *plan = &compiled->plan;
  size_t names = (size_t)plan->output_count + (size_t)plan->check_count;
  Verdict *verdict = memory_allocate_zeroed(1, sizeof *verdict + names * sizeof(char *));
  if (!verdict) return NULL;
  const char **blamed = (const char **)(verdict + 1);
  *verdict = (Verdict){.references = 1,
                       .status = LT_ERROR_INDEX,
                       .reason = out_of_range,
                       .blamed = blamed,
                       .plan = &compiled->entry,
                       .faults = buffer_retain(faults),
                       .check_ops = blamed + plan->output_count};
  cache_entry_retain(&compiled->entry);
  for (int32_t i = 0; i < plan->check_count; i++)
    verdict->check_ops[i] = ops[plan->checks[i]];
  return verdict;
}

/* `blamed` is zeroed, with an entry for each node. */
static void spread(Verdict *verdict, const int32_t *flags, const char **blamed) {
  const CompiledPlan *compiled = (const CompiledPlan *)verdict->plan;
  const Plan *plan = &compiled->plan;
  for (int32_t i = 0; i < plan->check_count; i++)
    if (flags[i]) blamed[plan->checks[i]] = verdict->check_ops[i];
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
static lt_status decide(Verdict *verdict, const int32_t *flags) {
  const CompiledPlan *compiled = (const CompiledPlan *)verdict->plan;
  bool has_fault = false;
  for (int32_t i = 0; i < compiled->plan.check_count; i++)
    has_fault |= flags[i] != 0;
  if (has_fault) {
    const char **blamed = memory_allocate_zeroed((size_t)compiled->graph.count, sizeof *blamed);
    if (!blamed) return LT_ERROR_MEMORY;
    spread(verdict, flags, blamed);
    memory_free(blamed);
  }
  cache_entry_release(verdict->plan);
  buffer_release(verdict->faults);
  verdict->plan = NULL;
  verdict->faults = NULL;
  verdict->is_settled = true;
  return LT_OK;
}

lt_status faults_settle(Verdict *verdict) {
  if (verdict->is_settled) return LT_OK;
  lock_acquire(&settling);
  CompiledPlan *compiled = (CompiledPlan *)verdict->plan;
  Buffer *faults = compiled ? buffer_retain(verdict->faults) : NULL;
  if (compiled) cache_entry_retain(&compiled->entry);
  lock_release(&settling);
  if (!compiled) return LT_OK;

  size_t bytes = (size_t)compiled->plan.check_count * sizeof(int32_t);
  int32_t *flags = memory_allocate(bytes);
  lt_status status = flags ? transfer_to_host(faults, 0, flags, (int64_t)bytes) : LT_ERROR_MEMORY;
  lock_acquire(&settling);
  if (status == LT_OK && !verdict->is_settled) status = decide(verdict, flags);
  lock_release(&settling);
  memory_free(flags);
  buffer_release(faults);
  compiled_release(compiled);
  return status;
}

/* Moves what the thread's latest verdict says into its note for the next wait. */
static lt_status take_note(Thread *thread) {
  if (!thread->verdict) return LT_OK;
  if (faults_settle(thread->verdict) != LT_OK) return error_status();
  if (!thread->faulty_op) thread->faulty_op = thread->verdict->first_blamed;
  verdict_release(thread->verdict);
  thread->verdict = NULL;
  return LT_OK;
}

lt_status faults_check(const Node *node) {
  Verdict *verdict = node->verdict;
  if (verdict && faults_settle(verdict) != LT_OK) return error_status();
  if (!verdict || !faults_has_failed(node)) return LT_OK;
  const char *op = verdict->blamed[node->verdict_index];
  Thread *thread = thread_current;
  if (thread && thread->verdict == verdict) take_note(thread);
  if (thread && thread->faulty_op == op) thread->faulty_op = NULL;
  return error_set(verdict->status, "lt_%s: %s", op, verdict->reason);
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
  const char *op = thread->faulty_op;
  thread->faulty_op = NULL;
  return op ? error_set(LT_ERROR_INDEX, "lt_%s: %s", op, out_of_range) : LT_OK;
}
