/* The rules of prim.h, as checks. Each returns the rule that a node breaks, or NULL. */
#pragma once

#include "ir/graph.h"

/* Its operands, shape and layout. */
const char *verify_structure(const Graph *graph, int32_t index);

/* Its dtypes and attribute, once its structure is good. The front end and the rewrites get these
 * right by construction, so only a graph from a file needs it. */
const char *verify_meaning(const Graph *graph, int32_t index);
