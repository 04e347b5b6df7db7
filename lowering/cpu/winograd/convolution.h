/* A convolution as Winograd's method sees it, and what each way of running it would cost. */
#pragma once

#include "lowering/cpu/winograd/kernels.h"

/* The patches in one direction. */
typedef struct Cover {
  int64_t patches, whole_patches, dilation;
} Cover;

/* The multiplications along a line of them. */
static inline int64_t cover_points(Cover cover, Filtering filtering) {
  return cover.patches * (winograd_span(filtering) - 1) + cover.whole_patches;
}

typedef struct Convolution {
  WinogradVariant variant;
  int64_t groups, channels, columns; /* the last two in each group */
  Cover covers[DIRECTIONS];
  int64_t patches; /* of all the images */
  int64_t pieces;  /* of the whole window */
} Convolution;

/* Of a point's product. */
static inline int64_t winograd_depth(const Convolution *conv) {
  return conv->pieces * conv->channels;
}

/* In one axis or two, with a short span or a long one. */
enum { WINOGRAD_MOST_WAYS = 6 };

/* Lists the ways in which a contraction could run, those of two axes first, and returns how many.
 * It may split the fusion's last axis into taps and channels. */
int winograd_find_ways(const Planner *planner, Fusion *fusion, Convolution *ways);

typedef struct Cut {
  int64_t column_tasks, patch_tasks;
  double cycles; /* infinite if no task would fit its arrays */
} Cut;

Cut winograd_choose_cut(const Target *target, const Convolution *conv, int64_t threads);

/* For tasks that make their own panels. */
Cut winograd_cut_into_blocks(const Convolution *conv, int64_t threads);
bool winograd_suits_own_panels(const Convolution *conv);

/* Of the transformed weights. */
int64_t winograd_filter_bytes(const Convolution *conv);

/* A few channels take narrow vectors, whose stores seldom span two cache lines. */
int32_t winograd_input_lanes(const Convolution *conv);

/* The fastest of them, or NULL if the direct method is as good. */
const Convolution *winograd_choose_way(const Target *target, const Fusion *fusion,
                                       const Convolution *ways, int count);
