/* Common subexpressions: a value that is recorded twice is computed once.
 *
 * Equal nodes are found by value numbering. But a host may record a value again so that it need not
 * be stored meanwhile, as checkpointing does. So a repeat gives way only to a node that is tiny,
 * that has to live until then anyway, that is a recent summary of something far larger, or that is
 * the padding of the op before. */
#include "lowering/rewrite/rewrite.h"

#include <string.h>

enum {
  TINY_SIZE = 1024,   /* in elements: a page of floats */
  SUMMARY_TERMS = 16, /* the fewest, for each element */
  RECENT_NODES = 512, /* a few ops, as between the products for a query, a key and a value */
  NEXT_OP_NODES = 16, /* as from a pool's maxima to their positions */
};

typedef struct Numbering {
  const Graph *graph;
  int32_t *numbers; /* for each node, the first that is equal to it */
  int32_t *table;   /* of such first nodes, plus one, by their hash */
  size_t mask;
} Numbering;

/* A check's fault names its own op, and a write may be done in place. */
static bool is_unique(const Graph *graph, const GraphNode *node) {
  return node->prim == PRIM_INPUT || node->prim == PRIM_EMPTY || node->prim == PRIM_SCALAR ||
         node->prim == PRIM_CHECK_INDEX ||
         (prim_writes_into_base(node->prim) && !rewrite_constant_margin(graph, node));
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 32;
}

static uint64_t hash_node(const Numbering *numbering, const GraphNode *node) {
  uint64_t hash = mix(mix(node->prim, node->attribute), (uint64_t)node->offset);
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    hash = mix(hash, (uint64_t)numbering->numbers[node->operands[i]]);
  for (int axis = 0; axis < node->rank; axis++) {
    hash = mix(hash, (uint64_t)node->shape[axis]);
    if (prim_table[node->prim].has_layout) hash = mix(hash, (uint64_t)node->strides[axis]);
  }
  return hash;
}

static bool are_equal(const Numbering *numbering, const GraphNode *a, const GraphNode *b) {
  if (a->prim != b->prim || a->dtype != b->dtype || a->rank != b->rank || a->axes != b->axes ||
      a->attribute != b->attribute || a->offset != b->offset)
    return false;
  for (int i = 0; i < prim_table[a->prim].operand_count; i++)
    if (numbering->numbers[a->operands[i]] != numbering->numbers[b->operands[i]]) return false;
  size_t bytes = a->rank * sizeof *a->shape;
  return !memcmp(a->shape, b->shape, bytes) &&
         (!prim_table[a->prim].has_layout || !memcmp(a->strides, b->strides, bytes));
}

static int32_t number_node(Numbering *numbering, int32_t index) {
  const GraphNode *nodes = numbering->graph->nodes;
  if (is_unique(numbering->graph, &nodes[index])) return index;
  size_t at = hash_node(numbering, &nodes[index]) & numbering->mask;
  for (; numbering->table[at]; at = (at + 1) & numbering->mask)
    if (are_equal(numbering, &nodes[numbering->table[at] - 1], &nodes[index]))
      return numbering->table[at] - 1;
  numbering->table[at] = index + 1;
  return index;
}

/* For each node, the last that reads it. An output lives to the end. */
static int32_t *find_last_uses(Arena *arena, const Graph *graph) {
  int32_t *last_uses = arena_allocate(arena, graph->count, sizeof *last_uses);
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    if (node->is_output) last_uses[index] = graph->count;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      if (last_uses[node->operands[i]] < index) last_uses[node->operands[i]] = index;
  }
  return last_uses;
}

/* Sources and views cost nothing, and each output has a buffer of its own. */
static bool may_give_way(const GraphNode *node) {
  return !prim_is_source(node->prim) && node->prim != PRIM_VIEW && !node->is_output;
}

/* Words are what a quantised product rounds its floats to. */
static bool is_summary(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_REDUCE) return node->prim == PRIM_WORDS;
  return graph_size(&graph->nodes[node->operands[0]]) / graph_size(node) >= SUMMARY_TERMS;
}

/* For how many nodes it may be kept, just to spare its twin. */
static int32_t spare_life(const Graph *graph, const GraphNode *node) {
  if (is_summary(graph, node)) return RECENT_NODES;
  return node->prim == PRIM_UPDATE ? NEXT_OP_NODES : 0;
}

Graph rewrite_common_subexpressions(Arena *arena, const Graph *graph) {
  size_t capacity = 2;
  while (capacity < 2 * (size_t)graph->count)
    capacity *= 2;
  Numbering numbering = {graph, arena_allocate(arena, graph->count, sizeof(int32_t)),
                         arena_allocate(arena, capacity, sizeof(int32_t)), capacity - 1};
  const int32_t *last_uses = find_last_uses(arena, graph);
  int32_t *latest = arena_allocate(arena, graph->count, sizeof *latest); /* to stay, by number */
  int32_t *replacements = arena_allocate(arena, graph->count, sizeof *replacements);
  bool has_changes = false;
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    int32_t number = numbering.numbers[index] = number_node(&numbering, index);
    bool gives_way = number != index && may_give_way(node) &&
                     (last_uses[latest[number]] > index || graph_size(node) <= TINY_SIZE ||
                      index - latest[number] <= spare_life(graph, node));
    if (!gives_way) latest[number] = index;
    replacements[index] = latest[number];
    has_changes |= gives_way;
  }
  if (!has_changes) return *graph;

  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  for (GraphNode *node = nodes; node < nodes + graph->count; node++)
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      node->operands[i] = replacements[node->operands[i]];
  return (Graph){nodes, graph->count};
}
