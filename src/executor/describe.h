/* The pending graph as text or as DOT, with its fused kernels marked. */
#pragma once

#include "graph/node.h"

/* Plans the graph, and compiles and runs nothing. */
lt_status describe_graph(Node *const *roots, size_t count, lt_graph_format format, Text *text);
