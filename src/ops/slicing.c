/* Views that pick out elements by strides. */
#include "ops/view.h"
#include "support/integers.h"

#include <inttypes.h>

lt_tensor *lt_flip(lt_tensor *x, const int64_t *axes, size_t axes_count) {
  TRACK_OP(flip, x);
  Layout layout = x->layout;
  Axes flipped;
  if (!check_axes(axes, axes_count, x, &flipped)) return NULL;
  for (int i = 0; i < flipped.count; i++) {
    int64_t extent = layout.shape[flipped.list[i]];
    view_narrow_axis(&layout, flipped.list[i], extent - 1, extent, -1);
  }
  return op_return(record_view(x, &layout));
}

lt_tensor *lt_slice(lt_tensor *x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  TRACK_OP(slice, x);
  Layout layout = x->layout;
  if (!check_axis(&axis, x) || !view_slice_axis(&layout, (int)axis, start, stop, step)) return NULL;
  return op_return(record_view(x, &layout));
}

lt_tensor *lt_select(lt_tensor *x, int64_t axis, int64_t index) {
  TRACK_OP(select, x);
  if (!check_axis(&axis, x) || !view_check_index(&index, x->layout.shape[axis])) return NULL;
  return op_return(view_drop_axes(view_range(x, axis, index, 1), 1U << axis));
}

lt_status lt_unstack(lt_tensor *x, int64_t axis, lt_tensor **results, size_t results_count) {
  TRACK_OP_STATUS(unstack, x);
  if (!check_axis(&axis, x) ||
      !check_results(results, results_count, (size_t)x->layout.shape[axis]))
    return error_status();
  for (size_t i = 0; i < results_count; i++)
    results[i] = lt_select(x, axis, (int64_t)i);
  return op_return_many(results, results_count);
}

lt_tensor *lt_diagonal(lt_tensor *x, int64_t offset, int64_t first, int64_t second) {
  TRACK_OP(diagonal, x);
  int rank = x->layout.rank, places[LT_MAX_RANK];
  Axes pair;
  if (!check_min_rank(x, 2) || !check_axes((int64_t[]){first, second}, 2, x, &pair)) return NULL;
  int64_t rows = x->layout.shape[pair.list[0]], columns = x->layout.shape[pair.list[1]];
  offset = clamp_i64(offset, -rows, columns);
  int64_t row = max_i64(-offset, 0), column = max_i64(offset, 0);
  int64_t length = min_i64(rows - row, columns - column);
  lt_tensor *square =
      view_range(view_range(x, pair.list[0], row, length), pair.list[1], column, length);
  for (int axis = 0, place = 0; axis < rank; axis++)
    places[axis] = axes_have(pair.mask, axis) ? rank - 2 : place++;
  return op_return(view_place(square, places, rank - 1));
}

lt_tensor *lt_unfold(lt_tensor *x, int64_t axis, int64_t size, int64_t step) {
  TRACK_OP(unfold, x);
  Layout layout = x->layout;
  if (!check_axis(&axis, x)) return NULL;
  if (size < 0 || size > layout.shape[axis] || step < 1)
    return op_fail(LT_ERROR_ARGUMENT,
                   "axis %d of %s has no windows of size %" PRId64 " and step %" PRId64, (int)axis,
                   SHAPE_OF(x), size, step);
  if (!view_append_axis(&layout, size, layout.strides[axis])) return NULL;
  view_narrow_axis(&layout, (int)axis, 0, (layout.shape[axis] - size) / step + 1, step);
  return op_return(record_view(x, &layout));
}

lt_tensor *lt_as_strided(lt_tensor *x, const int64_t *shape, size_t rank, const int64_t *strides,
                         size_t strides_count, int64_t offset) {
  TRACK_OP(as_strided, x);
  if (shape_check(shape, rank, x->dtype) ||
      !check_list("strides", strides, strides_count, SIZE_MAX))
    return NULL;
  if (strides_count != rank)
    return op_fail(LT_ERROR_ARGUMENT, "%zu strides do not fit a rank of %zu", strides_count, rank);
  Layout layout = layout_dense(shape, (int)rank);
  layout.offset = offset;
  for (size_t axis = 0; axis < rank; axis++)
    layout.strides[axis] = strides[axis];
  return op_return(record_view(x, &layout));
}
