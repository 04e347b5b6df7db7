/* Norms, and the small products of linear algebra. */
#include "ops/matrix.h"

/* a[i] * b[j] - a[j] * b[i], with the axis kept. */
static lt_tensor *minor_of(lt_tensor *a, lt_tensor *b, int64_t axis, int64_t i, int64_t j) {
  return lt_subtract(lt_multiply(lt_slice(a, axis, i, i + 1, 1), lt_slice(b, axis, j, j + 1, 1)),
                     lt_multiply(lt_slice(a, axis, j, j + 1, 1), lt_slice(b, axis, i, i + 1, 1)));
}

lt_tensor *lt_linalg_cross(lt_tensor *a, lt_tensor *b, int64_t axis) {
  TRACK_OP(linalg_cross, a, b);
  const lt_tensor *longer = a->layout.rank > b->layout.rank ? a : b;
  lt_dtype dtype = promote_pair(a, b, KINDS_NUMERIC);
  if (!dtype || !check_axis(&axis, longer)) return NULL;
  axis -= longer->layout.rank;
  if (-axis > min_i64(a->layout.rank, b->layout.rank) ||
      a->layout.shape[a->layout.rank + axis] != 3 || b->layout.shape[b->layout.rank + axis] != 3)
    return op_fail(LT_ERROR_SHAPE, "%s and %s should both have an extent of 3 along axis %d",
                   SHAPE_OF(a), SHAPE_OF(b), (int)axis);
  a = widened(a, dtype);
  b = widened(b, dtype);
  lt_tensor *place = positions(3, (int)(-1 - axis)), *result = minor_of(a, b, axis, 0, 1);
  for (int i = 0; i < 2; i++)
    result =
        lt_where(lt_equal(place, literal(i)), minor_of(a, b, axis, i + 1, (i + 2) % 3), result);
  return op_return(converted(result, dtype));
}

lt_tensor *lt_linalg_trace(lt_tensor *x, int64_t offset, lt_dtype dtype) {
  TRACK_OP(linalg_trace, x);
  if (!check_min_rank(x, 2)) return NULL;
  return op_return(lt_sum(lt_diagonal(x, offset, -2, -1), (int64_t[]){-1}, 1, false, dtype));
}

lt_tensor *lt_linalg_matrix_power(lt_tensor *x, int64_t power) {
  TRACK_OP(linalg_matrix_power, x);
  if (!check_kind(x->dtype, power < 0 ? KINDS_INEXACT : KINDS_NUMERIC) || !matrix_check_square(x))
    return NULL;
  lt_tensor *square = widened(x, x->dtype), *result = power ? NULL : matrix_identity(x);
  if (power < 0) square = lt_linalg_inv(square);
  for (uint64_t rest = power < 0 ? -(uint64_t)power : (uint64_t)power; rest; rest >>= 1) {
    if (rest & 1 && !(result = result ? lt_matmul(result, square) : square)) return NULL;
    if (rest > 1) square = lt_matmul(square, square);
  }
  return op_return(converted(result, x->dtype));
}

typedef struct VectorNorm {
  double order;
  unsigned axes;
} VectorNorm;

/* It is 0 where an element or the norm is, as in PyTorch. */
static GRADIENT_RULE(pull_power_norm) {
  const VectorNorm *norm = context;
  lt_tensor *is_flat = lt_equal(values[1], literal(0));
  lt_tensor *ratio = lt_divide(values[0], lt_where(is_flat, literal(1), values[1]));
  if (norm->order != 2) {
    is_flat = lt_logical_or(is_flat, lt_equal(values[0], literal(0)));
    lt_tensor *size = lt_where(is_flat, literal(1), lt_abs(ratio));
    ratio = lt_multiply(lt_sign(ratio), lt_pow(size, given_float(norm->order - 1)));
  }
  gradients[0] = lt_where(is_flat, literal(0), lt_multiply(cotangents[0], ratio));
  return rule_status(gradients, 1);
}

/* Of a widened `x`, with the axes kept. */
static lt_tensor *vector_norm(lt_tensor *x, VectorNorm norm) {
  if (!x) return NULL;
  lt_tensor *sizes = lt_abs(x);
  if (norm.order == 0)
    return converted(reduction_sum(converted(converted(sizes, LT_BOOL), LT_INT64), norm.axes, true),
                     promote_to_part(x->dtype));
  if (norm.order == 1 || (norm.order == INFINITY && x->size == 0))
    return reduction_sum(sizes, norm.axes, true);
  if (isinf(norm.order))
    return reduction_extreme(norm.order > 0 ? PRIM_MAXIMUM : PRIM_MINIMUM, sizes, norm.axes, true);
  lt_tensor *total = reduction_sum(lt_pow(sizes, given_float(norm.order)), norm.axes, true);
  lt_tensor *root = norm.order == 2 ? lt_sqrt(total) : lt_pow(total, given_float(1 / norm.order));
  return rule_attach(root, RULE_WITH(pull_power_norm, norm), 1, TENSORS(x));
}

static lt_tensor *finish(lt_tensor *norm, const lt_tensor *x, unsigned axes, bool keep_axes) {
  return converted(keep_axes ? norm : view_drop_axes(norm, axes), promote_to_part(x->dtype));
}

lt_tensor *lt_linalg_vector_norm(lt_tensor *x, double order, const int64_t *axes, size_t axes_count,
                                 bool keepdims) {
  TRACK_OP(linalg_vector_norm, x);
  Axes over;
  if (!check_kind(x->dtype, KINDS_INEXACT) || !check_axes(axes, axes_count, x, &over) ||
      !REQUIRE(!isnan(order), LT_ERROR_ARGUMENT, "the order is NaN"))
    return NULL;
  lt_tensor *norm = vector_norm(widened(x, x->dtype), (VectorNorm){order, over.mask});
  return op_return(finish(norm, x, over.mask, keepdims));
}

/* Each kind is a norm of the magnitudes of some vectors, or of the singular values. */
lt_tensor *lt_linalg_matrix_norm(lt_tensor *x, lt_norm_kind kind, bool keepdims) {
  TRACK_OP(linalg_matrix_norm, x);
  static const double orders[] = {2,        1,         INFINITY, -INFINITY,
                                  INFINITY, -INFINITY, INFINITY, -INFINITY};
  lt_tensor *terms = matrix_operand(x, false);
  if (!terms ||
      !REQUIRE((unsigned)kind < COUNT_OF(orders), LT_ERROR_ARGUMENT, "%d is not a norm", kind))
    return NULL;
  int rows = x->layout.rank - 2;
  if (kind >= LT_NORM_KIND_MAX_COLUMN)
    terms = vector_norm(terms, (VectorNorm){1, 1U << (rows + (kind >= LT_NORM_KIND_MAX_ROW))});
  else if (kind != LT_NORM_KIND_FROBENIUS)
    terms = for_each_row(lt_linalg_svdvals(terms));
  unsigned both = axes_range(rows, 2);
  return op_return(finish(vector_norm(terms, (VectorNorm){orders[kind], both}), x, both, keepdims));
}
