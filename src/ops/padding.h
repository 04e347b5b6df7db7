/* Padding with a constant, which convolution and pooling share with lt_pad. */
#pragma once

#include "ops/formula.h"

/* `widths` is a (before, after) pair for each of the last `count` axes. It passes NULL on, and
 * gives `x` itself if every width is 0. */
lt_tensor *padding_fill(lt_tensor *x, const int64_t *widths, int count, lt_tensor *value);
