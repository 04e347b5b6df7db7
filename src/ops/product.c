/* Matrix products and their relatives, as contractions of broadcast views. */
#include "ops/product.h"

#include "ops/complex.h"
#include "ops/view.h"
#include "support/integers.h"

lt_tensor *product_contract(lt_tensor *a, lt_tensor *b, int rank, int count) {
  if (!a || !b) return NULL;
  if (count == 0) return lt_multiply(a, b);
  if (!dtype_is(a->dtype, KIND_COMPLEX))
    return record_contract(a, b, axes_range(rank - count, count), false);
  Complex x = complex_split(a, a->dtype), y = complex_split(b, b->dtype);
  return complex_join((Complex){lt_subtract(product_contract(x.re, y.re, rank, count),
                                            product_contract(x.im, y.im, rank, count)),
                                lt_add(product_contract(x.re, y.im, rank, count),
                                       product_contract(x.im, y.re, rank, count))});
}

static bool check_matrices(const lt_tensor *a, const lt_tensor *b) {
  const Layout *left = &a->layout, *right = &b->layout;
  bool fits = left->rank > 0 && right->rank > 0 &&
              left->shape[left->rank - 1] == right->shape[max_i64(right->rank - 2, 0)];
  for (int back = 3; fits && back <= left->rank && back <= right->rank; back++) {
    int64_t one = left->shape[left->rank - back], other = right->shape[right->rank - back];
    fits = one == other || one == 1 || other == 1;
  }
  return REQUIRE(fits, LT_ERROR_SHAPE, "cannot multiply %s by %s", SHAPE_OF(a), SHAPE_OF(b));
}

/* Contracts [..., rows, 1, inner] with [..., 1, columns, inner]. The result is still widened. */
static lt_tensor *matrix_product(lt_tensor *a, lt_tensor *b, lt_dtype dtype) {
  bool has_rows = a->layout.rank > 1, has_columns = b->layout.rank > 1;
  int rank = (int)max_i64(a->layout.rank, b->layout.rank) + (has_rows && has_columns);
  a = product_operand(a, dtype);
  b = product_operand(b, dtype);
  if (has_columns) b = lt_matrix_transpose(b);
  if (has_rows && has_columns) {
    a = view_insert_axis(a, -2);
    b = view_insert_axis(b, -3);
  }
  return product_contract(a, b, rank, 1);
}

lt_tensor *lt_matmul(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(matmul, a, b);
  lt_dtype dtype = promote_pair(a, b, KINDS_ALL);
  if (!dtype || !check_matrices(a, b)) return NULL;
  return op_return(converted(matrix_product(a, b, dtype), dtype));
}

lt_tensor *lt_linear(lt_tensor *x, lt_tensor *weight, lt_tensor *bias) {
  TRACK_OP(linear, x, weight);
  if (!op_accept_optional(bias)) return NULL;
  lt_dtype dtype = promote_list((lt_tensor *[]){x, weight, bias}, bias ? 3 : 2, KINDS_ALL);
  if (weight->layout.rank > 1) weight = lt_matrix_transpose(weight);
  if (!dtype || !weight || !check_matrices(x, weight)) return NULL;
  lt_tensor *result = matrix_product(x, weight, dtype);
  if (result && bias)
    result = lt_add(result, record_broadcast(product_operand(bias, dtype), result->layout.shape,
                                             result->layout.rank));
  return op_return(converted(result, dtype));
}

lt_tensor *lt_vecdot(lt_tensor *a, lt_tensor *b, int64_t axis) {
  TRACK_OP(vecdot, a, b);
  const lt_tensor *longer = a->layout.rank > b->layout.rank ? a : b;
  int rank = longer->layout.rank;
  lt_dtype dtype = promote_pair(a, b, KINDS_ALL);
  if (!dtype || !check_axis(&axis, longer)) return NULL;
  int64_t back = axis - rank, a_axis = a->layout.rank + back, b_axis = b->layout.rank + back;
  if (a_axis < 0 || b_axis < 0 || a->layout.shape[a_axis] != b->layout.shape[b_axis])
    return op_fail(LT_ERROR_SHAPE, "%s and %s differ along axis %d", SHAPE_OF(a), SHAPE_OF(b),
                   (int)back);
  a = lt_moveaxis(lt_conj(product_operand(a, dtype)), &back, 1, (int64_t[]){-1}, 1);
  b = lt_moveaxis(product_operand(b, dtype), &back, 1, (int64_t[]){-1}, 1);
  return op_return(converted(product_contract(a, b, rank, 1), dtype));
}

/* Puts the summed axes of `x` last of `rank`, and its others in order from `first`. */
static lt_tensor *arranged(lt_tensor *x, const Axes *summed, int first, int rank) {
  int places[LT_MAX_RANK];
  for (int axis = 0; x && axis < x->layout.rank; axis++)
    if (!axes_have(summed->mask, axis)) places[axis] = first++;
  for (int i = 0; i < summed->count; i++)
    places[summed->list[i]] = rank - summed->count + i;
  return view_place(x, places, rank);
}

lt_tensor *lt_tensordot(lt_tensor *a, lt_tensor *b, const int64_t *a_axes, size_t a_axes_count,
                        const int64_t *b_axes, size_t b_axes_count) {
  TRACK_OP(tensordot, a, b);
  Axes left, right;
  lt_dtype dtype = promote_pair(a, b, KINDS_ALL);
  if (!dtype || !check_axes(a_axes, a_axes_count, a, &left) ||
      !check_axes(b_axes, b_axes_count, b, &right))
    return NULL;
  bool fits = left.count == right.count;
  for (int i = 0; fits && i < left.count; i++)
    fits = a->layout.shape[left.list[i]] == b->layout.shape[right.list[i]];
  if (!fits)
    return op_fail(LT_ERROR_SHAPE, "the summed axes of %s and %s differ", SHAPE_OF(a), SHAPE_OF(b));
  int a_free = a->layout.rank - left.count, rank = a_free + b->layout.rank;
  a = arranged(product_operand(a, dtype), &left, 0, rank);
  b = arranged(product_operand(b, dtype), &right, a_free, rank);
  return op_return(converted(product_contract(a, b, rank, left.count), dtype));
}
