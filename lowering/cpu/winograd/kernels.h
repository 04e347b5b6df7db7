/* The kernels of a Winograd convolution and of its gradient, and the transforms in them. */
#pragma once

#include "lowering/cpu/contract/registers.h"

enum {
  WINOGRAD_TAPS = 3,
  WINOGRAD_MOST_SIDE = 4, /* of a patch of the output */
  WINOGRAD_MOST_SPAN = WINOGRAD_MOST_SIDE + WINOGRAD_TAPS - 1,
  /* The limits of one task, which size its private arrays. */
  WINOGRAD_POINTS_BYTES = 4 << 20,
  WINOGRAD_MOST_COLUMNS = 1024,
  /* With fewer, the transforms cost more than the multiplications that they save. */
  WINOGRAD_FEWEST_CHANNELS = 16,
  /* For the transformed weights, where they are not kept, or their gradients. */
  WINOGRAD_MOST_SCRATCH_BYTES = 40 << 20,
  /* What one core gets from beyond its own caches. */
  WINOGRAD_FAR_BYTES_PER_CYCLE = 6,
  WINOGRAD_MULTIPLY_ADDS_PER_CYCLE = 2,
};

/* Rounding differently has to pay for itself. */
static const double WINOGRAD_CLEAR_GAIN = 0.85;

/* The side of a patch of the input. */
static inline int winograd_span(int side) {
  return side + WINOGRAD_TAPS - 1;
}

static inline int64_t winograd_points(int side) {
  return (int64_t)winograd_span(side) * winograd_span(side);
}

/* Along one axis: from a span of inputs, or from the taps, to a span of points; and from a span of
 * sums to a side of outputs. */
void winograd_from_inputs(LoopBuilder *b, int side, const Value *inputs, Value *points);
void winograd_from_taps(LoopBuilder *b, int side, const Value *taps, Value *points);
void winograd_to_outputs(LoopBuilder *b, int side, const Value *sums, Value *outputs);

/* The transposes of the last two, which the gradient of the weight takes. */
void winograd_from_outputs(LoopBuilder *b, int side, const Value *outputs, Value *points);
void winograd_to_taps(LoopBuilder *b, int side, const Value *sums, Value *taps);

/* The fusion of this kernel has these axes and accesses, and nothing else. For each point, it makes
 * the panels of a product whose depth is the channels. A task takes a share of the tiles. */
enum { FILTER_COLUMNS, FILTER_CHANNELS, FILTER_DOWN, FILTER_ACROSS, FILTER_RANK };
enum { FILTER_WEIGHTS, FILTER_PANELS, FILTER_ACCESS_COUNT };

typedef struct FilterVariant {
  int32_t side;
  TileShape shape;
} FilterVariant;

/* The panels of each point are followed by a cache line, which spreads the points over the sets. */
static inline Value winograd_panels_pitch(LoopBuilder *b, Value columns, Value channels,
                                          int lanes) {
  Value padded = loop_mul(b, loop_div_up(b, columns, loop_int(lanes)), loop_int(lanes));
  return loop_fma(b, padded, channels, loop_int(LOOP_MAX_LANES));
}

/* The second is for weights whose nine taps are neighbours, in either direction. */
extern const Schedule cpu_winograd_filters, cpu_winograd_dense_filters;

/* This one has the convolution's own fusion, with one more access for those panels. */
typedef struct WinogradVariant {
  FilterVariant filters;
  int32_t input_access;
  int32_t down_axis, across_axis, column_axis, channel_axis;
} WinogradVariant;

/* The dimensions of its group id. Patches are shared out in whole strips. */
enum { WINOGRAD_COLUMNS, WINOGRAD_PATCHES };

extern const Schedule cpu_winograd;

/* The outer axes that count images. */
static inline uint32_t winograd_batch_axes(const Fusion *fusion, const WinogradVariant *variant) {
  return fusion_outer_axes(fusion) &
         ~(1u << variant->down_axis | 1u << variant->across_axis | 1u << variant->column_axis);
}

/* The fusion of this kernel has the extents of its source. In the target, the images count patches,
 * and the pixels are those of one transformed patch. A task takes a line of patches of one image,
 * and the parameter says how many that is. */
enum { PATCH_IMAGES, PATCH_DOWN, PATCH_ACROSS, PATCH_CHANNELS, PATCH_RANK };
enum { PATCH_SOURCE, PATCH_TARGET, PATCH_ACCESS_COUNT };

typedef enum PatchKind { PATCH_OF_INPUTS, PATCH_OF_OUTPUTS, PATCH_OF_SUMS } PatchKind;

typedef struct PatchVariant {
  int32_t kind, side, lanes;
} PatchVariant;

extern const Schedule cpu_winograd_patches;
