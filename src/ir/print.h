/* The nodes of a flat graph as text. It holds nothing that DOT would need escaped. */
#pragma once

#include "ir/graph.h"
#include "support/text.h"

typedef struct NodeStyle {
  int32_t first;           /* the number of the graph's first node */
  const char *value;       /* NULL, or what to show of a scalar or a constant */
  const char *before_type; /* such as " : " */
} NodeStyle;

/* Such as "%2 = view %0 strides [0,1] : float32 [2,3]". */
void graph_print_node(const Graph *graph, int32_t index, const NodeStyle *style, Text *text);

/* Such as ", stored", or "". */
const char *graph_node_role(const GraphNode *node);
