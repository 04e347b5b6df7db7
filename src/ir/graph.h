/* A flat copy of pending work: what the executor hashes and the lowering reads. */
#pragma once

#include "ir/dtype.h"
#include "ir/layout.h"
#include "ir/prim.h"
#include "support/integers.h"

typedef struct GraphNode {
  uint8_t prim;  /* a Prim */
  uint8_t dtype; /* an lt_dtype */
  uint8_t rank;
  bool is_output;  /* its value is needed after the run; never set on an input */
  bool is_donated; /* an input whose buffer nobody else can see, so the run may overwrite it */
  uint16_t axes;
  int32_t operands[PRIM_MAX_OPERANDS]; /* indices of earlier nodes */
  uint64_t attribute;                  /* see Prim; the lowering never reads that of a scalar */
  const int64_t *shape;
  /* The layout. An update or a scatter has a stride for each axis of its `values`. */
  const int64_t *strides;
  int64_t offset;

  /* The rewrite stage sets these. */
  int32_t origin;          /* the node that it stands for in the executor's graph */
  int32_t reshaped_output; /* 0, or the output of that graph whose elements it holds */
  bool is_constant; /* it has a launch of its own, and is kept while its inputs do not change */
} GraphNode;

/* Every node leads to an output. */
typedef struct Graph {
  const GraphNode *nodes;
  int32_t count;
} Graph;

static inline int64_t graph_size(const GraphNode *node) {
  return shape_size(node->shape, node->rank);
}

static inline int64_t graph_bytes(const GraphNode *node) {
  return graph_size(node) * dtype_bytes(node->dtype);
}

/* A graph whose values take more bytes than this in all is large. Its nodes are in the order in
 * which they were recorded, and its plan keeps to that order where memory depends on it. */
enum { GRAPH_LARGE_BYTES = 16 << 20 };

/* What an eager framework would allocate for a node. It is capped, so that sums cannot overflow. */
static inline int64_t graph_eager_bytes(Prim prim, int64_t bytes) {
  return prim_is_source(prim) || prim == PRIM_VIEW ? 0 : min_i64(bytes, GRAPH_LARGE_BYTES + 1);
}

bool graph_is_large(const Graph *graph);

/* The node whose shape is that of this one's layout. */
static inline const GraphNode *graph_layout_domain(const Graph *graph, const GraphNode *node) {
  return prim_writes_into_base(node->prim) ? &graph->nodes[node->operands[1]] : node;
}

/* Of a node that has one. */
Layout graph_layout(const Graph *graph, const GraphNode *node);
