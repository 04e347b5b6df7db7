/* Checking sliding windows, and viewing a tensor through them. */
#include "ops/window.h"

#include "ops/view.h"

#include <inttypes.h>

bool window_read_list(const char *name, WindowList list, int64_t least, int rank, int64_t *values) {
  if (!check_list(name, list.values, list.count, (size_t)rank) ||
      !REQUIRE(list.count <= 1 || list.count == (size_t)rank, LT_ERROR_ARGUMENT,
               "`%s` has %zu items for %d axes", name, list.count, rank))
    return false;
  for (int axis = 0; axis < rank; axis++) {
    values[axis] = list.count == 0 ? least : list.values[list.count == 1 ? 0 : axis];
    if (!REQUIRE(values[axis] >= least && values[axis] <= SHAPE_MAX_SIZE, LT_ERROR_ARGUMENT,
                 "`%s` cannot be %" PRId64, name, values[axis]))
      return false;
  }
  return true;
}

bool window_read(WindowList size, WindowList stride, WindowList padding, WindowList dilation,
                 Window *window) {
  if (!REQUIRE(size.count >= 1 && size.count <= WINDOW_MAX_RANK, LT_ERROR_SHAPE,
               "a window has 1 to %d axes, not %zu", WINDOW_MAX_RANK, size.count))
    return false;
  int rank = window->rank = (int)size.count;
  if (!window_read_list("window", size, 1, rank, window->size) ||
      !window_read_list("stride", stride, 1, rank, window->stride) ||
      !window_read_list("padding", padding, 0, rank, window->padding) ||
      !window_read_list("dilation", dilation, 1, rank, window->dilation))
    return false;
  int64_t reach;
  for (int axis = 0; axis < rank; axis++)
    if (!check_product(window->size[axis] - 1, window->dilation[axis], &reach)) return false;
  return true;
}

bool window_widths(const Window *window, const lt_tensor *x, bool ceil_mode, int64_t *widths) {
  if (!check_min_rank(x, window->rank)) return false;
  const int64_t *shape = x->layout.shape + x->layout.rank - window->rank;
  for (int axis = 0; axis < window->rank; axis++) {
    int64_t padding = window->padding[axis], stride = window->stride[axis];
    int64_t slack = shape[axis] + 2 * padding - window_span(window, axis);
    int64_t lacking = ceil_mode ? (stride - slack % stride) % stride : 0;
    if (slack + lacking >= shape[axis] + padding) lacking = 0;
    if (!REQUIRE(slack + lacking >= 0, LT_ERROR_SHAPE, "a window of %s does not fit in %s",
                 shape_text(window->size, window->rank).text, SHAPE_OF(x)))
      return false;
    widths[2 * axis] = padding;
    widths[2 * axis + 1] = padding + lacking;
  }
  return true;
}

lt_tensor *window_view(const Window *window, lt_tensor *padded) {
  if (!padded) return NULL;
  Layout layout = padded->layout;
  int first = layout.rank - window->rank;
  for (int i = 0; i < window->rank; i++) {
    int64_t extent = layout.shape[first + i], stride = window->stride[i];
    if (!view_append_axis(&layout, extent, layout.strides[first + i])) return NULL;
    view_narrow_axis(&layout, layout.rank - 1, 0, window->size[i], window->dilation[i]);
    view_narrow_axis(&layout, first + i, 0, (extent - window_span(window, i)) / stride + 1, stride);
  }
  return record_view(padded, &layout);
}
