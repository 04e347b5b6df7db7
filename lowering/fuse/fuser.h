/* What the passes of the fuser share. They run in the order in which they are declared. */
#pragma once

#include "ir/layout.h"
#include "lowering/fuse/fuse.h"

typedef struct Group Group;

/* Fusing moves work past other work, which keeps values alive for longer. In a large graph, one
 * move may cost this much. */
enum { FUSER_SLACK_BYTES = 1 << 16 };

typedef struct NodeState {
  int64_t size;
  int32_t consumers;
  int32_t updater;  /* the last update or scatter that has it as its base, or NONE */
  int32_t position; /* in Fuser.order */
  int32_t last_consumer;
  int32_t check; /* the fault of a PRIM_CHECK_INDEX */

  bool is_decoding;        /* it is a step of a decoded factor, and as large as that */
  uint8_t decoded_factors; /* a bit for the operand of a product that is decoded */

  bool is_root;        /* it is loaded by its consumers, not computed again inside each */
  Fusion *statement;   /* what computes a root, if anything needs it */
  int32_t last_reader; /* the last root whose statement needs its buffer, or NONE */

  Group *producer;
  Group *latest_reader;
  bool is_read_from_memory;
} NodeState;

typedef struct Fuser {
  Arena *arena;
  const Graph *graph;
  NodeState *states;
  bool is_large; /* see GRAPH_LARGE_BYTES */
  int32_t *order;
  FusedGraph result;
} Fuser;

static inline bool prim_needs_own_loops(Prim prim) {
  return prim_writes_into_base(prim) || prim_works_along_axes(prim);
}

/* The state of the node that this expression loads, or NULL. */
static inline NodeState *fuser_loaded_by(const Fuser *fuser, const Fusion *fusion, int expr) {
  if (!expr_loads(&fusion->exprs[expr])) return NULL;
  return &fuser->states[fusion->accesses[fusion->exprs[expr].access].buffer];
}

/* Orders the nodes so that an update comes after the readers of what it overwrites. */
void fuser_order_nodes(Fuser *fuser);

/* Marks the factors that are decoded inside their products. */
void fuser_find_decodings(Fuser *fuser);

void fuser_choose_roots(Fuser *fuser);

/* Gives each root a statement: a fusion of it and of every node between it and other roots. */
void fuser_inline_statements(Fuser *fuser);

/* Merges statements that can share a loop nest, and lists the steps. */
void fuser_group_statements(Fuser *fuser);

/* If `later` can run in the loop nest of `earlier`, and spares it some memory traffic, adds it. */
bool fusion_merge(Arena *arena, Fusion *earlier, const Fusion *later);

/* The axis of a reduction so short that it is better written out term by term, or NONE. */
int fuser_unrolled_axis(const Fuser *fuser, int32_t reduction);

int64_t fuser_bytes(const Fuser *fuser, int32_t index);
int64_t fuser_stored_bytes(const Fuser *fuser, const Fusion *fusion);

/* What a fusion stores, less the computed values that it loads and nothing after `root` does. */
int64_t fuser_growth(const Fuser *fuser, const Fusion *fusion, int32_t root);
