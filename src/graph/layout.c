/* Strided maps from positions to elements. */
#include "graph/layout.h"

int64_t shape_size(const int64_t *shape, int rank) {
  int64_t size = 1;
  for (int axis = 0; axis < rank; axis++)
    size *= shape[axis];
  return size;
}

Layout layout_dense(const int64_t *shape, int rank) {
  Layout layout = {.rank = rank};
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    layout.shape[axis] = shape[axis];
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

Layout layout_coalesce(const Layout *layout) {
  Layout merged = {.offset = layout->offset};
  for (int axis = 0; axis < layout->rank; axis++) {
    int64_t extent = layout->shape[axis], stride = layout->strides[axis];
    if (extent == 1) continue;
    if (merged.rank > 0 && merged.strides[merged.rank - 1] == extent * stride)
      merged.shape[merged.rank - 1] *= extent;
    else
      merged.shape[merged.rank++] = extent;
    merged.strides[merged.rank - 1] = stride;
  }
  return merged;
}
