/* Checking, comparing and printing shapes. */
#include "graph/shape.h"

#include "support/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

ShapeText shape_text(const int64_t *shape, int rank) {
  ShapeText shown = {"["};
  size_t length = 1;
  for (int axis = 0; axis < rank && axis < LT_MAX_RANK; axis++)
    length += (size_t)snprintf(shown.text + length, sizeof shown.text - length, "%s%" PRId64,
                               axis ? "," : "", shape[axis]);
  shown.text[length] = ']';
  return shown;
}

lt_status shape_check(const int64_t *shape, size_t rank, lt_dtype dtype) {
  if (!dtype_is_valid(dtype)) return error_set(LT_ERROR_DTYPE, "%d is not a dtype", (int)dtype);
  size_t limit = LT_MAX_RANK - dtype_is(dtype, KIND_COMPLEX);
  if (rank > limit)
    return error_set(LT_ERROR_LIMIT, "rank %zu is past the limit of %zu", rank, limit);
  if (rank && !shape) return error_set(LT_ERROR_ARGUMENT, "the shape is NULL");
  /* An extent of 0 counts as 1, so that the strides of an empty tensor cannot overflow either. */
  int64_t size = dtype_is(dtype, KIND_COMPLEX) ? 2 : 1;
  for (size_t axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0)
      return error_set(LT_ERROR_SHAPE, "the shape %s has a negative extent",
                       shape_text(shape, (int)rank).text);
    if (shape[axis] && (__builtin_mul_overflow(size, shape[axis], &size) || size > SHAPE_MAX_SIZE))
      return error_set(LT_ERROR_LIMIT, "the shape %s is past the limit of 2^56 elements",
                       shape_text(shape, (int)rank).text);
  }
  return LT_OK;
}

lt_status shape_broadcast(int64_t *shape, int *rank, const int64_t *other, int other_rank) {
  int64_t widened[LT_MAX_RANK];
  int widened_rank = *rank > other_rank ? *rank : other_rank;
  for (int back = 1; back <= widened_rank; back++) {
    int64_t a = back <= *rank ? shape[*rank - back] : 1;
    int64_t b = back <= other_rank ? other[other_rank - back] : 1;
    if (a != b && a != 1 && b != 1)
      return error_set(LT_ERROR_SHAPE, "cannot broadcast %s with %s", shape_text(shape, *rank).text,
                       shape_text(other, other_rank).text);
    widened[widened_rank - back] = a == 1 ? b : a;
  }
  memcpy(shape, widened, (size_t)widened_rank * sizeof *shape);
  *rank = widened_rank;
  return LT_OK;
}

lt_status shape_check_broadcast(const int64_t *shape, int rank, const int64_t *to, int to_rank) {
  bool fits = rank <= to_rank;
  for (int back = 1; fits && back <= rank; back++)
    fits = shape[rank - back] == 1 || shape[rank - back] == to[to_rank - back];
  if (fits) return LT_OK;
  return error_set(LT_ERROR_SHAPE, "cannot broadcast %s to %s", shape_text(shape, rank).text,
                   shape_text(to, to_rank).text);
}
