/* Follows an access through a view.
 *
 * An offset or a stride is written in the mixed radix of the view's shape. If no digit carries
 * anywhere in the loop nest, each is affine in the position, and so is the view's address. */
#include "lowering/fuse/compose.h"

#include <stdlib.h>
#include <string.h>

/* Returns the distance that those digits cover in what the view shows. */
static int64_t to_digits(const Layout *view, int64_t flat, int64_t *digits) {
  int64_t distance = 0;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    digits[axis] = axis > 0 ? flat % view->shape[axis] : flat;
    flat = axis > 0 ? flat / view->shape[axis] : 0;
    distance += digits[axis] * view->strides[axis];
  }
  return distance;
}

/* Splitting a loop just where its lowest digit wraps around removes that carry. */
static void propose_split(const Layout *view, const int64_t *digits, int axis, int64_t extent,
                          AxisSplit *split) {
  int lowest = view->rank - 1;
  while (lowest > 0 && digits[lowest] == 0)
    lowest--;
  if (lowest <= 0 || view->shape[lowest] % digits[lowest] != 0) return;
  int64_t period = view->shape[lowest] / llabs(digits[lowest]);
  if (period < extent && extent % period == 0) *split = (AxisSplit){axis, period};
}

bool access_compose(const Fusion *fusion, Access *at, const Layout *layout, AxisSplit *split) {
  Layout view = layout_coalesce(layout);
  Access shown = *at;
  int64_t lowest[LT_MAX_RANK], highest[LT_MAX_RANK], digits[LT_MAX_RANK];
  shown.offset = view.offset + to_digits(&view, at->offset, lowest);
  memcpy(highest, lowest, view.rank * sizeof *highest);
  split->axis = NONE;

  for (int axis = 0; axis < fusion->rank; axis++) {
    if (at->strides[axis] == 0) continue;
    shown.strides[axis] = to_digits(&view, at->strides[axis], digits);
    int64_t *reach = at->strides[axis] < 0 ? lowest : highest;
    for (int digit = 0; digit < view.rank; digit++)
      reach[digit] += digits[digit] * (fusion->extents[axis] - 1);
    propose_split(&view, digits, axis, fusion->extents[axis], split);
  }
  for (int digit = 0; digit < view.rank; digit++)
    if (lowest[digit] < 0 || highest[digit] >= view.shape[digit]) return false;
  *at = shown;
  return true;
}
