/* Strided maps from positions to elements: the one form that every view takes. */
#pragma once

#include "lazytensor.h"

/* Position i is element offset + sum(strides * i). Strides count elements, and may be 0 or less. */
typedef struct Layout {
  int rank;
  int64_t offset;
  int64_t shape[LT_MAX_RANK];
  int64_t strides[LT_MAX_RANK];
} Layout;

/* The product of the extents, which the caller knows not to overflow. */
int64_t shape_size(const int64_t *shape, int rank);

/* The row-major layout of a shape. */
Layout layout_dense(const int64_t *shape, int rank);

/* The same map on the fewest axes: without extents of 1, and with neighbours merged. */
Layout layout_coalesce(const Layout *layout);
