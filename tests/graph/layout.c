/* Layouts, against walking every position. */
#include "ir/layout.h"

#include "tests/harness.h"

#include <stdlib.h>

enum { TRIALS = 20000 };

static int64_t element_at(const Layout *layout, int64_t position) {
  int64_t element = layout->offset;
  for (int axis = layout->rank - 1; axis >= 0; position /= layout->shape[axis--])
    element += position % layout->shape[axis] * layout->strides[axis];
  return element;
}

static int64_t size_of(const Layout *layout) {
  return shape_size(layout->shape, layout->rank);
}

static Layout random_layout(int largest_stride) {
  Layout layout = {.rank = (int)(random() % 4), .offset = random() % 12};
  for (int axis = 0; axis < layout.rank; axis++) {
    layout.shape[axis] = 1 + random() % 4;
    layout.strides[axis] = random() % (2 * largest_stride + 1) - largest_stride;
  }
  return layout;
}

TEST(a_composed_layout_reaches_the_same_elements) {
  int composed_count = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    Layout inner = random_layout(9), outer = random_layout(4), composed;
    int64_t lowest, highest;
    layout_bounds(&outer, &lowest, &highest);
    if (lowest < 0 || highest >= size_of(&inner) || !layout_compose(&inner, &outer, &composed))
      continue;
    composed_count++;
    for (int64_t i = 0; i < size_of(&outer); i++)
      if (element_at(&composed, i) != element_at(&inner, element_at(&outer, i)))
        ck_abort_msg("trial %d", trial);
  }
  ck_assert_int_gt(composed_count, TRIALS / 20);
}

TEST(a_reshape_composes_just_when_it_merges_no_axes_with_a_gap) {
  Layout columns = {2, 0, {4, 6}, {8, 1}}, composed;
  Layout split = layout_dense((int64_t[]){2, 2, 3, 2}, 4),
         merged = layout_dense((int64_t[]){24}, 1);
  ck_assert(layout_compose(&columns, &split, &composed));
  ck_assert_mem_eq(composed.strides, ((int64_t[]){16, 8, 2, 1}), 4 * sizeof(int64_t));
  ck_assert(!layout_compose(&columns, &merged, &composed));
}

TEST(no_overlap_is_missed) {
  int distinct_count = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    Layout layout = random_layout(9);
    if (layout_may_overlap(&layout)) continue;
    distinct_count++;
    for (int64_t i = 0; i < size_of(&layout); i++)
      for (int64_t j = 0; j < i; j++)
        if (element_at(&layout, i) == element_at(&layout, j)) ck_abort_msg("trial %d", trial);
  }
  ck_assert_int_gt(distinct_count, TRIALS / 2);
}

TEST(bounds_that_overflow_are_refused) {
  int64_t lowest, highest;
  ck_assert(!layout_bounds(&(Layout){1, 0, {3}, {INT64_MAX}}, &lowest, &highest));
  ck_assert(!layout_bounds(&(Layout){2, 0, {2, 2}, {INT64_MIN, -1}}, &lowest, &highest));
}
