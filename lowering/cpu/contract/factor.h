/* The two factors of a contraction. */
#pragma once

#include "lowering/schedule/body.h"

typedef struct Factor {
  int expr;   /* what is multiplied */
  int source; /* the expression beneath its casts */
  int access; /* that the source loads, or NONE if it is no plain load */
} Factor;

/* `side` is 0 or 1. */
Factor factor_of(const Fusion *fusion, int side);

/* Of a factor that has one. */
const Access *factor_access(const Fusion *fusion, int side);

/* Whether both are loads of float32, with no cast. */
bool factors_are_plain_float32(const Fusion *fusion);

/* The value of a factor whose load gave `stored`, in memory form. */
Value factor_decode(const Body *body, const Factor *factor, Value stored);

/* Whether the access walks these axes, in row-major order, with a single stride. */
bool access_is_even(const Fusion *fusion, const Access *access, uint32_t axes);

/* The set of only the last of these axes. */
static inline uint32_t axes_only_last(uint32_t axes) {
  return 0x80000000u >> __builtin_clz(axes);
}
