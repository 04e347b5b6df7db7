/* What follows from a node of a flat graph. */
#include "ir/graph.h"

Layout graph_layout(const Graph *graph, const GraphNode *node) {
  const GraphNode *domain = graph_layout_domain(graph, node);
  Layout layout = {.rank = domain->rank, .offset = node->offset};
  for (int axis = 0; axis < domain->rank; axis++) {
    layout.shape[axis] = domain->shape[axis];
    layout.strides[axis] = node->strides[axis];
  }
  return layout;
}

bool graph_is_large(const Graph *graph) {
  int64_t bytes = 0;
  for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
    bytes += graph_eager_bytes(node->prim, graph_bytes(node));
  return bytes > GRAPH_LARGE_BYTES;
}
