/* Solvers, inverses and determinants, by LU and Cholesky decompositions. */
#include "ops/lapack_steps.h"
#include "ops/matrix.h"

static lt_tensor *solved(lt_tensor *a, lt_tensor *b);

static GRADIENT_RULE(pull_solve) {
  gradients[1] = solved(matrix_adjoint(values[0]), cotangents[0]);
  gradients[0] = lt_negative(lt_matmul(gradients[1], matrix_adjoint(values[2])));
  return rule_status(gradients, 2);
}

/* Both have one dtype and one batch shape. */
static lt_tensor *solved(lt_tensor *a, lt_tensor *b) {
  lt_tensor *x;
  if (!b || !lapack_step(JOB_SOLVE, TENSORS(a, b), &(ResultForm){matrix_rows(b), matrix_columns(b)},
                         1, (Rule){pull_solve}, &x))
    return NULL;
  return x;
}

static lt_tensor *in_batch(lt_tensor *x, const Layout *batch) {
  Layout layout = *batch;
  view_append_axis(&layout, matrix_rows(x), 0);
  view_append_axis(&layout, matrix_columns(x), 0);
  return record_broadcast(x, layout.shape, layout.rank);
}

lt_tensor *lt_linalg_solve(lt_tensor *a, lt_tensor *b) {
  TRACK_OP(linalg_solve, a, b);
  lt_dtype dtype = promote_pair(a, b, KINDS_INEXACT);
  if (!dtype || !matrix_check_square(a) || !check_min_rank(b, 1)) return NULL;
  bool is_vector = b->layout.rank == 1;
  if ((is_vector ? b->size : matrix_rows(b)) != matrix_rows(a))
    return op_fail(LT_ERROR_SHAPE, "cannot solve %s for %s", SHAPE_OF(a), SHAPE_OF(b));
  Layout batch = a->layout;
  batch.rank -= 2;
  if (!(a = widened(a, dtype)) || !(b = widened(is_vector ? for_each_row(b) : b, dtype)) ||
      shape_broadcast(batch.shape, &batch.rank, b->layout.shape, b->layout.rank - 2) != LT_OK)
    return NULL;
  lt_tensor *x = solved(in_batch(a, &batch), in_batch(b, &batch));
  return op_return(converted(is_vector ? lt_select(x, -1, 0) : x, dtype));
}

static GRADIENT_RULE(pull_inverse) {
  lt_tensor *adjoint = matrix_adjoint(values[2]);
  gradients[0] = lt_negative(matrix_triple(adjoint, cotangents[0], adjoint));
  return rule_status(gradients, 1);
}

static lt_tensor *inverse_of(lt_tensor *x) {
  lt_tensor *inverse;
  if (!x || !lapack_step(JOB_SOLVE, TENSORS(x, matrix_identity(x)),
                         &(ResultForm){matrix_rows(x), matrix_rows(x)}, 1, (Rule){pull_inverse},
                         &inverse))
    return NULL;
  return inverse;
}

lt_tensor *lt_linalg_inv(lt_tensor *x) {
  TRACK_OP(linalg_inv, x);
  return op_return(converted(inverse_of(matrix_operand(x, true)), x->dtype));
}

/* Their product is the determinant. */
static lt_tensor *pivots_of(lt_tensor *x) {
  lt_tensor *pivots;
  if (!x || !lapack_step(JOB_PIVOTS, TENSORS(x), &(ResultForm){matrix_rows(x), VECTOR}, 1,
                         (Rule){0}, &pivots))
    return NULL;
  return pivots;
}

static lt_tensor *row_product(lt_tensor *x) {
  return lt_prod(x, (int64_t[]){-1}, 1, false, LT_DTYPE_DEFAULT);
}

static GRADIENT_RULE(pull_adjugate) {
  lt_tensor *inverse = matrix_adjoint(inverse_of(values[0])), *g = cotangents[0];
  lt_tensor *along = for_each_matrix(matrix_sum(lt_multiply(g, lt_conj(values[1]))));
  gradients[0] = lt_subtract(lt_multiply(along, inverse),
                             matrix_triple(inverse, g, matrix_adjoint(values[1])));
  return rule_status(gradients, 1);
}

static GRADIENT_RULE(pull_determinant) {
  lt_tensor *x = values[0], *adjugate;
  if (!lapack_step(JOB_COFACTORS, TENSORS(x), &(ResultForm){matrix_rows(x), matrix_rows(x)}, 1,
                   (Rule){pull_adjugate}, &adjugate))
    return error_status();
  gradients[0] = lt_multiply(for_each_matrix(cotangents[0]), matrix_adjoint(adjugate));
  return rule_status(gradients, 1);
}

lt_tensor *lt_linalg_det(lt_tensor *x) {
  TRACK_OP(linalg_det, x);
  lt_tensor *wide = matrix_operand(x, true);
  lt_tensor *product = row_product(pivots_of(wide));
  return op_return(converted(
      rule_attach(product, (Rule){pull_determinant, .is_firm = true}, 1, TENSORS(wide)), x->dtype));
}

static GRADIENT_RULE(pull_log_magnitude) {
  gradients[0] = lt_multiply(for_each_matrix(cotangents[0]), matrix_adjoint(inverse_of(values[0])));
  return rule_status(gradients, 1);
}

/* The sign of a complex determinant turns with the imaginary part of its logarithm. */
static GRADIENT_RULE(pull_phase) {
  lt_tensor *turn = lt_imag(lt_multiply(cotangents[0], lt_conj(values[1])));
  lt_tensor *as_logarithm = lt_complex(literal(0), turn);
  return pull_log_magnitude(context, values, &as_logarithm, gradients);
}

lt_status lt_linalg_slogdet(lt_tensor *x, lt_tensor **sign, lt_tensor **logabsdet) {
  TRACK_OP_STATUS(linalg_slogdet, x);
  if (!check_results(sign, 1, 1) || !check_results(logabsdet, 1, 1)) return error_status();
  lt_tensor *wide = matrix_operand(x, true), *parts[2];
  if (!wide) return error_status();
  /* An empty matrix has no parts, and the product and the sum of none are 1 and 0. */
  int64_t length = matrix_rows(x) > 0;
  if (!lapack_step(JOB_LOG_DETERMINANT, TENSORS(wide),
                   (ResultForm[]){{length, VECTOR}, {length, VECTOR, true}}, 2, (Rule){0}, parts))
    return error_status();
  lt_tensor *phase = length ? lt_select(parts[0], -1, 0) : row_product(parts[0]);
  lt_tensor *size = length ? lt_select(parts[1], -1, 0)
                           : lt_sum(parts[1], (int64_t[]){-1}, 1, false, LT_DTYPE_DEFAULT);
  phase = dtype_is(x->dtype, KIND_COMPLEX)
              ? rule_attach(phase, (Rule){pull_phase, .is_firm = true}, 1, TENSORS(wide))
              : rule_hold_constant(phase);
  size = rule_attach(size, (Rule){pull_log_magnitude, .is_firm = true}, 1, TENSORS(wide));
  lt_tensor *results[] = {converted(phase, x->dtype), converted(size, promote_to_part(x->dtype))};
  return op_return_each(results, sign, logabsdet);
}

/* The step's result has the input's values above its diagonal. */
static GRADIENT_RULE(pull_cholesky) {
  lt_tensor *upper = matrix_adjoint(lt_tril(values[1], 0));
  lt_tensor *lower = lt_tril(lt_matmul(upper, cotangents[0]), 0);
  lt_tensor *middle = lt_multiply(lt_add(lower, matrix_adjoint(lt_tril(lower, -1))), literal(0.5));
  gradients[0] = matrix_adjoint(solved(upper, matrix_adjoint(solved(upper, middle))));
  return rule_status(gradients, 1);
}

/* The step is then given the adjoint. */
static GRADIENT_RULE(pull_upper_cholesky) {
  if (pull_cholesky(context, values, cotangents, gradients) != LT_OK) return error_status();
  gradients[0] = matrix_adjoint(gradients[0]);
  return rule_status(gradients, 1);
}

lt_tensor *lt_linalg_cholesky(lt_tensor *x, bool upper) {
  TRACK_OP(linalg_cholesky, x);
  lt_tensor *wide = matrix_operand(x, true), *factor;
  if (!wide || !lapack_step(JOB_CHOLESKY, TENSORS(upper ? matrix_adjoint(wide) : wide),
                            &(ResultForm){matrix_rows(x), matrix_rows(x)}, 1,
                            (Rule){upper ? pull_upper_cholesky : pull_cholesky}, &factor))
    return NULL;
  factor = lt_tril(factor, 0);
  return op_return(converted(upper ? matrix_adjoint(factor) : factor, x->dtype));
}
