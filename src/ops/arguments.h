/* Checks of the arguments that many ops share. Each sets the thread's error if it returns false. */
#pragma once

#include "ops/op.h"

/* Sets of DtypeKind. */
enum {
  KINDS_BITS = KIND_BOOL | KIND_INTEGER,
  KINDS_REAL = KIND_INTEGER | KIND_FLOAT,
  KINDS_ORDERED = KIND_BOOL | KINDS_REAL,
  KINDS_INEXACT = KIND_FLOAT | KIND_COMPLEX,
  KINDS_NUMERIC = KIND_INTEGER | KINDS_INEXACT,
  KINDS_ALL = KIND_BOOL | KINDS_NUMERIC,
};

/* Fails with `status` and the message unless the condition holds. */
#define REQUIRE(condition, status, ...) ((condition) || (error_set(status, __VA_ARGS__), false))

bool check_kind(lt_dtype dtype, unsigned kinds);

/* For a caller's dtype, which may be any number. LT_DTYPE_DEFAULT becomes `fallback`. */
bool check_dtype(lt_dtype *dtype, lt_dtype fallback, unsigned kinds);

bool check_min_rank(const lt_tensor *x, int rank);

/* That a result, or a step on the way to it, may have this rank. */
bool check_result_rank(size_t rank);

/* That a list is there, and has at most `limit` items. */
bool check_list(const char *name, const void *items, size_t count, size_t limit);

/* That a list of results has the right length. It clears them, so call it first. */
bool check_results(lt_tensor **results, size_t count, size_t expected);

/* That an optional tensor, if it is there, is real and has this shape. */
bool check_parameter(const char *name, lt_tensor *parameter, const int64_t *shape, int rank);

/* That a tensor is one integer, with no axes. */
bool check_position(const char *name, const lt_tensor *position);

/* Counts a negative axis from the end. */
bool check_axis(int64_t *axis, const lt_tensor *x);

/* The same, but LT_AXIS_NONE flattens `*x`. */
bool check_axis_or_flatten(int64_t *axis, lt_tensor **x);

/* Distinct axes, in their order and as bits. NULL means all of them. */
typedef struct Axes {
  int count;
  int list[LT_MAX_RANK];
  unsigned mask;
} Axes;

bool check_axes(const int64_t *axes, size_t count, const lt_tensor *x, Axes *checked);

/* The same for the places of axes that are added to those of `x`, within the limit on rank. */
bool check_new_axes(const int64_t *axes, size_t count, const lt_tensor *x, Axes *checked);

/* `count` axes in a row, as bits. */
static inline unsigned axes_range(int64_t first, int64_t count) {
  return ((1U << count) - 1) << first;
}

static inline bool axes_have(unsigned mask, int axis) {
  return mask >> axis & 1;
}

/* The product of the extents of those axes. */
int64_t axes_size(const lt_tensor *x, unsigned mask);

/* Multiplies extents that are not negative, unless the product is past the limit on size. */
bool check_product(int64_t a, int64_t b, int64_t *product);
