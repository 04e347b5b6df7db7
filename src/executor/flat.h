/* Pending nodes in a row: which of them to store, which inputs to give up, and the plan's key. */
#pragma once

#include "graph/node.h"
#include "ir/graph.h"

/* The most nodes in one graph. Only a capture, which is never cut, can get near it. */
enum { FLAT_MAX_NODES = 1 << 24 };

typedef struct FlatNode {
  Node *node;
  int32_t uses; /* as an operand within the graph */
  bool is_output, is_donated;
  bool is_wanted;      /* after the run, by something outside or by a node that stays pending */
  bool is_costly : 1;  /* to leave pending */
  bool is_swollen : 1; /* see readers.h */
} FlatNode;

/* Zero-initialise. It borrows its nodes, so they are valid only under node_lock or a claim. */
typedef struct Flat {
  FlatNode *nodes;
  uint64_t *scalars; /* the attribute of each node */
  const char **ops;  /* the op of each node */
  int32_t count, capacity;
  int64_t first_visit, newest_serial;
  int64_t eager_bytes; /* see GRAPH_LARGE_BYTES */
  lt_device *device;
  Node *claimed; /* by another run, which ended the collection */
  /* Some node may have no value: it has a verdict, or is a random key that escaped from a capture.
   * The executor then settles each verdict, and passes failures on. Most graphs have no such node,
   * and skip those passes. */
  bool may_have_failures;

  bool allows_winograd, allows_bfloat16_dots; /* as they were when the key was written */
  char *key;                                  /* all that a plan depends on */
  size_t key_bytes, key_capacity;
} Flat;

/* Lists, operands first, all that leads to the pending roots on `device`, which become outputs.
 * The order is that of a depth-first walk, or for a large graph that of the program. If it meets a
 * claimed node, it sets `claimed` and lists nothing. Hold node_lock. */
lt_status flat_collect(Flat *flat, Node *const *roots, size_t count, lt_device *device);

/* The same, but it drops the lock to wait for such nodes. */
lt_status flat_collect_when_free(Flat *flat, Node *const *roots, size_t count, lt_device *device);

/* The node's place in the latest collection, or a negative number. */
static inline int32_t flat_index(const Flat *flat, const Node *node) {
  int64_t visit = node_visit(node);
  return visit < flat->first_visit ? -1 : (int32_t)(visit - flat->first_visit);
}

typedef struct RecordedNode {
  int64_t serial;
  Node *node;
  int32_t index;
} RecordedNode;

/* Lists all but its sources and views, in the order of their recording. NULL on failure. */
RecordedNode *flat_list_program(const Flat *flat, size_t *count);

/* Decides which other nodes to store, and which inputs to donate. */
void flat_choose(Flat *flat);

lt_status flat_write_key(Flat *flat);

/* The graph that a key describes. Its shapes point into the key. */
void flat_read_key(const char *key, int32_t count, GraphNode *nodes);

void flat_free(Flat *flat);
