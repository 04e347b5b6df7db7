/* Orders of axes, and the views that take one order to another. */
#include "lowering/rewrite/placing.h"

#include "lowering/rewrite/rewrite.h"

#include <stdlib.h>
#include <string.h>

Order order_row_major(int rank) {
  Order order = {rank};
  for (int axis = 0; axis < rank; axis++)
    order.axes[axis] = axis;
  return order;
}

bool order_is_row_major(const Order *order) {
  for (int axis = 0; axis < order->rank; axis++)
    if (order->axes[axis] != axis) return false;
  return true;
}

Order order_of_strides(const Layout *layout) {
  Order order = order_row_major(layout->rank);
  int *axes = order.axes;
  for (int i = 0; i < layout->rank; i++)
    for (int k = i + 1; k < layout->rank && layout->shape[i] > 1; k++) {
      if (layout->shape[k] == 1 ||
          llabs(layout->strides[axes[k]]) <= llabs(layout->strides[axes[i]]))
        continue;
      int outer = axes[k];
      axes[k] = axes[i];
      axes[i] = outer;
    }
  return order;
}

void order_move_back(Order *order, int first, int count, int end) {
  for (; count > 0; count--) {
    int moved = order->axes[first];
    memmove(order->axes + first, order->axes + first + 1, (end - first - 1) * sizeof moved);
    order->axes[end - 1] = moved;
  }
}

Layout order_apply(const Order *order, const Layout *layout) {
  Layout ordered = {.rank = layout->rank, .offset = layout->offset};
  for (int axis = 0; axis < layout->rank; axis++) {
    ordered.shape[axis] = layout->shape[order->axes[axis]];
    ordered.strides[axis] = layout->strides[order->axes[axis]];
  }
  return ordered;
}

Layout order_map(const Order *order, const int64_t *shape, uint32_t dropped) {
  Layout map = {.rank = order->rank};
  int64_t stride = 1;
  for (int position = order->rank - 1; position >= 0; position--) {
    int axis = order->axes[position];
    map.shape[axis] = dropped >> axis & 1 ? 1 : shape[axis];
    map.strides[axis] = stride;
    stride *= map.shape[axis];
  }
  return map;
}

int32_t placing_add(Placing *placing, GraphNode model, const Layout *layout) {
  model.is_output = false;
  model.origin = placing->origin;
  if (!prim_writes_into_base(model.prim)) {
    model.rank = (uint8_t)layout->rank;
    model.shape = arena_copy(placing->arena, layout->shape, layout->rank, sizeof(int64_t));
  }
  if (prim_table[model.prim].has_layout) rewrite_set_layout(placing->arena, &model, layout);
  return ARENA_PUSH(placing->arena, placing->nodes, placing->count, model);
}

static bool shows_just(const Layout *layout, const GraphNode *node) {
  return layout->rank == node->rank && layout->offset == 0 && layout_is_contiguous(layout) &&
         !memcmp(layout->shape, node->shape, node->rank * sizeof *node->shape);
}

int32_t placing_view(Placing *placing, int32_t node, const Layout *layout) {
  GraphNode shown = placing->nodes[node];
  if (shows_just(layout, &shown)) return node;
  if (prim_is_fill(shown.prim)) {
    int32_t fill = placing_add(placing, shown, layout);
    placing->nodes[fill].origin = shown.origin; /* which has a scalar's value */
    return fill;
  }
  if (shown.prim == PRIM_VIEW && !shown.is_output) {
    Layout inner = graph_layout(&(Graph){placing->nodes, placing->count}, &shown), composed;
    if (layout_compose(&inner, layout, &composed))
      return placing_view(placing, shown.operands[0], &composed);
  }
  GraphNode view = {.prim = PRIM_VIEW, .dtype = shown.dtype, .operands = {node}};
  return placing_add(placing, view, layout);
}

int32_t placing_copy(Placing *placing, int32_t node, const Layout *layout) {
  Layout dense = layout_dense(layout->shape, layout->rank);
  GraphNode empty = {.prim = PRIM_EMPTY, .dtype = placing->nodes[node].dtype};
  int32_t room = placing_add(placing, empty, &dense);
  GraphNode copy = placing->nodes[room];
  copy.prim = PRIM_UPDATE;
  copy.operands[0] = room;
  copy.operands[1] = placing_view(placing, node, layout);
  return placing_add(placing, copy, &dense);
}

int32_t placing_copy_once(Placing *placing, int32_t node, Layout layout, uint32_t still) {
  Layout once = layout;
  for (int axis = 0; axis < layout.rank; axis++)
    if (still >> axis & 1) once.shape[axis] = 1;
  Layout stored = layout_dense(once.shape, once.rank);
  Layout spread = layout_broadcast(&stored, layout.shape, layout.rank);
  return placing_view(placing, placing_copy(placing, node, &once), &spread);
}

GraphNode placing_with_new_operands(Placing *placing, int32_t old) {
  GraphNode node = placing->old->nodes[old];
  placing->origin = node.origin;
  for (int i = 0; i < prim_table[node.prim].operand_count; i++)
    node.operands[i] = placing->places[node.operands[i]].node;
  return node;
}

bool placing_locate(const Placing *placing, int32_t old, const Layout *layout, Layout *located) {
  const Layout *map = placing->places[old].map;
  if (map) return layout_compose(map, layout, located);
  *located = *layout;
  return true;
}

bool placing_find_turned(const Placing *placing, int32_t old, Layout *located) {
  const GraphNode *node = &placing->old->nodes[old];
  Layout dense = layout_dense(node->shape, node->rank);
  if (!placing->places[old].map || !placing_locate(placing, old, &dense, located)) return false;
  for (int axis = 0; axis < located->rank; axis++)
    if (located->shape[axis] > 1 && located->strides[axis] == 0) return false;
  return true;
}

int32_t placing_show(Placing *placing, int32_t old, const Layout *layout) {
  Place place = placing->places[old];
  Layout located;
  if (placing_locate(placing, old, layout, &located))
    return placing_view(placing, place.node, &located);
  return placing_view(placing, placing_view(placing, place.node, place.map), layout);
}

int32_t placing_in_order(Placing *placing, int32_t old, const Order *order) {
  const GraphNode *node = &placing->old->nodes[old];
  Layout dense = layout_dense(node->shape, node->rank), ordered = order_apply(order, &dense);
  return placing_show(placing, old, &ordered);
}

int32_t placing_row_major(Placing *placing, int32_t old) {
  Order order = order_row_major(placing->old->nodes[old].rank);
  return placing_in_order(placing, old, &order);
}

void placing_set(Placing *placing, int32_t old, int32_t node, const Layout *map) {
  placing->places[old] =
      (Place){node, map ? arena_copy(placing->arena, map, 1, sizeof *map) : NULL};
}
