/* Knows a convolution in a graph, and the order in which its kernels want their input. */
#pragma once

#include "ir/graph.h"
#include "lowering/target.h"

/* The axes of a convolution are: batch, groups, outputs, pixels..., channels, taps... */
enum { BATCH_AXIS, GROUP_AXIS, OUTPUT_AXIS, FIRST_PIXEL_AXIS };

/* Of a convolution, that of its channels. */
static inline int first_summed_axis(const GraphNode *product) {
  return __builtin_ctz(product->axes);
}

/* Whether it is one as recorded, with its weight as the second operand. */
bool is_convolution(const Graph *graph, const GraphNode *node);

typedef struct Needs {
  int vector_axis;          /* whose elements should lie side by side, or -1 */
  bool wants_planes;        /* its groups are too narrow for vectors along the channels */
  bool suits_winograd;      /* it has a 3x3 window that moves one tap at a time, on many channels */
  bool gains_from_channels; /* its vectors are much better along them than along the pixels */
} Needs;

Needs convolution_needs(const Graph *graph, const GraphNode *convolution, const Target *target);
