/* The nodes of a flat graph as text. */
#include "ir/print.h"

#include <inttypes.h>

static void print_list(const int64_t *items, int count, Text *text) {
  text_printf(text, "[");
  for (int i = 0; i < count; i++)
    text_printf(text, "%s%" PRId64, i ? "," : "", items[i]);
  text_printf(text, "]");
}

static void print_attributes(const Graph *graph, const GraphNode *node, Text *text) {
  bool combines =
      node->prim == PRIM_SCATTER || node->prim == PRIM_REDUCE || node->prim == PRIM_SCAN;
  if (combines && node->attribute != COMBINE_REPLACE)
    text_printf(text, " by %s", prim_name(node->attribute, 0));
  const char *separator = " along ";
  for (int axis = 0; axis < LT_MAX_RANK; axis++) {
    if (!(node->axes >> axis & 1)) continue;
    text_printf(text, "%s%d", separator, axis);
    separator = ",";
  }
  if (!prim_table[node->prim].has_layout) return;
  Layout layout = graph_layout(graph, node);
  text_printf(text, " strides ");
  print_list(layout.strides, layout.rank, text);
  if (node->offset) text_printf(text, " offset %" PRId64, node->offset);
}

void graph_print_node(const Graph *graph, int32_t index, const NodeStyle *style, Text *text) {
  const GraphNode *node = &graph->nodes[index];
  text_printf(text, "%%%d = %s", style->first + index, prim_name(node->prim, node->attribute));
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    text_printf(text, " %%%d", style->first + node->operands[i]);
  if (style->value)
    text_printf(text, " %s", style->value);
  else if (node->prim == PRIM_CONSTANT)
    text_printf(text, " %#" PRIx64, node->attribute);
  print_attributes(graph, node, text);
  text_printf(text, "%s%s ", style->before_type, dtype_name(node->dtype));
  print_list(node->shape, node->rank, text);
}

const char *graph_node_role(const GraphNode *node) {
  if (node->is_constant) return ", kept";
  return node->is_output ? ", stored" : node->is_donated ? ", donated" : "";
}
