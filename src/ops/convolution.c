/* Convolutions, as one contraction of a windowed view with the weight. */
#include "ops/padding.h"
#include "ops/product.h"
#include "ops/view.h"
#include "ops/window.h"
#include "support/integers.h"

#include <inttypes.h>

typedef struct Convolution {
  Window window;
  lt_dtype dtype;
  bool has_batch;
  int64_t groups, out_channels;
  lt_tensor *x;      /* [batch, groups, channels of a group, axes...], as an operand */
  lt_tensor *weight; /* [groups, outputs of a group, channels of a group, window...], likewise */
} Convolution;

static bool check_channels(const lt_tensor *x, const lt_tensor *weight, int64_t groups,
                           bool is_transposed) {
  int batch_rank = x->layout.rank - (weight->layout.rank - 1);
  const int64_t *shape = weight->layout.shape;
  bool fits = (batch_rank == 0 || batch_rank == 1) && groups >= 1 && shape[0] >= groups &&
              shape[0] % groups == 0 &&
              x->layout.shape[batch_rank] == (is_transposed ? shape[0] : shape[1] * groups);
  return REQUIRE(fits, LT_ERROR_SHAPE, "cannot convolve %s with %s in %" PRId64 " groups",
                 SHAPE_OF(x), SHAPE_OF(weight), groups);
}

/* `lists` are the stride, the padding and the dilation. */
static bool begin(Convolution *conv, lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                  const WindowList *lists, bool is_transposed) {
  const int64_t *shape = weight->layout.shape, groups = conv->groups;
  if (!op_accept_optional(bias) || !check_min_rank(weight, 3) ||
      !window_read((WindowList){shape + 2, (size_t)weight->layout.rank - 2}, lists[0], lists[1],
                   lists[2], &conv->window) ||
      !check_channels(x, weight, groups, is_transposed))
    return false;
  conv->out_channels = is_transposed ? shape[1] * groups : shape[0];
  if (bias &&
      !REQUIRE(bias->layout.rank == 1 && bias->size == conv->out_channels, LT_ERROR_SHAPE,
               "a bias of %s does not fit a weight of %s", SHAPE_OF(bias), SHAPE_OF(weight)))
    return false;
  conv->dtype = promote_list((lt_tensor *[]){x, weight, bias}, bias ? 3 : 2, KINDS_NUMERIC);
  if (!conv->dtype) return false;
  conv->has_batch = x->layout.rank == weight->layout.rank;
  int64_t channels = x->layout.shape[conv->has_batch];
  x = product_operand(conv->has_batch ? x : view_insert_axis(x, 0), conv->dtype);
  conv->x = view_split_axis(x, 1, groups, channels / groups);
  weight = view_split_axis(product_operand(weight, conv->dtype), 0, groups, shape[0] / groups);
  conv->weight = is_transposed ? lt_swapaxes(weight, 1, 2) : weight;
  return conv->x && conv->weight;
}

/* Contracts `windows` with the weight, into [batch, channels, axes...].
 *
 * With `phases`, each axis of the weight's window is followed by one of phases, which interleave in
 * the result. The contraction is over [batch, groups, outputs, (windows, phases)..., channels,
 * places in a window...]. */
static lt_tensor *contract(const Convolution *conv, lt_tensor *windows, lt_tensor *weight,
                           bool phases) {
  if (!windows || !weight) return NULL;
  int axes = conv->window.rank, pitch = 1 + phases, channel = 3 + pitch * axes;
  int rank = channel + 1 + axes;
  int x_places[LT_MAX_RANK] = {0, 1, channel}, weight_places[LT_MAX_RANK] = {1, 2, channel};
  int64_t shape[2 + WINDOW_MAX_RANK] = {windows->layout.shape[0], conv->out_channels};
  for (int i = 0; i < axes; i++) {
    x_places[3 + i] = 3 + pitch * i;
    x_places[3 + axes + i] = weight_places[3 + pitch * i] = channel + 1 + i;
    if (phases) weight_places[4 + pitch * i] = 4 + pitch * i;
    if (!check_product(windows->layout.shape[3 + i], phases ? conv->window.stride[i] : 1,
                       &shape[2 + i]))
      return NULL;
  }
  lt_tensor *sums = product_contract(view_place(windows, x_places, rank),
                                     view_place(weight, weight_places, rank), rank, 1 + axes);
  return record_reshape(sums, shape, 2 + axes);
}

static lt_tensor *finish(const Convolution *conv, lt_tensor *result, lt_tensor *bias) {
  if (bias)
    result = lt_add(
        result, view_place(product_operand(bias, conv->dtype), (int[]){0}, 1 + conv->window.rank));
  return converted(conv->has_batch ? result : view_drop_axes(result, 1), conv->dtype);
}

lt_tensor *lt_conv(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, const int64_t *stride,
                   size_t stride_count, const int64_t *padding, size_t padding_count,
                   const int64_t *dilation, size_t dilation_count, int64_t groups) {
  TRACK_OP(conv, x, weight);
  WindowList lists[] = {
      {stride, stride_count}, {padding, padding_count}, {dilation, dilation_count}};
  Convolution conv = {.groups = groups};
  int64_t widths[2 * WINDOW_MAX_RANK];
  if (!begin(&conv, x, weight, bias, lists, false) ||
      !window_widths(&conv.window, x, false, widths))
    return NULL;
  lt_tensor *padded = padding_fill(conv.x, widths, conv.window.rank, literal(0));
  lt_tensor *sums = contract(&conv, window_view(&conv.window, padded), conv.weight, false);
  return op_return(finish(&conv, sums, bias));
}

/* A transposed convolution of stride s is s plain ones, interleaved: output q * s + r is the sum
 * over j of x[q - j] * weight[j * s + r]. So no zeros are put between the inputs. This splits one
 * axis of the weight into j, reversed, and r; and makes `taps` the window over j. */
static lt_tensor *split_into_phases(lt_tensor *weight, const Window *window, int i, Window *taps) {
  int64_t axis = 3 + 2 * i, stride = window->stride[i];
  taps->stride[i] = 1;
  if (weight && stride > 1) {
    taps->size[i] = divide_up(window_span(window, i), stride);
    taps->dilation[i] = 1;
    Layout spread = weight->layout;
    spread.shape[axis] = taps->size[i] * stride;
    if (spread.shape[axis] > window->size[i]) {
      lt_tensor *zeros = lt_zeros(spread.shape, spread.rank, weight->dtype, NULL);
      lt_tensor *places = lt_slice(zeros, axis, 0, window_span(window, i), window->dilation[i]);
      weight = record_write(places, weight) ? NULL : zeros;
    }
  }
  return lt_flip(view_split_axis(weight, (int)axis, taps->size[i], stride), &axis, 1);
}

lt_tensor *lt_conv_transpose(lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                             const int64_t *stride, size_t stride_count, const int64_t *padding,
                             size_t padding_count, const int64_t *output_padding,
                             size_t output_padding_count, const int64_t *dilation,
                             size_t dilation_count, int64_t groups) {
  TRACK_OP(conv_transpose, x, weight);
  WindowList lists[] = {
      {stride, stride_count}, {padding, padding_count}, {dilation, dilation_count}};
  Convolution conv = {.groups = groups};
  const Window *window = &conv.window;
  int64_t extra[WINDOW_MAX_RANK], widths[2 * WINDOW_MAX_RANK], cuts[2 * WINDOW_MAX_RANK];
  if (!begin(&conv, x, weight, bias, lists, true) ||
      !window_read_list("output_padding", (WindowList){output_padding, output_padding_count}, 0,
                        window->rank, extra))
    return NULL;
  Window taps = *window;
  lt_tensor *phased = conv.weight;
  for (int i = 0; i < window->rank; i++) {
    if (conv.x->layout.shape[3 + i] == 0)
      return op_fail(LT_ERROR_SHAPE, "%s has an empty axis to convolve", SHAPE_OF(x));
    phased = split_into_phases(phased, window, i, &taps);
    widths[2 * i] = widths[2 * i + 1] = window_span(&taps, i) - 1;
    int64_t spare = window_span(&taps, i) * window->stride[i] - window_span(window, i);
    cuts[2 * i] = -window->padding[i];
    cuts[2 * i + 1] = extra[i] - window->padding[i] - spare;
  }
  lt_tensor *windows = window_view(&taps, padding_fill(conv.x, widths, window->rank, literal(0)));
  lt_tensor *sums = contract(&conv, windows, phased, true);
  return op_return(finish(&conv, padding_fill(sums, cuts, window->rank, literal(0)), bias));
}
