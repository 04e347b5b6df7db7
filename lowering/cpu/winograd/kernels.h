/* The two kernels of a Winograd convolution, and the transforms in them. */
#pragma once

#include "lowering/cpu/contract/registers.h"

enum {
  WINOGRAD_TAPS = 3,
  WINOGRAD_MOST_SIDE = 4, /* of a patch of the output */
  WINOGRAD_MOST_SPAN = WINOGRAD_MOST_SIDE + WINOGRAD_TAPS - 1,
  /* The limits of one task, which size its private arrays. */
  WINOGRAD_POINTS_BYTES = 4 << 20,
  WINOGRAD_MOST_COLUMNS = 1024,
};

/* The side of a patch of the input. */
static inline int winograd_span(int side) {
  return side + WINOGRAD_TAPS - 1;
}

/* Along one axis: from a span of inputs, or from the taps, to a span of points; and from a span of
 * sums to a side of outputs. */
void winograd_from_inputs(LoopBuilder *b, int side, const Value *inputs, Value *points);
void winograd_from_taps(LoopBuilder *b, int side, const Value *taps, Value *points);
void winograd_to_outputs(LoopBuilder *b, int side, const Value *sums, Value *outputs);

/* The fusion of this kernel has these axes and accesses, and nothing else. For each point, it makes
 * the panels of a product whose depth is the channels. A task takes a share of the tiles. */
enum { FILTER_COLUMNS, FILTER_CHANNELS, FILTER_DOWN, FILTER_ACROSS, FILTER_RANK };
enum { FILTER_WEIGHTS, FILTER_PANELS, FILTER_ACCESS_COUNT };

typedef struct FilterVariant {
  int32_t side;
  TileShape shape;
} FilterVariant;

extern const Schedule cpu_winograd_filters;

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
