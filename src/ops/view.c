/* The steps from which lowerings build views. */
#include "ops/view.h"

#include "support/integers.h"

#include <inttypes.h>

bool view_append_axis(Layout *layout, int64_t extent, int64_t stride) {
  if (!check_result_rank((size_t)layout->rank + 1)) return false;
  layout->shape[layout->rank] = extent;
  layout->strides[layout->rank++] = stride;
  return true;
}

void view_narrow_axis(Layout *layout, int axis, int64_t start, int64_t count, int64_t step) {
  /* A start or a step that reaches no element may be any size. */
  if (count > 0) layout->offset += start * layout->strides[axis];
  if (count > 1) layout->strides[axis] *= step;
  layout->shape[axis] = count;
}

static int64_t clamp_bound(int64_t bound, int64_t extent, bool is_backward) {
  return clamp_i64(bound < 0 ? bound + extent : bound, -is_backward, extent - is_backward);
}

bool view_slice_axis(Layout *layout, int axis, int64_t start, int64_t stop, int64_t step) {
  if (!REQUIRE(step != 0, LT_ERROR_ARGUMENT, "the step of a slice cannot be 0")) return false;
  start = clamp_bound(start, layout->shape[axis], step < 0);
  stop = clamp_bound(stop, layout->shape[axis], step < 0);
  int64_t distance = max_i64(step < 0 ? start - stop : stop - start, 0);
  int64_t pace = step < 0 ? -max_i64(step, -INT64_MAX) : step;
  view_narrow_axis(layout, axis, start, divide_up(distance, pace), step);
  return true;
}

bool view_check_index(int64_t *index, int64_t extent) {
  if (!REQUIRE(*index >= -extent && *index < extent, LT_ERROR_INDEX,
               "index %" PRId64 " is out of range for an extent of %" PRId64, *index, extent))
    return false;
  if (*index < 0) *index += extent;
  return true;
}

lt_tensor *view_place(lt_tensor *x, const int *places, int rank) {
  if (!x || !check_result_rank((size_t)rank)) return NULL;
  Layout layout = {.rank = rank, .offset = x->layout.offset};
  for (int axis = 0; axis < rank; axis++)
    layout.shape[axis] = 1;
  for (int axis = 0; axis < x->layout.rank; axis++) {
    layout.shape[places[axis]] = x->layout.shape[axis];
    layout.strides[places[axis]] += x->layout.strides[axis];
  }
  return record_view(x, &layout);
}

lt_tensor *view_insert_axis(lt_tensor *x, int64_t axis) {
  return lt_expand_dims(x, &axis, 1);
}

lt_tensor *view_drop_axes(lt_tensor *x, unsigned mask) {
  if (!x) return NULL;
  Layout layout = {.offset = x->layout.offset};
  for (int axis = 0; axis < x->layout.rank; axis++)
    if (!axes_have(mask, axis))
      view_append_axis(&layout, x->layout.shape[axis], x->layout.strides[axis]);
  return record_view(x, &layout);
}

lt_tensor *view_range(lt_tensor *x, int64_t axis, int64_t start, int64_t count) {
  if (!x) return NULL;
  Layout layout = x->layout;
  view_narrow_axis(&layout, (int)axis, start, count, 1);
  return record_view(x, &layout);
}

lt_tensor *view_flatten(lt_tensor *x) {
  return x ? record_reshape(x, &x->size, 1) : NULL;
}

lt_tensor *view_split_axis(lt_tensor *x, int axis, int64_t outer, int64_t inner) {
  if (!x || !check_result_rank((size_t)x->layout.rank + 1)) return NULL;
  int64_t shape[LT_MAX_RANK];
  for (int i = 0; i < x->layout.rank; i++)
    shape[i + (i > axis)] = x->layout.shape[i];
  shape[axis] = outer;
  shape[axis + 1] = inner;
  return record_reshape(x, shape, x->layout.rank + 1);
}
