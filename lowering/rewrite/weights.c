/* Marks the weight of a convolution to be kept, if it is made from inputs alone, as a normalised or
 * standardised one is. A matrix product does not tell its weight from its data. */
#include "lowering/rewrite/convolutions.h"
#include "lowering/rewrite/rewrite.h"

/* A weight that is decoded from integers is to take no memory. */
static bool may_be_kept(const GraphNode *node, const bool *lasts) {
  if (node->prim == PRIM_INPUT) return !node->is_donated && dtype_is(node->dtype, KIND_FLOAT);
  bool is_plain = prim_is_cheap(node->prim) || node->prim == PRIM_REDUCE;
  if (!is_plain || node->is_output || node->prim == PRIM_CHECK_INDEX || node->prim == PRIM_RANDOM)
    return false;
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    if (!lasts[node->operands[i]]) return false;
  return true;
}

/* A product converts its factors itself. */
static int32_t stored_weight(const Graph *graph, const GraphNode *convolution) {
  int32_t weight = convolution->operands[1];
  while (graph->nodes[weight].prim == PRIM_VIEW || graph->nodes[weight].prim == PRIM_CAST)
    weight = graph->nodes[weight].operands[0];
  return weight;
}

static bool repeats_computed_value(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_VIEW) return false;
  const GraphNode *shown = &graph->nodes[node->operands[0]];
  return prim_is_elementwise(shown->prim) && graph_size(node) > graph_size(shown);
}

Graph rewrite_weights(Arena *arena, const Graph *graph) {
  bool *lasts = arena_allocate(arena, graph->count, sizeof *lasts);
  for (int32_t index = 0; index < graph->count; index++)
    lasts[index] = may_be_kept(&graph->nodes[index], lasts);

  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  bool *is_needed = arena_allocate(arena, graph->count, sizeof *is_needed), has_changes = false;
  for (int32_t index = graph->count - 1; index >= 0; index--) {
    GraphNode *node = &nodes[index];
    if (is_convolution(graph, node)) {
      int32_t weight = stored_weight(graph, node);
      if (lasts[weight] && !prim_is_source(nodes[weight].prim))
        is_needed[weight] = nodes[weight].is_constant = has_changes = true;
    }
    if (!is_needed[index]) continue;
    /* Whatever is stored on the way has to be kept too. */
    node->is_constant |= node->prim == PRIM_REDUCE;
    if (repeats_computed_value(graph, node)) nodes[node->operands[0]].is_constant = true;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      is_needed[node->operands[i]] = true;
  }
  return has_changes ? (Graph){nodes, graph->count} : *graph;
}
