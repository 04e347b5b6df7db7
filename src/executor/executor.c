/* Turns pending nodes into running work: flatten, hash, find the plan, launch. */
#include "executor/executor.h"

#include "executor/faults.h"
#include "executor/readers.h"
#include "executor/run.h"
#include "support/error.h"

/* A graph with more outputs gains nothing from being one plan. */
enum { ROOTS_PER_RUN = GRAPH_CUT_WEIGHT };

/* Reused from run to run, under node_lock. */
static Flat flat;

/* The attempts at one run. Whatever cannot be done under node_lock ends an attempt. */
typedef struct Attempt {
  Node *const *roots;
  size_t root_count;
  CompiledPlan *compiled;
  bool has_compiled;
  Node **with_readers; /* the roots, once pending readers have been added */

  /* What to do once the lock is released. */
  Verdict *unsettled, *verdict;
  CompiledPlan *draft, *outdated;
  Hash hash;
  Node *garbage;
  Burdens *burdens;
} Attempt;

static Verdict *find_unsettled(void) {
  for (int32_t i = 0; i < flat.count; i++) {
    Verdict *verdict = flat.nodes[i].node->verdict;
    if (verdict && !verdict->is_settled) return verdict;
  }
  return NULL;
}

/* Makes whatever depends on a failed value fail too. Returns whether anything did. */
static bool spread_failures(Node **garbage) {
  bool has_spread = false;
  for (int32_t index = 0; index < flat.count; index++) {
    Node *node = flat.nodes[index].node;
    const Node *failed = NULL;
    for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i] && !failed; i++)
      if (faults_has_failed(node->operands[i])) failed = node->operands[i];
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

static Buffer *lend_input(void *context, int32_t node) {
  (void)context;
  return flat.nodes[node].node->buffer;
}

static CheckSite *lend_site(void *context, int32_t node) {
  (void)context;
  return flat.nodes[node].node->site;
}

/* The kernels have pushed the nodes out of the cache. Freeing would miss on one after another. */
static void prefetch_nodes(void) {
  for (int32_t i = 0; i < flat.count; i++)
    memory_prefetch(flat.nodes[i].node, offsetof(Node, verdict_index));
}

/* This frees only earlier nodes, so the later outputs are still there. */
static void take_output(void *context, int32_t index, Buffer *buffer, Verdict *verdict,
                        int32_t verdict_index) {
  Attempt *attempt = context;
  if (index == 0) prefetch_nodes();
  Node *node = flat.nodes[attempt->compiled->plan.outputs[index].node].node;
  node_resolve(node, buffer, verdict, verdict_index, &attempt->garbage);
}

/* What stays pending now starts from stored values, so it is young again. */
static void mark_survivors(const Thread *thread) {
  for (const FlatNode *entry = flat.nodes; entry < flat.nodes + flat.count; entry++) {
    if (!entry->is_wanted || entry->is_output) continue;
    entry->node->was_computed = entry->node->operands[0] != NULL;
    node_set_age(entry->node, &thread->growth, 0);
  }
}

static lt_status launch(Attempt *attempt, Thread *thread) {
  mark_survivors(thread);
  const Plan *plan = &attempt->compiled->plan;
  for (int32_t i = 0; i < plan->output_count; i++)
    growth_count_buffer(&thread->growth, plan->slots[plan->outputs[i].slot].bytes);
  Run run = {.compiled = attempt->compiled,
             .input = lend_input,
             .site = lend_site,
             .context = attempt,
             .scalars = flat.scalars,
             .ops = flat.ops,
             .output = take_output};
  lt_status status = run_start(&run);
  attempt->verdict = run.verdict;
  if (status == LT_OK) compiled_count_run(attempt->compiled, attempt->has_compiled);
  return status;
}

static lt_status attempt_locked(Attempt *attempt, Thread *thread) {
  lt_status status =
      flat_collect(&flat, attempt->roots, attempt->root_count, attempt->roots[0]->device);
  if (status != LT_OK || flat.count == 0) return status;
  node_begin_claim(flat.first_visit);
  if (flat.may_have_failures) {
    attempt->unsettled = verdict_retain(find_unsettled());
    if (attempt->unsettled || spread_failures(&attempt->garbage)) return LT_OK;
  }
  flat_choose(&flat);
  if (!attempt->with_readers) readers_list_burdens(&flat, attempt->burdens);
  if (burdens_exist(attempt->burdens)) return LT_OK;
  if (flat_write_key(&flat) != LT_OK) return error_status();
  attempt->hash = compiled_hash(&flat);
  if (!attempt->compiled || !hash_equal(attempt->compiled->entry.key, attempt->hash)) {
    attempt->outdated = attempt->compiled;
    attempt->compiled = compiled_find(attempt->hash);
  }
  if (attempt->compiled) return launch(attempt, thread);
  attempt->draft = compiled_draft(&flat);
  return attempt->draft ? LT_OK : LT_ERROR_MEMORY;
}

static lt_status attempt_once(Attempt *attempt, Thread *thread, const char *cause) {
  Burdens burdens;
  burdens.copied.count = burdens.swollen.count = 0;
  attempt->burdens = &burdens;
  lock_acquire(&node_lock);
  lt_status status = attempt_locked(attempt, thread);
  node_end_claim();
  if (flat.capacity > 4 * GRAPH_CUT_WEIGHT) flat_free(&flat);
  lock_release(&node_lock);

  node_free_garbage(attempt->garbage);
  buffer_run_deleters();
  compiled_release(attempt->outdated);
  faults_remember(thread, attempt->verdict);
  if (attempt->unsettled) status = faults_settle(attempt->unsettled);
  verdict_release(attempt->unsettled);
  if (attempt->draft) {
    attempt->compiled = compiled_get(attempt->draft, attempt->hash, cause, &attempt->has_compiled);
    if (!attempt->compiled) status = error_status();
  }
  if (burdens_exist(&burdens)) {
    attempt->roots = attempt->with_readers =
        readers_add(thread, &burdens, attempt->roots, &attempt->root_count);
    if (!attempt->roots) status = LT_ERROR_MEMORY;
  }
  *attempt = (Attempt){.roots = attempt->roots,
                       .root_count = attempt->root_count,
                       .compiled = attempt->compiled,
                       .has_compiled = attempt->has_compiled,
                       .with_readers = attempt->with_readers};
  return status;
}

lt_status executor_evaluate(Node *const *roots, size_t count, const char *cause) {
  lt_status status = LT_OK;
  for (size_t first = 0; first < count && status == LT_OK; first++) {
    if (!roots[first] || !node_is_pending(roots[first])) continue;
    Thread *thread = thread_get();
    if (!thread) return error_status();
    growth_cancel_cut(&thread->growth);
    Attempt attempt = {roots + first,
                       count - first < ROOTS_PER_RUN ? count - first : ROOTS_PER_RUN};
    while (status == LT_OK && node_is_pending(roots[first]))
      status = attempt_once(&attempt, thread, cause);
    compiled_release(attempt.compiled);
    if (attempt.with_readers) node_release_array(attempt.with_readers, attempt.root_count);
  }
  return status;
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

int64_t executor_held_bytes(Node *const *roots, size_t count) {
  int64_t bytes = 0;
  lock_acquire(&node_lock);
  if (count && flat_collect(&flat, roots, count, roots[0]->device) == LT_OK) {
    flat_choose(&flat);
    for (const FlatNode *entry = flat.nodes; entry < flat.nodes + flat.count; entry++)
      if (entry->node->buffer && !entry->is_wanted) bytes += node_bytes(entry->node);
  }
  lock_release(&node_lock);
  return bytes;
}
