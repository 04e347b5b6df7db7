/* Slices that start at a position held in a tensor: a gather or a scatter with a single offset. */
#include "ops/selection.h"
#include "ops/view.h"

#include <inttypes.h>

/* `length` positions of an axis, from `start` on. */
static Selection run_from(const lt_tensor *x, lt_tensor *start, int64_t length, int64_t axis,
                          SelectionUse use) {
  Selection run = {layout_dense(x->layout.shape, x->layout.rank)};
  if (!check_position("start", start) ||
      !REQUIRE(length >= 0 && length <= x->layout.shape[axis], LT_ERROR_SHAPE,
               "a length of %" PRId64 " does not fit axis %d of %s", length, (int)axis,
               SHAPE_OF(x)))
    return run;
  run.layout.shape[axis] = length;
  start = record_check(start, x->layout.shape[axis] - length + 1, NEGATIVE_IS_FAULT | use);
  run.offsets = lt_multiply(start, given_int(run.layout.strides[axis]));
  return run;
}

lt_tensor *lt_dynamic_slice(lt_tensor *x, lt_tensor *start, int64_t length, int64_t axis) {
  TRACK_OP(dynamic_slice, x, start);
  if (!check_axis(&axis, x)) return NULL;
  return op_return(selection_read(x, run_from(x, start, length, axis, FOR_READING)));
}

lt_tensor *lt_dynamic_update(lt_tensor *x, lt_tensor *values, lt_tensor *start, int64_t axis) {
  TRACK_OP(dynamic_update, x, values, start);
  if (!check_axis(&axis, x)) return NULL;
  int64_t own_axis = axis - x->layout.rank + values->layout.rank;
  int64_t length = own_axis < 0 ? 1 : values->layout.shape[own_axis];
  return op_return(
      selection_write(x, run_from(x, start, length, axis, FOR_WRITING), values, COMBINE_REPLACE));
}
