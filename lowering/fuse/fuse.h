/* Turns a graph into a sequence of fusions. */
#pragma once

#include "lowering/fuse/fusion.h"

typedef struct Step {
  Fusion fusion;
  /* For an update or a scatter: the buffer whose memory its store takes over. Else NONE. */
  int32_t overwrites;
} Step;

/* A buffer has the index of the node whose value it holds. The faults have the index
 * `graph->count`, and a flag for each of `checks`. */
typedef struct FusedGraph {
  Step *steps;
  int32_t *checks;
  int32_t step_count, check_count;
} FusedGraph;

FusedGraph fuse_graph(Arena *arena, const Graph *graph);

/* Whether a run may destroy this node's value once its last reader is done. */
static inline bool fuse_may_overwrite(const GraphNode *node) {
  return node->prim == PRIM_INPUT ? node->is_donated : !node->is_output;
}
