/* Transposed convolutions. One of stride s is s plain ones, its phases: before the padding is cut,
 * output q * s + r is the sum over j of x[q - j] * weight[j * s + r]. So no zeros are put between
 * the inputs. */
#include "ops/convolution.h"

#include "ops/padding.h"
#include "ops/view.h"
#include "support/integers.h"

#include <inttypes.h>

enum { MOST_SEPARATE_PHASES = 8, FIRST_AXIS = 3 /* of `x` and of the weight */ };

/* Splits one axis of the weight into j, reversed, and r; and makes `taps` the window over j. */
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

/* All phases in one contraction. Those with fewer taps than the first multiply some zeros. */
static lt_tensor *phases_together(const Convolution *conv, const int64_t *extra) {
  const Window *window = &conv->window;
  int64_t widths[2 * WINDOW_MAX_RANK], cuts[2 * WINDOW_MAX_RANK];
  Window taps = *window;
  lt_tensor *phased = conv->weight;
  for (int i = 0; i < window->rank; i++) {
    phased = split_into_phases(phased, window, i, &taps);
    widths[2 * i] = widths[2 * i + 1] = window_span(&taps, i) - 1;
    int64_t spare = window_span(&taps, i) * window->stride[i] - window_span(window, i);
    cuts[2 * i] = -window->padding[i];
    cuts[2 * i + 1] = extra[i] - window->padding[i] - spare;
  }
  lt_tensor *windows = window_view(&taps, padding_fill(conv->x, widths, window->rank, literal(0)));
  return padding_fill(convolution_contract(conv, windows, phased, true), cuts, window->rank,
                      literal(0));
}

/* Along one axis. The inputs that it reads may start before `x` does, and end after it. */
typedef struct Phase {
  int64_t taps, first_output, outputs, first_input, inputs;
} Phase;

static Phase find_phase(const Window *window, int i, int64_t first_tap, int64_t extent) {
  int64_t stride = window->stride[i], padding = window->padding[i];
  Phase phase = {divide_up(window->size[i] - first_tap, stride),
                 (first_tap + stride - padding % stride) % stride};
  int64_t reach = (phase.taps - 1) * window->dilation[i];
  phase.outputs = divide_up(extent - phase.first_output, stride);
  phase.first_input = (phase.first_output + padding) / stride - reach;
  phase.inputs = phase.outputs + reach;
  return phase;
}

/* Those that have a tap. */
static int64_t count_phases(const Window *window, int i) {
  return min_i64(window->stride[i], window->size[i]);
}

/* Writes the outputs of one phase along each axis. `x` is `conv->x`, padded by `widths`. */
static bool write_phase(const Convolution *conv, lt_tensor *x, const int64_t *widths,
                        int64_t number, lt_tensor *result) {
  const Window *window = &conv->window;
  Window taps = *window;
  Layout inputs = x->layout, weights = conv->weight->layout, outputs = result->layout;
  for (int i = 0; i < window->rank; number /= count_phases(window, i++)) {
    int64_t first_tap = number % count_phases(window, i), stride = window->stride[i];
    Phase phase = find_phase(window, i, first_tap, outputs.shape[2 + i]);
    taps.size[i] = phase.taps;
    taps.stride[i] = 1;
    view_narrow_axis(&inputs, FIRST_AXIS + i, widths[2 * i] + phase.first_input, phase.inputs, 1);
    view_narrow_axis(&weights, FIRST_AXIS + i, first_tap + (phase.taps - 1) * stride, phase.taps,
                     -stride);
    view_narrow_axis(&outputs, 2 + i, phase.first_output, phase.outputs, stride);
  }
  lt_tensor *sums = convolution_contract(conv, window_view(&taps, record_view(x, &inputs)),
                                         record_view(conv->weight, &weights), false);
  lt_tensor *places = sums ? record_view(result, &outputs) : NULL;
  return places && record_write(places, sums) == LT_OK;
}

/* A contraction for each phase, which multiplies no more than the plain convolution does. */
static lt_tensor *phases_apart(const Convolution *conv, const int64_t *shape) {
  const Window *window = &conv->window;
  int64_t widths[2 * WINDOW_MAX_RANK] = {0}, phases = 1;
  bool has_gaps = false;
  for (int i = 0; i < window->rank; i++) {
    phases *= count_phases(window, i);
    has_gaps |= window->size[i] < window->stride[i];
    for (int64_t tap = 0; tap < count_phases(window, i); tap++) {
      Phase phase = find_phase(window, i, tap, shape[2 + i]);
      int64_t excess = phase.first_input + phase.inputs - conv->x->layout.shape[FIRST_AXIS + i];
      widths[2 * i] = max_i64(widths[2 * i], -phase.first_input);
      widths[2 * i + 1] = max_i64(widths[2 * i + 1], excess);
    }
  }
  lt_tensor *x = padding_fill(conv->x, widths, window->rank, literal(0));
  lt_tensor *result =
      x ? (has_gaps ? lt_zeros : lt_empty)(shape, 2 + window->rank, x->dtype, NULL) : NULL;
  for (int64_t number = 0; result && number < phases; number++)
    if (!write_phase(conv, x, widths, number, result)) return NULL;
  return result;
}

/* Whether there is one phase, or a few unequal ones, and each has outputs. */
static bool are_better_apart(const Window *window, const int64_t *extents) {
  int64_t phases = 1;
  bool are_equal = true;
  for (int i = 0; i < window->rank; i++) {
    int64_t stride = window->stride[i];
    phases *= min_i64(count_phases(window, i), MOST_SEPARATE_PHASES + 1);
    are_equal &= window->size[i] % stride == 0;
    if (extents[i] < stride || (stride > 1 && window->dilation[i] > 1)) return false;
  }
  return phases == 1 || (phases <= MOST_SEPARATE_PHASES && !are_equal);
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
  int64_t extra[WINDOW_MAX_RANK];
  if (!convolution_begin(&conv, x, weight, bias, lists, true) ||
      !window_read_list("output_padding", (WindowList){output_padding, output_padding_count}, 0,
                        window->rank, extra))
    return NULL;
  int64_t shape[2 + WINDOW_MAX_RANK] = {conv.x->layout.shape[0], conv.out_channels};
  for (int i = 0; i < window->rank; i++) {
    int64_t extent = conv.x->layout.shape[FIRST_AXIS + i];
    if (extent == 0)
      return op_fail(LT_ERROR_SHAPE, "%s has an empty axis to convolve", SHAPE_OF(x));
    if (extra[i] >= max_i64(window->stride[i], window->dilation[i]))
      return op_fail(LT_ERROR_ARGUMENT,
                     "an output padding of %" PRId64
                     " should be smaller than the stride or the dilation",
                     extra[i]);
    if (!check_product(extent - 1, window->stride[i], &shape[2 + i])) return NULL;
    shape[2 + i] += window_span(window, i) + extra[i] - 2 * window->padding[i];
  }
  lt_tensor *sums = are_better_apart(window, shape + 2) ? phases_apart(&conv, shape)
                                                        : phases_together(&conv, extra);
  return op_return(convolution_finish(&conv, convolution_attach_rule(&conv, sums, true), bias));
}
