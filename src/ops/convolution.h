/* The steps that plain and transposed convolutions share. */
#pragma once

#include "ops/window.h"

typedef struct Convolution {
  Window window;
  lt_dtype dtype;
  bool has_batch;
  int64_t groups, out_channels;
  lt_tensor *x;      /* [batch, groups, channels of a group, axes...], as an operand */
  lt_tensor *weight; /* [groups, outputs of a group, channels of a group, window...], likewise */
  lt_tensor *plain_x, *plain_weight; /* those two before they were split into groups */
} Convolution;

/* Checks the arguments, and fills in all but the groups. `lists` are the stride, the padding and
 * the dilation. */
bool convolution_begin(Convolution *conv, lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                       const WindowList *lists, bool is_transposed);

/* Contracts `windows` with the weight, into [batch, channels, axes...]. With `phases`, each axis of
 * the weight's window is followed by one of phases, which interleave in the result. */
lt_tensor *convolution_contract(const Convolution *conv, lt_tensor *windows, lt_tensor *weight,
                                bool phases);

lt_tensor *convolution_finish(const Convolution *conv, lt_tensor *result, lt_tensor *bias);

/* Gives the sums, before the bias is added, gradients that are convolutions too. */
lt_tensor *convolution_attach_rule(const Convolution *conv, lt_tensor *sums, bool is_transposed);
