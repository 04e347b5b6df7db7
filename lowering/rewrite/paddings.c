/* Padding the inside of a padded value again gives that value. The gradient of a convolution's
 * weight thus reads the input as the forward pass left it. */
#include "lowering/rewrite/rewrite.h"

const GraphNode *rewrite_constant_margin(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_UPDATE) return NULL;
  const GraphNode *base = &graph->nodes[node->operands[0]];
  return base->prim == PRIM_CONSTANT ? base : NULL;
}

static bool reach_alike(const Graph *graph, const GraphNode *a, const GraphNode *b) {
  Layout layouts[] = {graph_layout(graph, a), graph_layout(graph, b)};
  Layout first = layout_coalesce(&layouts[0]), second = layout_coalesce(&layouts[1]);
  return layout_equal(&first, &second);
}

static bool pads_again(const Graph *graph, const GraphNode *padding) {
  const GraphNode *margin = rewrite_constant_margin(graph, padding);
  if (!margin) return false;
  const GraphNode *inside = &graph->nodes[padding->operands[1]];
  if (inside->prim != PRIM_VIEW) return false;
  const GraphNode *padded = &graph->nodes[inside->operands[0]];
  const GraphNode *old_margin = rewrite_constant_margin(graph, padded);
  return old_margin && old_margin->attribute == margin->attribute &&
         graph_size(padded) == graph_size(padding) && reach_alike(graph, padded, inside) &&
         reach_alike(graph, padded, padding);
}

Graph rewrite_paddings(Arena *arena, const Graph *graph) {
  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  bool has_changes = false;
  for (int32_t index = 0; index < graph->count; index++) {
    GraphNode *node = &nodes[index];
    if (!pads_again(graph, node)) continue;
    Layout whole = layout_dense(node->shape, node->rank);
    node->prim = PRIM_VIEW;
    node->operands[0] = graph->nodes[node->operands[1]].operands[0];
    rewrite_set_layout(arena, node, &whole);
    has_changes = true;
  }
  return has_changes ? (Graph){nodes, graph->count} : *graph;
}
