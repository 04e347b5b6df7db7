/* Cuts a graph that grows with no sync, when graph/growth.h says so. */
#include "executor/cut.h"

#include "executor/executor.h"
#include "metrics/counter.h"
#include "support/error.h"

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
  /* A cut would store all that a tape or a pullback holds. */
  if (thread->tape || thread->sweeps) return;
  bool is_due = growth->is_cut_due && growth_reaches_cut(growth, thread->op, size);
  if (!is_due && !growth_is_weighing_due(growth)) return;

  /* If this fails, the nodes stay pending, and reading one of them gives the error. */
  SavedError saved;
  error_save(&saved);
  size_t count;
  Node **roots = storage_collect_pending(thread, &count);
  if (roots) {
    if (is_due || executor_held_bytes(thread, roots, count) >= GROWTH_HELD_BYTES) {
      counter_add(&cuts, 1);
      count = keep_tips(roots, count);
      executor_evaluate(roots, count, "a graph that grew with no sync");
    }
    node_release_array(roots, count);
  }
  growth->new_bytes = 0;
  error_restore(&saved);
}
