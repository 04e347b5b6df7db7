/* Finds the axis of a take, and scales its offsets to that axis's new stride. */
#include "lowering/rewrite/takes.h"

/* The axes along which only the offsets move. */
static uint32_t picked_axes(const GraphNode *gather) {
  uint32_t axes = 0;
  for (int axis = 0; axis < gather->rank; axis++)
    axes |= (uint32_t)(gather->shape[axis] > 1 && gather->strides[axis] == 0) << axis;
  return axes;
}

/* Gives the operand the gather's axes, with `axis` for all that are picked. */
static bool find_slices(const Graph *graph, const GraphNode *gather, uint32_t picked, int axis,
                        Layout *slices) {
  *slices = graph_layout(graph, gather);
  for (int i = 0; i < slices->rank; i++)
    if (picked >> i & 1) slices->shape[i] = 1;
  int64_t size = graph_size(&graph->nodes[gather->operands[0]]);
  int64_t slice = shape_size(slices->shape, slices->rank);
  if (slice == 0 || size % slice != 0 || size == slice) return false;
  slices->shape[axis] = size / slice;
  slices->strides[axis] = shape_size(slices->shape + axis + 1, slices->rank - axis - 1);
  return slices->offset == 0 && layout_is_contiguous(slices);
}

/* The number is an iota's offset, which is not compiled into a kernel as a constant is. */
static int32_t combine_with_number(Placing *placing, Prim prim, int32_t x, int64_t number) {
  Layout dense = layout_dense(placing->nodes[x].shape, placing->nodes[x].rank);
  Layout same = layout_broadcast(&(Layout){.offset = number}, dense.shape, dense.rank);
  int32_t y = placing_add(placing, (GraphNode){.prim = PRIM_IOTA, .dtype = LT_INT64}, &same);
  return placing_add(placing, (GraphNode){.prim = prim, .dtype = LT_INT64, .operands = {x, y}},
                     &dense);
}

static int32_t scale_offsets(Placing *placing, const GraphNode *view, const Order *order,
                             int64_t old_stride, int64_t new_stride) {
  int32_t offsets = placing_row_major(placing, view->operands[0]);
  int32_t indices = combine_with_number(placing, PRIM_FLOOR_DIVIDE, offsets, old_stride);
  Layout broadcast = graph_layout(placing->old, view), ordered = order_apply(order, &broadcast);
  return placing_view(placing, combine_with_number(placing, PRIM_MULTIPLY, indices, new_stride),
                      &ordered);
}

bool take_follow_operand(Placing *placing, int32_t old) {
  GraphNode gather = placing->old->nodes[old];
  const GraphNode *offsets = &placing->old->nodes[gather.operands[1]];
  Place source = placing->places[gather.operands[0]];
  uint32_t picked = picked_axes(&gather);
  if (gather.attribute != GATHER_SLICES || !source.map || !picked || offsets->prim != PRIM_VIEW)
    return false;
  int axis = 31 - __builtin_clz(picked);
  Layout slices, located;
  if (!find_slices(placing->old, &gather, picked, axis, &slices) ||
      !placing_locate(placing, gather.operands[0], &slices, &located) || located.strides[axis] <= 1)
    return false;

  Order order = order_of_strides(&located);
  gather.operands[0] = source.node;
  gather.operands[1] =
      scale_offsets(placing, offsets, &order, slices.strides[axis], located.strides[axis]);
  for (int i = 0; i < gather.rank; i++) {
    located.shape[i] = gather.shape[i];
    if (picked >> i & 1) located.strides[i] = 0;
  }
  Layout map = order_map(&order, gather.shape, 0), ordered = order_apply(&order, &located);
  placing_set(placing, old, placing_add(placing, gather, &ordered), &map);
  return true;
}

bool *take_find_blends(Arena *arena, const Graph *graph) {
  enum { CORNERS = 4 };
  uint8_t *takes = arena_allocate(arena, graph->count, sizeof *takes);
  bool *is_blend = arena_allocate(arena, graph->count, sizeof *is_blend);
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    int count = node->prim == PRIM_GATHER && node->attribute == GATHER_SLICES;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      if (prim_is_elementwise(node->prim)) count += takes[node->operands[i]];
    takes[index] = (uint8_t)min_i64(count, CORNERS);
    is_blend[index] = count >= CORNERS;
  }
  return is_blend;
}
