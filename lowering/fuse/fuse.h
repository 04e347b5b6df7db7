/* Turns a graph into a sequence of fusions. */
#pragma once

#include "lowering/fuse/fusion.h"

/* A store that is an update or a scatter: its node, and the buffer whose memory it takes over. */
typedef struct StepUpdate {
  int32_t node, base;
} StepUpdate;

/* A value may be padded for a convolution, and also be a piece of a concatenation. */
enum { STEP_MOST_UPDATES = 2 };

typedef struct Step {
  Fusion fusion;
  StepUpdate updates[STEP_MOST_UPDATES];
  int update_count;
  const Fusion
      *fill; /* if the first one's base is one value all over: what writes that. Else NULL */
} Step;

static inline bool step_overwrites(const Step *step, int32_t buffer) {
  for (int i = 0; i < step->update_count; i++)
    if (step->updates[i].base == buffer) return true;
  return false;
}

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
