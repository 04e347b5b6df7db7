/* The kernels of a Winograd convolution and of its gradient. */
#pragma once

#include "lowering/cpu/contract/registers.h"
#include "lowering/cpu/winograd/window.h"

enum {
  /* The limits of one task, which size its private arrays. */
  WINOGRAD_POINTS_BYTES = 4 << 20,
  WINOGRAD_MOST_COLUMNS = 1024,
  WINOGRAD_MOST_PATCHES = 128,
  /* A task that makes its own panels takes this many channels at a time. */
  WINOGRAD_CHANNEL_BLOCK = 64,
  /* With fewer in and out, the transforms cost more than the multiplications that they save. */
  WINOGRAD_FEWEST_CHANNELS = 16,
  /* For the transformed weights, where they are not kept. */
  WINOGRAD_MOST_SCRATCH_BYTES = 40 << 20,
  /* What one core gets from beyond its own caches. */
  WINOGRAD_FAR_BYTES_PER_CYCLE = 6,
  WINOGRAD_MULTIPLY_ADDS_PER_CYCLE = 2,
  /* For each vector of each point, along two axes. */
  WINOGRAD_TRANSFORM_CYCLES = 4,
};

/* Rounding differently has to pay for itself. */
static const double WINOGRAD_CLEAR_GAIN = 0.85;

/* An odd number of cache lines, which spreads rows or points over the sets of a cache. */
static inline Value winograd_pitch(LoopBuilder *b, Value elements) {
  Value line = loop_int(LOOP_MAX_LANES);
  return loop_mul(b, loop_or(b, loop_div_up(b, elements, line), loop_int(1)), line);
}

/* The dimensions of a group id. Patches are shared out in whole strips. */
enum { WINOGRAD_COLUMNS, WINOGRAD_PATCHES, WINOGRAD_GROUPS };

/* Where the task is along the group axes. */
static inline Point winograd_group(const Body *body, const Window *window) {
  Point origin = body_origin(body);
  return body_at_flat(body, &origin, window->group_axes, body->group_id[WINOGRAD_GROUPS]);
}

typedef struct FilterVariant {
  Window window;
  TileShape shape;
  int32_t weight_access;
  int32_t is_dense; /* the taps along the transformed axes are neighbours, in either direction */
} FilterVariant;

/* For each point, the panels of a product whose depth is all the pieces, or some of the channels
 * of the only one. */
typedef struct PointPanels {
  Value first, pitch;
  Value depth;
} PointPanels;

/* Those of some columns, in the fusion's last access. There the panels of each point are followed
 * by a cache line, which spreads the points over the sets. */
PointPanels winograd_shared_panels(const Body *body, const FilterVariant *variant,
                                   const TileColumns *columns);

/* Fills the panels of these columns, for these channels of each piece. */
void winograd_make_panels(const Body *body, const FilterVariant *variant,
                          const TileColumns *columns, Range channels, const PointPanels *panels);

/* The fusion of this kernel has the weight, and then an access for all of its panels. A task takes
 * a share of the tiles. */
extern const Schedule cpu_winograd_filters;

/* This one has the convolution's own fusion, with one more access for those panels unless it makes
 * its own. */
typedef struct WinogradVariant {
  FilterVariant filters;
  int32_t makes_panels;
  int32_t input_lanes;    /* of the vectors in which it transforms the channels */
  int32_t masks_channels; /* there may be fewer in hand than fill one */
  int32_t input_access;
  int32_t pixel_axes[DIRECTIONS]; /* NONE down, in a method of one axis */
  int32_t is_dilated;
} WinogradVariant;

/* Its parameters, each for both directions. */
enum {
  WINOGRAD_PATCH_COUNTS,
  WINOGRAD_WHOLE_PATCHES = DIRECTIONS, /* the rest are short: see patches.h */
  WINOGRAD_DILATIONS = 2 * DIRECTIONS,
  WINOGRAD_PARAMETER_COUNT = 3 * DIRECTIONS
};

extern const Schedule cpu_winograd;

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

/* Only that of a 3x3 weight has a kernel. */
enum { GRADIENT_TAPS = 3, GRADIENT_MOST_SIDE = 4 };

static inline Method gradient_method(int side) {
  return (Method){{{side, GRADIENT_TAPS}, {side, GRADIENT_TAPS}}};
}

typedef struct GradientVariant {
  int32_t side;
  TileShape shape;   /* its strips divide a vector */
  int32_t is_masked; /* the channels or the outputs are no whole vectors */
} GradientVariant;

extern const Schedule cpu_winograd_gradient;
