/* Windows that slide over the last axes of a tensor, as convolution and pooling see them. */
#pragma once

#include "ops/formula.h"

enum { WINDOW_MAX_RANK = 3 };

typedef struct Window {
  int rank;
  int64_t size[WINDOW_MAX_RANK], stride[WINDOW_MAX_RANK], dilation[WINDOW_MAX_RANK];
  int64_t padding[WINDOW_MAX_RANK];
} Window;

/* A caller's list: a value for each axis, one for all, or none. */
typedef struct WindowList {
  const int64_t *values;
  size_t count;
} WindowList;

/* Spreads a list over `rank` values, each at least `least`, which is also the default. */
bool window_read_list(const char *name, WindowList list, int64_t least, int rank, int64_t *values);

/* The rank of the window is the count of `size`. */
bool window_read(WindowList size, WindowList stride, WindowList padding, WindowList dilation,
                 Window *window);

/* From the first element of a window to its last, along one axis. */
static inline int64_t window_span(const Window *window, int axis) {
  return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

/* Fills in the (before, after) pairs of padding_fill. With `ceil_mode`, a last window that starts
 * inside the tensor is given the padding that it lacks. Fails if no window fits. */
bool window_widths(const Window *window, const lt_tensor *x, bool ceil_mode, int64_t *widths);

/* A view of a padded [..., axes] as [..., windows along each axis, places in a window]. It passes
 * NULL on. */
lt_tensor *window_view(const Window *window, lt_tensor *padded);
