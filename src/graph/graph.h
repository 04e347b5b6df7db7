/* A flat copy of pending work: what the executor hashes and the lowering reads. */
#pragma once

#include "graph/dtype.h"
#include "graph/prim.h"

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
} GraphNode;

/* Every node leads to an output. */
typedef struct Graph {
  const GraphNode *nodes;
  int32_t count;
} Graph;
