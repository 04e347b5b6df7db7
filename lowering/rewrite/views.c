/* Views of views become one, and a view that changes nothing gives way to its operand. Recording
 * folds the same, but not across the edges of a differentiated function or an inlined program. */
#include "lowering/rewrite/rewrite.h"

#include <string.h>

static bool changes_nothing(const Graph *graph, const GraphNode *view) {
  const GraphNode *source = &graph->nodes[view->operands[0]];
  Layout layout = graph_layout(graph, view);
  return view->rank == source->rank && view->offset == 0 && layout_is_contiguous(&layout) &&
         !memcmp(view->shape, source->shape, view->rank * sizeof *view->shape);
}

static bool compose(Arena *arena, const Graph *graph, GraphNode *view) {
  const GraphNode *source = &graph->nodes[view->operands[0]];
  if (source->prim != PRIM_VIEW || source->is_output) return false;
  Layout inner = graph_layout(graph, source), outer = graph_layout(graph, view), composed;
  if (!layout_compose(&inner, &outer, &composed)) return false;
  view->operands[0] = source->operands[0];
  rewrite_set_layout(arena, view, &composed);
  return true;
}

Graph rewrite_views(Arena *arena, const Graph *graph) {
  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  int32_t *replacements = arena_allocate(arena, graph->count, sizeof *replacements);
  Graph result = {nodes, graph->count};
  bool has_changes = false;
  for (int32_t index = 0; index < graph->count; index++) {
    GraphNode *node = &nodes[index];
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      node->operands[i] = replacements[node->operands[i]];
    bool is_view = node->prim == PRIM_VIEW;
    has_changes |= is_view && compose(arena, &result, node);
    bool gives_way = is_view && !node->is_output && changes_nothing(&result, node);
    replacements[index] = gives_way ? node->operands[0] : index;
    has_changes |= gives_way;
  }
  return has_changes ? result : *graph;
}
