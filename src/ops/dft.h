/* The discrete Fourier transform along one axis, in n log n steps for every length. An inverse is
 * not divided by n. Each passes NULL on. */
#pragma once

#include "ops/formula.h"

/* Of pairs of parts: `z` is [outer, n, inner, 2]. */
lt_tensor *dft_complex(lt_tensor *z, bool is_inverse);

/* From a real [outer, n, inner] to its frequencies, [outer, n / 2 + 1, inner, 2], and back. */
lt_tensor *dft_of_real(lt_tensor *x);
lt_tensor *dft_to_real(lt_tensor *z, int64_t n);
