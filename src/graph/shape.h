/* Checking, comparing and printing shapes. */
#pragma once

#include "ir/dtype.h"

/* The most elements in a tensor: so many of the widest dtype still leave room in an int64. */
#define SHAPE_MAX_SIZE (INT64_C(1) << 56)

typedef struct ShapeText {
  char text[LT_MAX_RANK * 21 + 3];
} ShapeText;

/* Such as "[2,3]". Use it inside one expression: op_fail(status, "%s", shape_text(...).text). */
ShapeText shape_text(const int64_t *shape, int rank);

/* Checks a caller's shape: the pointer, the rank for this dtype, each extent, and the size. */
lt_status shape_check(const int64_t *shape, size_t rank, lt_dtype dtype);

static inline bool shape_equal(const int64_t *a, int a_rank, const int64_t *b, int b_rank) {
  if (a_rank != b_rank) return false;
  for (int axis = 0; axis < a_rank; axis++)
    if (a[axis] != b[axis]) return false;
  return true;
}

/* Widens `shape`, which has room for LT_MAX_RANK extents, to its broadcast with `other`. Fails with
 * "cannot broadcast [2,3] with [4]". */
lt_status shape_broadcast(int64_t *shape, int *rank, const int64_t *other, int other_rank);

/* Fails unless `shape` broadcasts to `to` as it is. */
lt_status shape_check_broadcast(const int64_t *shape, int rank, const int64_t *to, int to_rank);
