/* Reads a convolution's needs from the view that gives it its windows. */
#include "lowering/rewrite/convolutions.h"

/* With fewer channels than fill a vector, an input is as well read plane by plane. */
enum { MANY_CHANNELS = 16 };

/* A group with fewer outputs, but for one, does better with its vectors along the pixels. */
enum { WIDE_GROUP = 8 };

typedef struct Windows {
  const int64_t *shape, *strides;
  int rank, channel_axis;
  int64_t groups, outputs, channels, taps;
  bool is_float32;
} Windows;

bool is_convolution(const Graph *graph, const GraphNode *node) {
  if (node->prim != PRIM_CONTRACT || !node->axes) return false;
  const GraphNode *x = &graph->nodes[node->operands[0]], *weight = &graph->nodes[node->operands[1]];
  int channel = first_summed_axis(node), tap_axes = x->rank - channel - 1;
  return node->axes == (1u << x->rank) - (1u << channel) && tap_axes > 0 &&
         channel >= FIRST_PIXEL_AXIS + tap_axes && x->prim == PRIM_VIEW &&
         weight->prim == PRIM_VIEW && x->strides[OUTPUT_AXIS] == 0 &&
         weight->strides[BATCH_AXIS] == 0 && weight->strides[FIRST_PIXEL_AXIS] == 0;
}

static Windows windows_of(const Graph *graph, const GraphNode *convolution) {
  const GraphNode *x = &graph->nodes[convolution->operands[0]];
  int channel = first_summed_axis(convolution);
  return (Windows){.shape = x->shape,
                   .strides = x->strides,
                   .rank = x->rank,
                   .channel_axis = channel,
                   .groups = x->shape[GROUP_AXIS],
                   .outputs = x->shape[OUTPUT_AXIS],
                   .channels = x->shape[channel],
                   .taps = shape_size(x->shape + channel + 1, x->rank - channel - 1),
                   .is_float32 = convolution->dtype == LT_FLOAT32};
}

static bool is_image_in_one_group(const Windows *x) {
  return x->groups == 1 && x->channel_axis == FIRST_PIXEL_AXIS + 2 &&
         x->rank == x->channel_axis + 3;
}

/* Whether a vector can span several of its groups, as in cpu/contract/groups.h. */
static bool joins_groups(const Windows *x) {
  return x->is_float32 && x->taps > 1 && x->channels > 1 && MANY_CHANNELS % x->channels == 0 &&
         x->outputs == x->channels && x->groups * x->channels >= MANY_CHANNELS;
}

/* Whether it makes many outputs of an image's few channels, through a window so large that
 * Winograd's method may pay. That needs the channels side by side. With wider units, transforms
 * of so few would take all that it saves. */
static bool is_large_stem(const Windows *x, const Target *target) {
  enum { FEWEST_CHANNELS = 3, FEWEST_OUTPUTS = 32, SHORTEST_WINDOW = 6, LONGEST_STRIDE = 2 };
  enum { WIDEST_UNIT_BYTES = 32 };
  int64_t unit_bytes = target->vector_bytes >> target->has_half_width_units;
  if (!target->allows_winograd || unit_bytes > WIDEST_UNIT_BYTES || !x->is_float32 ||
      !is_image_in_one_group(x))
    return false;
  for (int pixel = FIRST_PIXEL_AXIS, tap = x->channel_axis + 1; tap < x->rank; pixel++, tap++)
    if (x->shape[tap] < SHORTEST_WINDOW || x->strides[pixel] > LONGEST_STRIDE * x->strides[tap])
      return false;
  return x->outputs >= FEWEST_OUTPUTS && x->channels >= FEWEST_CHANNELS;
}

static int vector_axis(const Windows *x, const Target *target) {
  if (joins_groups(x) || is_large_stem(x, target)) return x->channel_axis;
  if (x->taps <= 1) return -1;
  if (x->channels > 1) return x->channels >= MANY_CHANNELS ? x->channel_axis : -1;
  return x->groups > 1 ? GROUP_AXIS : -1;
}

static bool has_narrow_groups(const Windows *x) {
  bool is_depthwise = x->outputs == 1 && x->channels == 1;
  return x->groups > 1 && x->outputs < WIDE_GROUP && !is_depthwise && !joins_groups(x);
}

static bool is_plain_3x3(const Windows *x) {
  if (!is_image_in_one_group(x)) return false;
  for (int pixel = FIRST_PIXEL_AXIS, tap = x->channel_axis + 1; tap < x->rank; pixel++, tap++)
    if (x->shape[tap] != 3 || x->strides[tap] != x->strides[pixel]) return false;
  return true;
}

Needs convolution_needs(const Graph *graph, const GraphNode *convolution, const Target *target) {
  enum { MANY_GROUPS = 64, MANY_TAPS = 9 };
  Windows x = windows_of(graph, convolution);
  int axis = vector_axis(&x, target);
  bool is_wide_depthwise = axis == GROUP_AXIS && x.groups >= MANY_GROUPS && x.taps >= MANY_TAPS;
  return (Needs){.vector_axis = axis,
                 .wants_planes = has_narrow_groups(&x),
                 .suits_winograd = axis == x.channel_axis && is_plain_3x3(&x),
                 .gains_from_channels = axis == x.channel_axis || is_wide_depthwise};
}
