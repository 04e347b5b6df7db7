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
  /* A task that makes its own panels takes this many channels at a time. */
  WINOGRAD_CHANNEL_BLOCK = 64,
  /* With fewer, the transforms cost more than the multiplications that they save. */
  WINOGRAD_FEWEST_CHANNELS = 16,
  /* For the transformed weights, where they are not kept. */
  WINOGRAD_MOST_SCRATCH_BYTES = 40 << 20,
  /* What one core gets from beyond its own caches. */
  WINOGRAD_FAR_BYTES_PER_CYCLE = 6,
  WINOGRAD_MULTIPLY_ADDS_PER_CYCLE = 2,
  /* For each vector of each point. */
  WINOGRAD_TRANSFORM_CYCLES = 4,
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

/* From a patch of the input, or from a filter, to points; and from their sums to a patch of the
 * output. The gradient of the weight takes the transposes of the last two. */
typedef enum TransformKind {
  TRANSFORM_FROM_INPUTS,
  TRANSFORM_FROM_TAPS,
  TRANSFORM_TO_OUTPUTS,
  TRANSFORM_FROM_OUTPUTS,
  TRANSFORM_TO_TAPS,
} TransformKind;

/* A square of vectors in memory. All but the first line of fields may be left out. */
typedef struct Grid {
  Value corner, down, across;
  Value count; /* of the lanes of each */
  /* Of a source. Past its last row or column, inputs repeat those and outputs are zero. */
  Value last_row, last_column;
  Value ahead; /* how far past each vector to prefetch */
} Grid;

void winograd_transform(LoopBuilder *b, TransformKind kind, int side, int lanes, const Grid *from,
                        const Grid *to);

/* A vector for each point, `pitch` apart. */
static inline Grid winograd_grid_of_points(LoopBuilder *b, int side, Value first, Value pitch) {
  return (Grid){first, loop_mul(b, pitch, loop_int(winograd_span(side))), pitch};
}

/* An odd number of cache lines, which spreads rows or points over the sets of a cache. */
static inline Value winograd_pitch(LoopBuilder *b, Value elements) {
  Value line = loop_int(LOOP_MAX_LANES);
  return loop_mul(b, loop_or(b, loop_div_up(b, elements, line), loop_int(1)), line);
}

/* Where a fusion has the weight. */
typedef struct WeightAxes {
  int32_t access, columns, channels, down, across;
  int32_t is_dense; /* its nine taps are neighbours, in either direction */
} WeightAxes;

typedef struct FilterVariant {
  int32_t side;
  TileShape shape;
  WeightAxes weight;
} FilterVariant;

/* For each point, the panels of a product whose depth is some of the channels. */
typedef struct PointPanels {
  Value first, pitch;
  Value depth;
} PointPanels;

/* Those of some columns, in the fusion's last access. There the panels of each point are followed
 * by a cache line, which spreads the points over the sets. */
PointPanels winograd_shared_panels(const Body *body, const FilterVariant *variant,
                                   const TileColumns *columns);

/* Fills the panels of these columns, from channel `first_channel` on. */
void winograd_make_panels(const Body *body, const FilterVariant *variant,
                          const TileColumns *columns, Value first_channel,
                          const PointPanels *panels);

/* The fusion of this kernel has the weight, and then an access for all of its panels. A task takes
 * a share of the tiles. */
extern const Schedule cpu_winograd_filters;

/* This one has the convolution's own fusion, with one more access for those panels unless it makes
 * its own. */
typedef struct WinogradVariant {
  FilterVariant filters;
  int32_t makes_panels;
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

/* The fusion of this kernel has these axes, with the pixels of the output, and these accesses. In
 * the last, the images count parts of the patches, and the pixels are the taps. */
enum {
  GRADIENT_IMAGES,
  GRADIENT_DOWN,
  GRADIENT_ACROSS,
  GRADIENT_OUTPUTS,
  GRADIENT_CHANNELS,
  GRADIENT_RANK
};
enum { GRADIENT_OF_OUTPUTS, GRADIENT_INPUTS, GRADIENT_OF_TAPS, GRADIENT_ACCESS_COUNT };

/* The dimensions of its group id. Its parameter is how many patches it takes at a time. */
enum { GRADIENT_CHANNEL_TASKS, GRADIENT_OUTPUT_TASKS, GRADIENT_PARTS };

enum { GRADIENT_MOST_PATCHES = 64, GRADIENT_MOST_CHANNELS = 96, GRADIENT_MOST_OUTPUTS = 256 };

typedef struct GradientVariant {
  int32_t side;
  TileShape shape; /* its strips divide a vector */
} GradientVariant;

extern const Schedule cpu_winograd_gradient;
