/* The discrete Fourier transform along one axis, in n log n steps for every length. */
#pragma once

#include "ops/formula.h"

/* `z` is [2, outer, n, inner]: the real parts, and then the imaginary ones. It may be [1, ...] if
 * the second are 0. The inverse is not divided by n. It passes NULL on. */
lt_tensor *dft_planar(lt_tensor *z, bool is_inverse);
