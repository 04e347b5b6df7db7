/* Repeats: a product whose factors both stand still along an outer axis is made once, and then
 * broadcast along it. The gradient of a plain sum has such a factor, as has a state of zeros. */
#include "lowering/rewrite/placing.h"
#include "lowering/rewrite/rewrite.h"

static bool stands_still(const GraphNode *factor, int axis) {
  return prim_is_fill(factor->prim) || (factor->prim == PRIM_VIEW && factor->strides[axis] == 0);
}

static uint32_t repeated_axes(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_CONTRACT) return 0;
  const GraphNode *a = &graph->nodes[node->operands[0]], *b = &graph->nodes[node->operands[1]];
  uint32_t axes = 0;
  for (int axis = 0; axis < a->rank; axis++)
    axes |= (uint32_t)(a->shape[axis] > 1 && stands_still(a, axis) && stands_still(b, axis))
            << axis;
  return axes & ~node->axes;
}

/* What an exponential is taken of, such as attention's scores. A chain need not store those if they
 * are a product, but must if they are a broadcast. */
static const bool *find_exponents(Arena *arena, const Graph *graph) {
  bool *is_exponent = arena_allocate(arena, graph->count, sizeof *is_exponent);
  for (int32_t index = graph->count - 1; index >= 0; index--) {
    const GraphNode *node = &graph->nodes[index];
    bool passes_on =
        is_exponent[index] && (prim_is_elementwise(node->prim) || node->prim == PRIM_VIEW);
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      is_exponent[node->operands[i]] |=
          passes_on || (node->prim == PRIM_MATH && node->attribute == MATH_EXP);
  }
  return is_exponent;
}

/* `product` has its new operands already, and `factor` is an old one. */
static int32_t add_once(Placing *placing, GraphNode product, const GraphNode *factor,
                        uint32_t repeated) {
  Layout domain = layout_dense(factor->shape, factor->rank), first = domain;
  for (int axis = 0; axis < domain.rank; axis++)
    if (repeated >> axis & 1) first.shape[axis] = 1;
  for (int i = 0; i < 2; i++)
    product.operands[i] = placing_view(placing, product.operands[i], &first);

  Order order = order_row_major(domain.rank);
  Layout once = order_map(&order, first.shape, product.axes);
  Layout shown =
      layout_broadcast(&once, order_map(&order, domain.shape, product.axes).shape, once.rank);
  GraphNode view = {.prim = PRIM_VIEW, .dtype = product.dtype};
  view.operands[0] = placing_add(placing, product, &once);
  view.operands[0] = placing_add(placing, view, &shown);
  Layout dense = layout_dense(product.shape, product.rank);
  int32_t result = placing_add(placing, view, &dense);
  placing->nodes[result].is_output = product.is_output;
  return result;
}

Graph rewrite_repeats(Arena *arena, const Graph *graph) {
  int32_t first = 0;
  while (first < graph->count && !repeated_axes(graph, &graph->nodes[first]))
    first++;
  if (first == graph->count) return *graph;

  const bool *is_exponent = find_exponents(arena, graph);
  Placing placing = {arena, graph, arena_allocate(arena, graph->count, sizeof(Place))};
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *old = &graph->nodes[index];
    uint32_t repeated = is_exponent[index] ? 0 : repeated_axes(graph, old);
    const GraphNode *factor = repeated ? &graph->nodes[old->operands[0]] : NULL;
    GraphNode node = placing_with_new_operands(&placing, index);
    placing.places[index].node = factor ? add_once(&placing, node, factor, repeated)
                                        : ARENA_PUSH(arena, placing.nodes, placing.count, node);
  }
  return rewrite_views(arena, &(Graph){placing.nodes, placing.count});
}
