/* Convolutions, as one contraction of a windowed view with the weight. */
#include "ops/convolution.h"

#include "ops/padding.h"
#include "ops/product.h"
#include "ops/view.h"

#include <inttypes.h>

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

bool convolution_begin(Convolution *conv, lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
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
  conv->plain_x = x;
  conv->plain_weight = product_operand(weight, conv->dtype);
  weight = view_split_axis(conv->plain_weight, 0, groups, shape[0] / groups);
  conv->weight = is_transposed ? lt_swapaxes(weight, 1, 2) : weight;
  return conv->x && conv->weight;
}

/* The axes are [batch, groups, outputs, (windows, phases)..., channels, places in a window...]. */
lt_tensor *convolution_contract(const Convolution *conv, lt_tensor *windows, lt_tensor *weight,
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

lt_tensor *convolution_finish(const Convolution *conv, lt_tensor *result, lt_tensor *bias) {
  if (bias)
    result = lt_add(
        result, view_place(product_operand(bias, conv->dtype), (int[]){0}, 1 + conv->window.rank));
  return converted(conv->has_batch ? result : view_drop_axes(result, 1), conv->dtype);
}

/* Whether each of many channels has a few outputs to itself, too few to fill a vector. */
static bool has_depth_multiplier(const Convolution *conv, const int64_t *widths) {
  enum { MANY_GROUPS = 16, LARGEST_MULTIPLIER = 7 };
  int64_t multiplier = conv->out_channels / conv->groups;
  bool is_padded = false;
  for (int i = 0; i < 2 * conv->window.rank; i++)
    is_padded |= widths[i] != 0;
  return is_padded && conv->x->layout.shape[2] == 1 && conv->groups >= MANY_GROUPS &&
         multiplier > 1 && multiplier <= LARGEST_MULTIPLIER;
}

/* The padding repeats each channel for its outputs, which leaves a depthwise convolution. */
static lt_tensor *convolve_repeats(const Convolution *conv, const int64_t *widths) {
  Layout repeated = conv->x->layout, weight = conv->weight->layout;
  repeated.shape[2] = weight.shape[1];
  lt_tensor *padded = padding_fill(record_broadcast(conv->x, repeated.shape, repeated.rank), widths,
                                   conv->window.rank, literal(0));
  if (!padded) return NULL;
  Layout x = padded->layout;
  x.shape[1] = weight.shape[0] = conv->out_channels;
  x.shape[2] = weight.shape[1] = 1;
  return convolution_contract(conv,
                              window_view(&conv->window, record_reshape(padded, x.shape, x.rank)),
                              record_reshape(conv->weight, weight.shape, weight.rank), false);
}

static lt_tensor *convolve(const Convolution *conv, const int64_t *widths) {
  if (has_depth_multiplier(conv, widths)) return convolve_repeats(conv, widths);
  lt_tensor *padded = padding_fill(conv->x, widths, conv->window.rank, literal(0));
  return convolution_contract(conv, window_view(&conv->window, padded), conv->weight, false);
}

lt_tensor *lt_conv(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, const int64_t *stride,
                   size_t stride_count, const int64_t *padding, size_t padding_count,
                   const int64_t *dilation, size_t dilation_count, int64_t groups) {
  TRACK_OP(conv, x, weight);
  WindowList lists[] = {
      {stride, stride_count}, {padding, padding_count}, {dilation, dilation_count}};
  Convolution conv = {.groups = groups};
  int64_t widths[2 * WINDOW_MAX_RANK];
  if (!convolution_begin(&conv, x, weight, bias, lists, false) ||
      !window_widths(&conv.window, x, false, widths))
    return NULL;
  lt_tensor *sums = convolution_attach_rule(&conv, convolve(&conv, widths), false);
  return op_return(convolution_finish(&conv, sums, bias));
}
