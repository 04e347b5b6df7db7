/* Cuts a graph that grows with no sync. */
#include "executor/cut.h"

#include "executor/executor.h"
#include "metrics/counter.h"
#include "support/error.h"

enum { RHYTHM_OPS = 8, BITS_PER_OP = 64 / RHYTHM_OPS };

/* A loop is cut where it was cut last time, which is known by the ops before that place. Each piece
 * is then the same graph, and has the same plan. */
static bool is_at_cut(Thread *thread, int64_t size) {
  Growth *growth = &thread->growth;
  uint64_t beat[] = {(uintptr_t)thread->op, (uint64_t)size};
  growth->rhythm = growth->rhythm << BITS_PER_OP ^ hash_bytes(beat, sizeof beat).low64;
  if (++growth->ops_since_due < RHYTHM_OPS) return false;
  return !growth->rhythm_at_cut || growth->rhythm == growth->rhythm_at_cut ||
         growth->now - growth->due_since > GRAPH_CUT_WEIGHT / 2;
}

/* The tips of the graph, which no other node uses, and in any case the newest node. They lead to
 * the other live tensors, which are stored only if that is worth it. */
static size_t keep_tips(Node **nodes, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    Node *node = nodes[i];
    bool is_tip = references_count(&node->references) == 2; /* its storage's, and this list's */
    bool is_last = i + 1 == count;
    if (node_is_inflated(node) ? is_last && !kept : is_tip || is_last)
      nodes[kept++] = node;
    else
      node_release(node);
  }
  return kept;
}

void cut_consider(Thread *thread, int64_t size) {
  static Counter cuts = {"GraphCuts"};
  Growth *growth = &thread->growth;
  if (thread->capture || !is_at_cut(thread, size)) return;
  *growth = (Growth){growth->now, growth->now, growth->clock, .rhythm_at_cut = growth->rhythm};
  counter_add(&cuts, 1);

  /* If this fails, the nodes stay pending, and reading one of them gives the error. */
  SavedError saved;
  error_save(&saved);
  size_t count;
  Node **roots = storage_collect_pending(thread, &count);
  if (roots) {
    count = keep_tips(roots, count);
    executor_evaluate(roots, count, "a graph that grew with no sync");
    node_release_array(roots, count);
  }
  error_restore(&saved);
}
