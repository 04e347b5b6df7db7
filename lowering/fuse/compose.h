/* Follows an access through a view. */
#pragma once

#include "ir/layout.h"
#include "lowering/fuse/fusion.h"

typedef struct AxisSplit {
  int axis; /* or NONE */
  int64_t factor;
} AxisSplit;

/* `at` addresses the view's own elements in row-major order. Makes it address what the view shows,
 * if that is still affine. If not, leaves it, and proposes a split of an axis that may help. */
bool access_compose(const Fusion *fusion, Access *at, const Layout *view, AxisSplit *split);
