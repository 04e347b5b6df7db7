/* Turns a graph into a sequence of fusions. */
#pragma once

#include "lowering/fuse/fusion.h"

typedef struct Step {
  Fusion fusion;
  /* If one of its stores is that of an update or a scatter: that node, and the buffer whose memory
   * it takes over. Else NONE. */
  int32_t update, overwrites;
  const Fusion *fill; /* if the update's base is one value all over: what writes that. Else NULL */
} Step;

/* A buffer has the index of the node whose value it holds. The faults have the index
 * `graph->count`, and an int64 for each of `checks`. */
typedef struct FusedGraph {
  Step *steps;
  int32_t *checks;
  int32_t step_count, check_count;
} FusedGraph;

/* `is_large` is said of the graph as it was recorded. */
FusedGraph fuse_graph(Arena *arena, const Graph *graph, bool is_large);

/* Fails the arena if a step comes before a value that it needs, or after that is overwritten. */
void fuse_verify_order(Arena *arena, const Graph *graph, const FusedGraph *fused);

/* Whether a run may destroy this node's value once its last reader is done. */
static inline bool fuse_may_overwrite(const GraphNode *node) {
  return node->prim == PRIM_INPUT ? node->is_donated : !node->is_output && !node->is_constant;
}
