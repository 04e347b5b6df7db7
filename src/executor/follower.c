/* Recognises the nodes of a graph as a thread records it again. */
#include "executor/follower.h"

#include "graph/shape.h"

#include <string.h>

enum { UNMATCHED = -1, MOST_MATCHES_AT_ONCE = 64 };

/* A node's views and sources mostly lie just before it in the graph. */
enum { PREFETCH_PLACES = 3, PREFETCHED_NODES = 3, PREFETCHED_SHAPE_BYTES = 256 };

/* The nodes that have to match with a new one, which is the first. It holds references to them. */
typedef struct Matches {
  int32_t indices[MOST_MATCHES_AT_ONCE];
  Node *nodes[MOST_MATCHES_AT_ONCE];
  int count;
} Matches;

/* Trust goes back through cheap nodes, but not to an index that is checked. `places` has the place
 * of each node in the order, or UNMATCHED. */
static void find_horizons(Follower *follower, const int64_t *places) {
  const Graph *graph = follower->graph;
  for (int32_t index = graph->count - 1; index >= 0; index--) {
    const GraphNode *node = &graph->nodes[index];
    int count = prim_table[node->prim].operand_count, first = node->prim == PRIM_CHECK_INDEX;
    int32_t horizon = prim_is_cheap(node->prim) ? follower->horizons[index] : 0;
    if (node->prim == PRIM_GATHER || node->prim == PRIM_SCATTER) {
      first = count - 1;
      horizon = places[index] == UNMATCHED ? follower->count : (int32_t)places[index] + 1;
    }
    for (int i = first; i < count; i++)
      if (follower->horizons[node->operands[i]] < horizon)
        follower->horizons[node->operands[i]] = horizon;
  }
}

lt_status follower_learn(Follower *follower, const Graph *graph, const Flat *flat, int64_t since) {
  follower_free(follower);
  size_t count, nodes = (size_t)graph->count;
  RecordedNode *program = flat_list_program(flat, &count);
  int64_t *serials =
      program ? memory_allocate_zeroed(nodes, sizeof(int64_t) + 2 * sizeof(int32_t)) : NULL;
  if (serials) {
    int32_t *order = (int32_t *)(serials + nodes);
    *follower = (Follower){graph, order, .serials = serials, .horizons = order + nodes};
    follower_rewind(follower);
    for (size_t i = 0; i < count; i++) {
      if (program[i].serial <= since) continue;
      serials[program[i].index] = follower->count; /* its place, until the next rewind */
      order[follower->count++] = program[i].index;
    }
    find_horizons(follower, serials);
  }
  memory_free(program);
  return serials ? LT_OK : LT_ERROR_MEMORY;
}

void follower_rewind(Follower *follower) {
  follower->place = follower->horizon = 0;
  memset(follower->serials, UNMATCHED, (size_t)follower->graph->count * sizeof *follower->serials);
}

/* Whether they are equal in all that a plan's key has of one node by itself. */
static bool has_form(const Node *node, const Graph *graph, const GraphNode *form) {
  if (node_prim(node) != form->prim || node->dtype != form->dtype ||
      !shape_equal(node->extents, node->rank, form->shape, form->rank))
    return false;
  if (form->prim == PRIM_INPUT || form->prim == PRIM_SCALAR) return true;
  if (node->axes != form->axes || node->attribute != form->attribute) return false;
  return !prim_table[form->prim].has_layout ||
         (node->offset == form->offset &&
          shape_equal(node->extents + node->rank, node->stride_count, form->strides,
                      graph_layout_domain(graph, form)->rank));
}

/* False if the graph's node has another match already. It takes over the reference to `node`. */
static bool pair(Follower *follower, Matches *matches, int32_t index, Node *node, Node **garbage) {
  int64_t *serial = &follower->serials[index];
  if (node && *serial == UNMATCHED && matches->count < MOST_MATCHES_AT_ONCE) {
    *serial = node->serial;
    matches->indices[matches->count] = index;
    matches->nodes[matches->count++] = node;
    return true;
  }
  bool is_paired = node && *serial == node->serial;
  node_release_later(node, garbage);
  return is_paired;
}

static bool pair_operands(Follower *follower, Matches *matches, int match, Node **garbage) {
  const GraphNode *form = &follower->graph->nodes[matches->indices[match]];
  const Node *node = matches->nodes[match];
  for (int i = 0; i < prim_table[form->prim].operand_count; i++) {
    /* No other thread can see the new node. */
    if (!match && follower->serials[form->operands[i]] == node->operands[i]->serial) continue;
    Node *operand = match ? node_operand(node, i) : node_retain(node->operands[i]);
    if (!pair(follower, matches, form->operands[i], operand, garbage)) return false;
  }
  return true;
}

static const GraphNode *nodes_ahead(const Follower *follower, int32_t places) {
  int32_t index = follower->order[min_i64(follower->place + places, follower->count - 1)];
  return &follower->graph->nodes[max_i64(index + 1 - PREFETCHED_NODES, 0)];
}

/* The last run has pushed the graph out of the cache. */
static void prefetch(const Follower *follower) {
  memory_prefetch(nodes_ahead(follower, 2 * PREFETCH_PLACES), PREFETCHED_NODES * sizeof(GraphNode));
  memory_prefetch(nodes_ahead(follower, PREFETCH_PLACES)->shape, PREFETCHED_SHAPE_BYTES);
}

bool follower_match(Follower *follower, Node *node, EarlyRun *early, Node **garbage) {
  const Graph *graph = follower->graph;
  Matches matches;
  matches.count = 0;
  bool is_match =
      pair(follower, &matches, follower->order[follower->place], node_retain(node), garbage);
  for (int i = 0; i < matches.count && is_match; i++)
    is_match = has_form(matches.nodes[i], graph, &graph->nodes[matches.indices[i]]) &&
               pair_operands(follower, &matches, i, garbage);
  for (int i = 0; i < matches.count; i++) {
    int32_t index = matches.indices[i];
    if (is_match) {
      early_run_learn(early, index, matches.nodes[i]);
      follower->horizon = (int32_t)max_i64(follower->horizon, follower->horizons[index]);
    } else {
      follower->serials[index] = UNMATCHED;
    }
    node_release_later(matches.nodes[i], garbage);
  }
  follower->place += is_match;
  prefetch(follower);
  return is_match;
}

void follower_free(Follower *follower) {
  memory_free(follower->serials);
  *follower = (Follower){0};
}
