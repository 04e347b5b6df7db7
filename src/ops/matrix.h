/* The terms in which linear algebra is written. Each passes NULL on. */
#pragma once

#include "ops/reduction.h"
#include "ops/rule.h"
#include "ops/view.h"

static inline int64_t matrix_rows(const lt_tensor *x) {
  return x->layout.shape[x->layout.rank - 2];
}

static inline int64_t matrix_columns(const lt_tensor *x) {
  return x->layout.shape[x->layout.rank - 1];
}

static inline bool matrix_check_square(const lt_tensor *x) {
  return check_min_rank(x, 2) && REQUIRE(matrix_rows(x) == matrix_columns(x), LT_ERROR_SHAPE,
                                         "%s is not square", SHAPE_OF(x));
}

/* Matrices of floats or complex numbers, widened. */
static inline lt_tensor *matrix_operand(lt_tensor *x, bool is_square) {
  bool fits = check_kind(x->dtype, KINDS_INEXACT) &&
              (is_square ? matrix_check_square(x) : check_min_rank(x, 2));
  return fits ? widened(x, x->dtype) : NULL;
}

static inline lt_tensor *matrix_adjoint(lt_tensor *x) {
  return lt_matrix_transpose(lt_conj(x));
}

static inline lt_tensor *matrix_triple(lt_tensor *a, lt_tensor *b, lt_tensor *c) {
  return lt_matmul(lt_matmul(a, b), c);
}

/* Numbers for each matrix of a batch, or for each of its rows or columns, lined up with it. */
static inline lt_tensor *for_each_matrix(lt_tensor *x) {
  return view_insert_axis(view_insert_axis(x, -1), -1);
}

static inline lt_tensor *for_each_row(lt_tensor *x) {
  return view_insert_axis(x, -1);
}

static inline lt_tensor *for_each_column(lt_tensor *x) {
  return view_insert_axis(x, -2);
}

static inline lt_tensor *matrix_sum(lt_tensor *x) {
  return x ? reduction_sum(x, axes_range(x->layout.rank - 2, 2), false) : NULL;
}

/* The identity in the shape and dtype of a square `x`. It is a view. */
static inline lt_tensor *matrix_identity(const lt_tensor *x) {
  if (!x) return NULL;
  return record_broadcast(lt_eye(matrix_rows(x), matrix_rows(x), 0, x->dtype, NULL),
                          x->layout.shape, x->layout.rank);
}
