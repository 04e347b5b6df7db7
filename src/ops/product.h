/* Sums of products, on which matrix products, einsum and convolution are built. */
#pragma once

#include "ops/formula.h"

/* `x` in the dtype in which a result of `dtype` is summed. Do this before it is broadcast. */
static inline lt_tensor *product_operand(lt_tensor *x, lt_dtype dtype) {
  if (dtype == LT_BOOL) return converted(converted(x, dtype), LT_INT64);
  /* Narrow integers wrap to the same result in int32, which has tiles. */
  bool is_narrow = dtype_is(dtype, KIND_INTEGER) && dtype_bytes(dtype) < 4;
  return widened(converted(x, dtype), is_narrow ? LT_INT32 : dtype);
}

/* The sum of a * b over the last `count` of `rank` axes, to which both broadcast. */
lt_tensor *product_contract(lt_tensor *a, lt_tensor *b, int rank, int count);
