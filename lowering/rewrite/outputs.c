/* An output that only reshapes a computed value hands its role to that value, which is then stored
 * once. A feature map that is saved with its channels last is such an output. */
#include "lowering/rewrite/rewrite.h"

static bool only_reshapes(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_VIEW) return false;
  Layout layout = graph_layout(graph, node);
  return layout_is_contiguous(&layout) &&
         graph_size(node) == graph_size(&graph->nodes[node->operands[0]]);
}

Graph rewrite_outputs(Arena *arena, const Graph *graph) {
  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  bool has_changes = false;
  for (GraphNode *output = nodes; output < nodes + graph->count; output++) {
    if (!output->is_output) continue;
    GraphNode *value = output;
    while (only_reshapes(graph, value))
      value = &nodes[value->operands[0]];
    if (value->is_output || value->is_constant || value->prim == PRIM_VIEW ||
        prim_is_source(value->prim))
      continue;
    value->is_output = has_changes = true;
    value->reshaped_output = output->origin;
    output->is_output = false;
  }
  return has_changes ? (Graph){nodes, graph->count} : *graph;
}
