/* Reductions over a mask of axes, for lowerings to build on. Each passes NULL on. */
#pragma once

#include "ops/formula.h"

/* These two take a widened float or complex `x`. */
lt_tensor *reduction_mean(lt_tensor *x, unsigned axes, bool keep_axes);
lt_tensor *reduction_sum(lt_tensor *x, unsigned axes, bool keep_axes);

/* The maximum or minimum of any real dtype. */
lt_tensor *reduction_extreme(Prim combine, lt_tensor *x, unsigned axes, bool keep_axes);

/* The least of the `labels`, which broadcast to `x`, at which `x` has its extreme or a NaN. */
lt_tensor *reduction_locate(Prim combine, lt_tensor *x, lt_tensor *labels, unsigned axes,
                            bool keep_axes);

/* The maximum of a widened float `x` with its axes kept, but 0 where it is infinite or there is
 * none: what can be taken from `x` before exp. */
lt_tensor *reduction_finite_peak(lt_tensor *x, unsigned axes);
