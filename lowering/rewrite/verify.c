/* Checks a graph against the rules of ir/prim.h. */
#include "lowering/rewrite/rewrite.h"

#include <string.h>

static bool same_shape(const GraphNode *a, const GraphNode *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, a->rank * sizeof *a->shape);
}

static bool stays_inside(const Graph *graph, const GraphNode *node) {
  Layout layout = graph_layout(graph, node);
  int64_t lowest, highest;
  return layout_bounds(&layout, &lowest, &highest) && lowest >= 0 &&
         highest < graph_size(&graph->nodes[node->operands[0]]);
}

static const char *check_elementwise(const Graph *graph, const GraphNode *node) {
  bool converts =
      node->prim == PRIM_CAST || node->prim == PRIM_BITCAST || prim_table[node->prim].compares;
  for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
    const GraphNode *operand = &graph->nodes[node->operands[i]];
    lt_dtype dtype = node->prim == PRIM_WHERE && i == 0 ? LT_BOOL : node->dtype;
    if (!same_shape(operand, node)) return "an operand has another shape";
    if (!converts && operand->dtype != dtype) return "an operand has another dtype";
  }
  return NULL;
}

static const char *check_movement(const Graph *graph, const GraphNode *node) {
  const GraphNode *first = &graph->nodes[node->operands[0]];
  if (node->prim == PRIM_WORDS)
    return graph_bytes(first) == graph_bytes(node) ? NULL : "its operand has other bytes";
  if (first->dtype != node->dtype) return "it changes the dtype";
  if (prim_writes_into_base(node->prim) && graph_size(first) != graph_size(node))
    return "its base has another size";
  return stays_inside(graph, node) ? NULL : "its layout reaches outside its operand";
}

static const char *check_along_axes(const Graph *graph, const GraphNode *node) {
  const GraphNode *first = &graph->nodes[node->operands[0]];
  bool combines = node->prim == PRIM_REDUCE || node->prim == PRIM_CONTRACT;
  int64_t size = 1;
  for (int axis = 0; axis < first->rank; axis++)
    if (!combines || !(node->axes >> axis & 1)) size *= first->shape[axis];
  if (node->axes >> first->rank) return "its operand lacks one of its axes";
  if (node->prim == PRIM_CONTRACT && !same_shape(first, &graph->nodes[node->operands[1]]))
    return "its factors differ in shape";
  return size == graph_size(node) ? NULL : "its size does not follow from its operand's";
}

/* The rule that a node breaks, or NULL. */
static const char *check_node(const Graph *graph, int32_t index) {
  const GraphNode *node = &graph->nodes[index];
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    if (node->operands[i] < 0 || node->operands[i] >= index) return "an operand is not before it";
  if (graph_size(node) < 1) return "it is empty";
  if (node->prim == PRIM_INPUT && node->is_output) return "it is an input and an output";
  switch (prim_table[node->prim].prim_class) {
  case CLASS_SOURCE: return NULL;
  case CLASS_ELEMENTWISE: return check_elementwise(graph, node);
  case CLASS_ALONG_AXES: return check_along_axes(graph, node);
  default: return check_movement(graph, node);
  }
}

void rewrite_verify(Arena *arena, const Graph *graph, const char *pass) {
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    const char *rule = check_node(graph, index);
    if (rule)
      arena_fail(arena, LT_ERROR_COMPILE, "malformed graph after %s: %%%d (%s): %s", pass, index,
                 prim_name(node->prim, node->attribute), rule);
  }
}
