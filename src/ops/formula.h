/* The terms in which lowerings write formulas. Like the ops, each passes NULL on. */
#pragma once

#include "ops/promote.h"

#include <math.h>

/* A number that is written in the lowering, and so is compiled in. A whole one suits any dtype. */
static inline lt_tensor *literal(double value) {
  bool is_whole = fabs(value) <= INT32_MAX && value == (int32_t)value;
  return record_weak_constant(is_whole ? scalar_int((int32_t)value) : scalar_float(value));
}

/* A number that comes from the caller or from a shape, and so is a kernel argument. */
static inline lt_tensor *given_float(double value) {
  return record_weak(scalar_float(value));
}

static inline lt_tensor *given_int(int64_t value) {
  return record_weak(scalar_int(value));
}

/* `x` in a dtype, and no longer weak. It may be `x` itself, so it must not be written to. */
static inline lt_tensor *converted(lt_tensor *x, lt_dtype dtype) {
  return x && x->dtype == dtype && !tensor_is_weak(x) ? x : record_cast(x, dtype);
}

/* `x` in the dtype in which a result of `dtype` is computed. */
static inline lt_tensor *widened(lt_tensor *x, lt_dtype dtype) {
  return converted(x, promote_for_compute(dtype));
}

/* The input of an op that takes only floats, widened. */
static inline lt_tensor *widened_float(lt_tensor *x) {
  return check_kind(x->dtype, KIND_FLOAT) ? widened(x, x->dtype) : NULL;
}

/* A tensor that is no view of an argument, even if `x` is. */
static inline lt_tensor *detached(lt_tensor *x) {
  return x ? record_cast(x, x->dtype) : NULL;
}

/* Bool has no arithmetic of its own: its sum is an or, and its product an and. */
static inline Prim combine_for(Prim combine, lt_dtype dtype) {
  if (dtype != LT_BOOL) return combine;
  return combine == PRIM_ADD ? PRIM_MAXIMUM : combine == PRIM_MULTIPLY ? PRIM_MINIMUM : combine;
}

/* 0 to extent - 1, followed by `trailing` axes of extent 1. */
static inline lt_tensor *positions(int64_t extent, int64_t trailing) {
  Layout layout = {.rank = (int)trailing + 1, .shape = {extent}, .strides = {1}};
  for (int axis = 1; axis <= trailing; axis++)
    layout.shape[axis] = 1;
  return record_iota(&layout);
}
