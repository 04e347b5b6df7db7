/* Finds the runs of axes that a view joins. Each run moves to where its weightiest axis lies. */
#include "lowering/rewrite/reshapes.h"

/* Whether the view walks from `axis` of a shape into the axis before it. */
static bool joins_at(const Layout *view, const Layout *operand, int axis) {
  int64_t inner = shape_size(operand->shape + axis, operand->rank - axis);
  Layout parted = layout_dense((int64_t[]){shape_size(operand->shape, axis), inner}, 2), shown;
  parted.strides[0]++;
  return !layout_compose(&parted, view, &shown);
}

/* An axis that vectors can run along outweighs any other. */
static int64_t weight_of(const Layout *operand, int axis) {
  return suits_vectors(operand->shape[axis], operand->strides[axis]) ? INT64_MAX
                                                                     : operand->shape[axis];
}

static Order order_of_runs(const Layout *view, const Layout *operand) {
  Layout runs = {0};
  int firsts[LT_MAX_RANK + 1];
  for (int axis = 0; axis < operand->rank; axis++) {
    if (axis == 0 || !joins_at(view, operand, axis)) firsts[runs.rank++] = axis;
    if (weight_of(operand, axis) <= runs.shape[runs.rank - 1]) continue;
    runs.shape[runs.rank - 1] = weight_of(operand, axis);
    runs.strides[runs.rank - 1] = operand->strides[axis];
  }
  firsts[runs.rank] = operand->rank;
  Order ranked = order_of_strides(&runs), order = {0};
  for (int i = 0; i < runs.rank; i++)
    for (int axis = firsts[ranked.axes[i]]; axis < firsts[ranked.axes[i] + 1]; axis++)
      order.axes[order.rank++] = axis;
  return order;
}

bool reshape_reorder_operand(Placing *placing, int32_t old) {
  const GraphNode *node = &placing->old->nodes[old];
  int32_t operand = node->operands[0];
  Layout view = graph_layout(placing->old, node), located;
  if (!placing_find_turned(placing, operand, &located)) return false;
  Order order = order_of_runs(&view, &located);
  if (order_is_row_major(&order)) return false;
  Layout map = order_map(&order, located.shape, 0);
  placing_set(placing, operand, placing_in_order(placing, operand, &order), &map);
  return true;
}
