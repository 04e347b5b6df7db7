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

bool layout_equal(const Layout *a, const Layout *b);

/* Whether it is row-major, at any offset. */
bool layout_is_contiguous(const Layout *layout);

/* The lowest and highest element that a layout with no extent of 0 reaches. False on overflow. */
bool layout_bounds(const Layout *layout, int64_t *lowest, int64_t *highest);

/* Whether two positions may share an element. It can err towards true for interleaved axes. */
bool layout_may_overlap(const Layout *layout);

/* Stretches a layout to a shape that it broadcasts to. */
Layout layout_broadcast(const Layout *layout, const int64_t *shape, int rank);

/* Finds the layout of `outer` applied to the row-major order of `inner`, if strides can say it.
 * With a dense `outer`, that is a reshape. Neither may have an extent of 0. */
bool layout_compose(const Layout *inner, const Layout *outer, Layout *composed);
