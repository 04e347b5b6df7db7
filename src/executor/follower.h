/* Recognises the nodes of a graph as a thread records it again. See head_start.h.
 *
 * It expects the nodes that compute something in the order of their last recording, and passes over
 * any others. Their remaining operands, such as inputs, scalars and views, may be of any age, so it
 * looks for them from their users. */
#pragma once

#include "executor/early_run.h"

/* Zero-initialise it. */
typedef struct Follower {
  const Graph *graph;
  int32_t *order;
  int32_t count, place; /* in the order */
  int64_t *serials;     /* for each node of the graph, that of its match, or -1 */

  /* A gather or a scatter trusts its offsets, which might have been made for a larger tensor. For
   * each node, this is the place by which all that trust it have matched. */
  int32_t *horizons;
  int32_t horizon; /* the furthest, of the nodes that have matched */
} Follower;

/* Takes the order from the nodes of `flat` whose serials are past `since`. `graph` is its plan's.
 */
lt_status follower_learn(Follower *follower, const Graph *graph, const Flat *flat, int64_t since);

void follower_rewind(Follower *follower);

static inline bool follower_is_done(const Follower *follower) {
  return follower->place == follower->count;
}

/* Whether any kernel may run on the values of the nodes that have matched. */
static inline bool follower_is_safe(const Follower *follower) {
  return follower->place >= follower->horizon;
}

/* A quick test, which a match passes. */
static inline bool follower_expects(const Follower *follower, const Node *node) {
  const GraphNode *form = &follower->graph->nodes[follower->order[follower->place]];
  return form->prim == node_prim(node) && graph_size(form) == node->size;
}

/* If a new node is the next, it moves on, tells `early` what it has found, and returns true. See
 * node_release_later for `garbage`. */
bool follower_match(Follower *follower, Node *node, EarlyRun *early, Node **garbage);

void follower_free(Follower *follower);
