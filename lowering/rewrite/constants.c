/* Constants: marks what is worth computing once and keeping for as long as the inputs do not
 * change.
 *
 * Those are the small values that are made elementwise from inputs and then broadcast, such as the
 * scale and the shift of a batch norm. But for weights.c, nothing else is: a graph's real work is
 * done on every run, even if its data happen to be the same. The schedules add packed and
 * transformed factors. */
#include "lowering/rewrite/rewrite.h"

enum {
  LARGEST_CONSTANT = 1 << 16,
  /* With fewer repeats, a launch of its own would cost a run that cannot keep it too much. */
  FEWEST_REPEATS = 16,
  SIMPLE_COST = 2,
};

typedef enum Nature {
  NATURE_CHANGING,
  NATURE_UNIFORM, /* made from fills alone */
  NATURE_LOADED,  /* an input that outlives the run, or a view of one */
  NATURE_CHEAP,   /* computed from those two kinds, in one simple step */
  NATURE_COSTLY,  /* in more */
} Nature;

static Nature nature_of(const GraphNode *node, const uint8_t *natures) {
  if (node->prim == PRIM_INPUT) return node->is_donated ? NATURE_CHANGING : NATURE_LOADED;
  if (node->prim == PRIM_SCALAR || node->prim == PRIM_CONSTANT) return NATURE_UNIFORM;
  if (node->is_output || node->prim == PRIM_CHECK_INDEX || node->prim == PRIM_RANDOM)
    return NATURE_CHANGING;
  if (node->prim == PRIM_VIEW) return natures[node->operands[0]];
  if (!prim_is_elementwise(node->prim)) return NATURE_CHANGING;
  Nature nature = NATURE_UNIFORM;
  for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
    Nature operand = natures[node->operands[i]];
    if (operand == NATURE_CHANGING) return operand;
    if (operand == NATURE_UNIFORM || nature == NATURE_COSTLY) continue;
    bool is_cheap = operand == NATURE_LOADED && prim_table[node->prim].cost <= SIMPLE_COST;
    nature = is_cheap ? NATURE_CHEAP : NATURE_COSTLY;
  }
  return nature;
}

/* The node that a view repeats, if that would make a constant. Else -1. */
static int32_t repeated_by(const Graph *graph, const uint8_t *natures, int32_t index) {
  const GraphNode *view = &graph->nodes[index];
  if (view->prim != PRIM_VIEW) return -1;
  const GraphNode *shown = &graph->nodes[view->operands[0]];
  int64_t size = graph_size(shown);
  int last = view->rank - 1;
  while (last > 0 && view->shape[last] == 1)
    last--;
  /* What stays the same along the last axis is hoisted out of the innermost loop instead. */
  bool suits = natures[index] == NATURE_COSTLY && view->rank > 0 && view->strides[last] != 0 &&
               size > 1 && size <= LARGEST_CONSTANT && graph_size(view) / size >= FEWEST_REPEATS;
  return suits ? view->operands[0] : -1;
}

Graph rewrite_constants(Arena *arena, const Graph *graph) {
  uint8_t *natures = arena_allocate(arena, graph->count, sizeof *natures);
  GraphNode *nodes = NULL;
  for (int32_t index = 0; index < graph->count; index++) {
    natures[index] = nature_of(&graph->nodes[index], natures);
    int32_t constant = repeated_by(graph, natures, index);
    if (constant < 0) continue;
    if (!nodes) nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
    nodes[constant].is_constant = true;
  }
  return nodes ? (Graph){nodes, graph->count} : *graph;
}
