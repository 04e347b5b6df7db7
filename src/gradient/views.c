/* The transpose of a view: a sum along its broadcast axes, and the rest put back where it was read.
 */
#include "gradient/sweep.h"

#include "ops/selection.h"
#include "ops/view.h"

#include <stdlib.h>

enum { MOST_TAPS = 32 }; /* windows with more places than this are scattered */

/* A view's axes in the order in which its operand is stored, each running forward. */
typedef struct Order {
  Layout kept;           /* the axes that move, by falling stride */
  int axes[LT_MAX_RANK]; /* of the view: those, and then the broadcast ones */
  int count;
  unsigned flipped, broadcast;
} Order;

static Order order_of(const Layout *view) {
  Order order = {.kept.offset = view->offset};
  for (int axis = 0; axis < view->rank; axis++) {
    if (view->shape[axis] == 1) continue;
    int at = order.count++;
    for (; at && llabs(view->strides[order.axes[at - 1]]) < llabs(view->strides[axis]); at--)
      order.axes[at] = order.axes[at - 1];
    order.axes[at] = axis;
  }
  for (int i = 0; i < order.count; i++) {
    int axis = order.axes[i];
    int64_t stride = view->strides[axis];
    if (stride == 0) order.broadcast |= 1U << axis;
    if (stride != 0) view_append_axis(&order.kept, view->shape[axis], llabs(stride));
    if (stride >= 0) continue;
    order.flipped |= 1U << axis;
    order.kept.offset += (view->shape[axis] - 1) * stride;
  }
  return order;
}

/* The first `count` axes of that order, of a tensor with the view's axes. */
static lt_tensor *in_order(lt_tensor *x, const Order *order, int count) {
  if (!x) return NULL;
  Layout layout = {.offset = x->layout.offset};
  for (int i = 0; i < count; i++) {
    int axis = order->axes[i];
    int64_t extent = x->layout.shape[axis];
    view_append_axis(&layout, extent, x->layout.strides[axis]);
    if (axes_have(order->flipped, axis)) view_narrow_axis(&layout, i, extent - 1, extent, -1);
  }
  return record_view(x, &layout);
}

static lt_tensor *summed(lt_tensor *a, lt_tensor *b, const Order *order) {
  int kept = order->kept.rank;
  if (b)
    return record_contract(in_order(a, order, order->count), in_order(b, order, order->count),
                           axes_range(kept, order->count - kept), false);
  if (order->broadcast) a = record_reduce(PRIM_ADD, widened(a, a->dtype), order->broadcast, true);
  return in_order(a, order, kept);
}

/* The axes without which no two positions share an element, such as the places in a window.
 * `taps` are those that have been found. */
static unsigned find_taps(const Layout *layout, unsigned taps) {
  int64_t span = 0;
  for (int inner = 0, axis = (int)min_i64(layout->rank, LT_MAX_RANK); axis-- > 0;) {
    if (axes_have(taps, axis)) continue;
    if (layout->strides[axis] <= span) {
      int shorter = layout->shape[axis] < layout->shape[inner] ? axis : inner;
      return find_taps(layout, taps | 1U << shorter);
    }
    span += (layout->shape[axis] - 1) * layout->strides[axis];
    inner = axis;
  }
  return taps;
}

static bool add_taps(Sweep *sweep, int32_t place, const Layout *layout, lt_tensor *values,
                     unsigned taps) {
  for (int64_t tap = 0, count = axes_size(values, taps); tap < count; tap++) {
    Layout to = *layout, from = values->layout;
    int64_t rest = tap;
    for (int axis = 0; axis < layout->rank; axis++) {
      if (!axes_have(taps, axis)) continue;
      view_narrow_axis(&to, axis, rest % layout->shape[axis], 1, 1);
      view_narrow_axis(&from, axis, rest % layout->shape[axis], 1, 1);
      rest /= layout->shape[axis];
    }
    if (!cotangent_add_piece(sweep, place, &to, record_view(values, &from))) return false;
  }
  return true;
}

static bool add_scattered(Sweep *sweep, int32_t place, const Layout *layout, lt_tensor *values) {
  Selection selection = {*layout, record_iota(layout)};
  selection.layout.offset = 0;
  for (int axis = 0; axis < layout->rank; axis++)
    selection.layout.strides[axis] = 0;
  lt_tensor *total = cotangent_take(sweep, place);
  return cotangent_add(sweep, place, selection_write(total, selection, values, PRIM_ADD));
}

bool pull_through_view(Sweep *sweep, int32_t place, lt_tensor *a, lt_tensor *b) {
  const TapeEntry *view = sweep_entry(sweep, place);
  int32_t source = view->operands[0];
  Layout layout = node_layout(view->node);
  Order order = order_of(&layout);
  lt_tensor *values = summed(a, b, &order);
  if (!values) return false;
  unsigned taps = find_taps(&order.kept, 0);
  if (!taps && values->size == sweep_entry(sweep, source)->node->size)
    return cotangent_add(sweep, source, values);
  return axes_size(values, taps) <= MOST_TAPS ? add_taps(sweep, source, &order.kept, values, taps)
                                              : add_scattered(sweep, source, &order.kept, values);
}
