/* Channel groups: a group norm with its channels last works on whole pixels, not on each group's
 * few channels of every pixel.
 *
 * A reduction over the pixels and a group's channels becomes one over the pixels, and a small one
 * over the channels. What is broadcast back is first stored for each channel. */
#include "lowering/rewrite/placing.h"
#include "lowering/rewrite/rewrite.h"

enum {
  WIDEST_GROUP = 128, /* a wider one fills vectors and cache lines by itself */
  FEWEST_PIXELS = 16,
  FEWEST_ELEMENTS = 1 << 13, /* to pay for the launches */
};

/* Takes the last of the first `*rank` axes while they are in `axes`. Returns their size. */
static int64_t take_axes(const GraphNode *domain, uint32_t axes, int *rank) {
  int64_t size = 1;
  while (*rank > 0 && (axes >> (*rank - 1) & 1 || domain->shape[*rank - 1] == 1))
    size *= domain->shape[--*rank];
  return size;
}

/* If the domain ends in pixels, groups and channels, and `axes` leave out just the groups of those,
 * returns all of `axes` before the groups. Else 0. */
static uint32_t pixel_axes(const GraphNode *domain, uint32_t axes) {
  int rank = domain->rank;
  int64_t channels = take_axes(domain, axes, &rank);
  take_axes(domain, ~axes, &rank);
  uint32_t before_groups = axes & ((1u << rank) - 1);
  int64_t pixels = take_axes(domain, axes, &rank);
  bool has_groups = channels > 1 && channels <= WIDEST_GROUP &&
                    pixels >= max_i64(channels, FEWEST_PIXELS) &&
                    graph_size(domain) >= FEWEST_ELEMENTS;
  return has_groups ? before_groups : 0;
}

static uint32_t reduced_pixels(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_REDUCE) return 0;
  const GraphNode *x = &graph->nodes[node->operands[0]];
  bool is_strided = x->prim == PRIM_VIEW && x->rank > 0 && x->strides[x->rank - 1] > 1;
  return is_strided ? 0 : pixel_axes(x, node->axes);
}

static uint32_t broadcast_pixels(const GraphNode *node) {
  if (node->prim != PRIM_VIEW || node->is_output) return 0;
  return pixel_axes(node, rewrite_still_axes(node));
}

/* `reduction` has its new operand already. */
static int32_t reduce_in_two_steps(Placing *placing, GraphNode reduction, uint32_t pixels) {
  const GraphNode *x = &placing->nodes[reduction.operands[0]];
  Order order = order_row_major(x->rank);
  Layout channels = order_map(&order, x->shape, pixels);
  GraphNode over_pixels = reduction;
  over_pixels.axes = (uint16_t)pixels;
  reduction.operands[0] = placing_add(placing, over_pixels, &channels);
  return ARENA_PUSH(placing->arena, placing->nodes, placing->count, reduction);
}

Graph rewrite_channel_groups(Arena *arena, const Graph *graph) {
  int32_t first = 0;
  while (first < graph->count && !reduced_pixels(graph, &graph->nodes[first]))
    first++;
  if (first == graph->count) return *graph;

  Placing placing = {arena, graph, arena_allocate(arena, graph->count, sizeof(Place))};
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *old = &graph->nodes[index];
    uint32_t reduced = reduced_pixels(graph, old), broadcast = broadcast_pixels(old);
    GraphNode node = placing_with_new_operands(&placing, index);
    int32_t *made = &placing.places[index].node;
    if (reduced)
      *made = reduce_in_two_steps(&placing, node, reduced);
    else if (broadcast)
      *made = placing_copy_once(&placing, node.operands[0], graph_layout(graph, old), broadcast);
    else
      *made = ARENA_PUSH(arena, placing.nodes, placing.count, node);
  }
  return (Graph){placing.nodes, placing.count};
}
