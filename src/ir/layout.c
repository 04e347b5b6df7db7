/* Strided maps from positions to elements. */
#include "ir/layout.h"

#include <stdlib.h>
#include <string.h>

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

bool layout_equal(const Layout *a, const Layout *b) {
  size_t bytes = (size_t)a->rank * sizeof *a->shape;
  return a->rank == b->rank && a->offset == b->offset && !memcmp(a->shape, b->shape, bytes) &&
         !memcmp(a->strides, b->strides, bytes);
}

bool layout_is_contiguous(const Layout *layout) {
  int64_t stride = 1;
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    if (layout->shape[axis] != 1 && layout->strides[axis] != stride) return false;
    stride *= layout->shape[axis];
  }
  return true;
}

bool layout_bounds(const Layout *layout, int64_t *lowest, int64_t *highest) {
  *lowest = *highest = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++) {
    int64_t reach;
    if (__builtin_mul_overflow(layout->shape[axis] - 1, layout->strides[axis], &reach))
      return false;
    int64_t *end = reach < 0 ? lowest : highest;
    if (__builtin_add_overflow(*end, reach, end)) return false;
  }
  return true;
}

/* None does if each axis steps over all that the axes with smaller strides reach. */
bool layout_may_overlap(const Layout *layout) {
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->shape[axis] == 1) continue;
    int64_t stride = llabs(layout->strides[axis]), reach = 0;
    for (int other = 0; other < layout->rank; other++)
      if (other != axis && layout->shape[other] > 1 && llabs(layout->strides[other]) <= stride)
        reach += (layout->shape[other] - 1) * llabs(layout->strides[other]);
    if (stride <= reach) return true;
  }
  return false;
}

Layout layout_broadcast(const Layout *layout, const int64_t *shape, int rank) {
  Layout stretched = {.rank = rank, .offset = layout->offset};
  for (int axis = 0; axis < rank; axis++) {
    int own = axis - (rank - layout->rank);
    stretched.shape[axis] = shape[axis];
    if (own >= 0 && layout->shape[own] == shape[axis])
      stretched.strides[axis] = layout->strides[own];
  }
  return stretched;
}

/* The least and greatest position reached along each axis of a layout. */
typedef struct Reach {
  int64_t least[LT_MAX_RANK], greatest[LT_MAX_RANK];
} Reach;

/* Takes `count` row-major steps of `step` through `layout`, and returns the stride of one. */
static int64_t take_steps(const Layout *layout, int64_t step, int64_t count, Reach *reach) {
  int64_t stride = 0;
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    int64_t digit = axis ? step % layout->shape[axis] : step;
    step /= layout->shape[axis];
    (digit < 0 ? reach->least : reach->greatest)[axis] += digit * count;
    stride += digit * layout->strides[axis];
  }
  return stride;
}

/* The composition is strided if no walk of `outer` carries from one axis of `inner` to the next. */
bool layout_compose(const Layout *inner, const Layout *outer, Layout *composed) {
  Layout merged = layout_coalesce(inner), result = *outer;
  Reach reach = {0};
  result.offset = merged.offset + take_steps(&merged, outer->offset, 1, &reach);
  for (int axis = 0; axis < merged.rank; axis++)
    reach.least[axis] = reach.greatest[axis];
  for (int axis = 0; axis < outer->rank; axis++) {
    int64_t steps = outer->shape[axis] - 1;
    result.strides[axis] = take_steps(&merged, steps ? outer->strides[axis] : 0, steps, &reach);
  }
  for (int axis = 0; axis < merged.rank; axis++)
    if (reach.least[axis] < 0 || reach.greatest[axis] >= merged.shape[axis]) return false;
  *composed = result;
  return true;
}
