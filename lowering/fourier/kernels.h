/* The kernels of a Fourier transform, for a CPU or a GPU.
 *
 * Each walks three axes of complex numbers, with vectors along the last. A last vector overlaps the
 * one before it, so that axis is no shorter than a vector, and no kernel works in place. */
#pragma once

#include "lowering/schedule/planner.h"

enum { FOURIER_BATCH, FOURIER_LINES, FOURIER_ALONG, FOURIER_RANK };
enum { FOURIER_TARGET, FOURIER_SOURCE, FOURIER_TWIDDLES };

typedef struct FourierVariant {
  int32_t radix, lanes, is_inverse;
  int32_t is_first; /* of a stage: nothing is done yet, so vectors run along what is left */
  int32_t is_odd;   /* of an untangling: half the length is */
} FourierVariant;

/* On a CPU, the parameters are the extents of a task's block.
 *
 * fourier_stage    [batch, rest, done], or if it is first [batch, 1, rest]:
 *                  target[b, j, k, d] = twiddles[k - 1, j] * transform(source[b, :, j, d])[k].
 *                  A last stage has a rest of 1, and no twiddles.
 * fourier_twiddles [1, radix - 1, rest]: the roots of unity of order radix * rest.
 * fourier_untangle [batch, 1, half / 2]: between the transform of a real signal, packed, and that
 *                  of its pairs taken as complex numbers. The twiddles are those of radix 2.
 *                  Each position makes a number and its mirror image. */
extern const Schedule fourier_stage, fourier_twiddles, fourier_untangle;
