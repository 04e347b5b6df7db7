/* The gradients of convolutions. A transposed one has those of the plain one, with its two sides
 * exchanged. */
#include "ops/convolution.h"
#include "ops/padding.h"
#include "ops/product.h"
#include "ops/rule.h"
#include "ops/view.h"

/* Of the plain convolution, which takes a wide tensor to a narrow one. Both have a batch axis. */
typedef struct Geometry {
  Window window;
  int64_t groups;
  bool is_transposed;
} Geometry;

/* With output padding, more windows can fit than `like` has positions. */
static lt_tensor *cropped(lt_tensor *x, int first_axis, const lt_tensor *like) {
  for (int axis = 2; axis < like->layout.rank; axis++)
    x = view_range(x, first_axis + axis - 2, 0, like->layout.shape[axis]);
  return x;
}

static lt_tensor *to_wide(const Geometry *geometry, lt_tensor *narrow, lt_tensor *weight,
                          const lt_tensor *like) {
  const Window *window = &geometry->window;
  size_t rank = (size_t)window->rank;
  int64_t extra[WINDOW_MAX_RANK];
  for (int i = 0; i < window->rank; i++)
    extra[i] = like->layout.shape[2 + i] + 2 * window->padding[i] - window_span(window, i) -
               (narrow->layout.shape[2 + i] - 1) * window->stride[i];
  return lt_conv_transpose(narrow, weight, NULL, window->stride, rank, window->padding, rank, extra,
                           rank, window->dilation, rank, geometry->groups);
}

static lt_tensor *to_narrow(const Geometry *geometry, lt_tensor *wide, lt_tensor *weight,
                            const lt_tensor *like) {
  const Window *window = &geometry->window;
  size_t rank = (size_t)window->rank;
  return cropped(lt_conv(wide, weight, NULL, window->stride, rank, window->padding, rank,
                         window->dilation, rank, geometry->groups),
                 2, like);
}

static lt_tensor *in_groups(lt_tensor *x, int64_t groups) {
  return x ? view_split_axis(x, 1, groups, x->layout.shape[1] / groups) : NULL;
}

/* The axes are [groups, narrow channels, wide channels, places in a window..., batch, windows...].
 */
static lt_tensor *of_weight(const Geometry *geometry, lt_tensor *wide, lt_tensor *narrow) {
  const Window *window = &geometry->window;
  int axes = window->rank, batch = 3 + axes, rank = batch + 1 + axes;
  int wide_places[LT_MAX_RANK] = {batch, 0, 2}, narrow_places[LT_MAX_RANK] = {batch, 0, 1};
  int64_t widths[2 * WINDOW_MAX_RANK];
  for (int i = 0; i < axes; i++) {
    widths[2 * i] = widths[2 * i + 1] = window->padding[i];
    wide_places[3 + i] = narrow_places[3 + i] = batch + 1 + i;
    wide_places[3 + axes + i] = 3 + i;
  }
  if (!narrow) return NULL;
  lt_tensor *padded = padding_fill(in_groups(wide, geometry->groups), widths, axes, literal(0));
  lt_tensor *windows = cropped(window_view(window, padded), 3, narrow);
  return product_contract(view_place(in_groups(narrow, geometry->groups), narrow_places, rank),
                          view_place(windows, wide_places, rank), rank, 1 + axes);
}

static GRADIENT_RULE(pull_convolution) {
  const Geometry *geometry = context;
  lt_tensor *x = values[0], *weight = values[1], *g = cotangents[0];
  gradients[0] = (geometry->is_transposed ? to_narrow : to_wide)(geometry, g, lt_conj(weight), x);
  lt_tensor *grouped = geometry->is_transposed ? of_weight(geometry, g, lt_conj(x))
                                               : of_weight(geometry, lt_conj(x), g);
  gradients[1] = record_reshape(grouped, weight->layout.shape, weight->layout.rank);
  return rule_status(gradients, 2);
}

lt_tensor *convolution_attach_rule(const Convolution *conv, lt_tensor *sums, bool is_transposed) {
  if (conv->x->size == 0) return sums;
  Geometry geometry = {conv->window, conv->groups, is_transposed};
  return rule_attach(sums, RULE_WITH(pull_convolution, geometry), 2,
                     TENSORS(conv->plain_x, conv->plain_weight));
}
