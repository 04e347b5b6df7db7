/* Reshapes that join axes which lie apart, as a pixel shuffle or an instance norm does. */
#pragma once

#include "lowering/rewrite/placing.h"

/* Whether an axis is dense, and long enough to be worth keeping innermost. */
static inline bool suits_vectors(int64_t extent, int64_t stride) {
  enum { SHORTEST = 8 };
  return stride == 1 && extent >= SHORTEST;
}

/* Gives the operand of an old view a place that the view can show by strides, in nearly its present
 * order. False if that would be row-major. */
bool reshape_reorder_operand(Placing *placing, int32_t old);
