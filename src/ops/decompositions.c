/* The orthogonal decompositions, and what is made of them. Their gradients are PyTorch's: for a
 * complex matrix they hold if the loss does not depend on the phases of its vectors. */
#include "ops/lapack_steps.h"
#include "ops/matrix.h"

static lt_tensor *columns_of(lt_tensor *x, int64_t first, int64_t count) {
  return x ? view_range(x, x->layout.rank - 1, first, count) : NULL;
}

/* Of a square r. */
static lt_tensor *of_tall_qr(lt_tensor *q, lt_tensor *r, lt_tensor *of_q, lt_tensor *of_r) {
  lt_tensor *m =
      lt_subtract(lt_matmul(r, matrix_adjoint(of_r)), lt_matmul(matrix_adjoint(of_q), q));
  lt_tensor *below = lt_tril(m, -1);
  lt_tensor *hermitian =
      lt_add(lt_add(below, matrix_adjoint(below)), lt_multiply(lt_real(m), matrix_identity(m)));
  return matrix_adjoint(lt_linalg_solve(r, matrix_adjoint(lt_add(of_q, lt_matmul(q, hermitian)))));
}

static GRADIENT_RULE(pull_qr) {
  lt_tensor *x = values[0], *q = values[1], *r = lt_triu(values[2], 0), *of_r = cotangents[1];
  int64_t k = matrix_columns(q), rest = matrix_columns(x) - k;
  if (rest < 0)
    return error_set(LT_ERROR_UNSUPPORTED, "the complete q of a tall matrix has no gradient");
  lt_tensor *of_rest = columns_of(of_r, k, rest);
  lt_tensor *of_q =
      lt_add(cotangents[0], lt_matmul(columns_of(x, k, rest), matrix_adjoint(of_rest)));
  lt_tensor *parts[] = {of_tall_qr(q, columns_of(r, 0, k), of_q, columns_of(of_r, 0, k)),
                        lt_matmul(q, of_rest)};
  gradients[0] = lt_concat(parts, 2, -1);
  return rule_status(gradients, 1);
}

lt_status lt_linalg_qr(lt_tensor *x, bool complete, lt_tensor **q, lt_tensor **r) {
  TRACK_OP_STATUS(linalg_qr, x);
  lt_tensor *wide =
      check_results(q, 1, 1) && check_results(r, 1, 1) ? matrix_operand(x, false) : NULL;
  if (!wide) return error_status();
  int64_t m = matrix_rows(x), n = matrix_columns(x), k = complete ? m : min_i64(m, n);
  lt_tensor *factors[2];
  if (!lapack_step(JOB_QR, TENSORS(wide), (ResultForm[]){{m, k}, {k, n}}, 2, (Rule){pull_qr},
                   factors))
    return error_status();
  lt_tensor *results[] = {converted(factors[0], x->dtype),
                          converted(lt_triu(factors[1], 0), x->dtype)};
  return op_return_each(results, q, r);
}

/* a / b, where 0 / 0 is 0: equal values spoil only a gradient that depends on their vectors. */
static lt_tensor *quotient(lt_tensor *a, lt_tensor *b) {
  lt_tensor *is_void = lt_logical_and(lt_equal(a, literal(0)), lt_equal(b, literal(0)));
  return lt_divide(a, lt_where(is_void, literal(1), b));
}

static lt_tensor *skew(lt_tensor *x) {
  return lt_subtract(x, matrix_adjoint(x));
}

/* turns[i, j] / (values[j] - values[i]), with `diagonal` where that has no meaning. */
static lt_tensor *over_gaps(lt_tensor *turns, lt_tensor *values, lt_tensor *diagonal) {
  if (!turns) return NULL;
  lt_tensor *is_diagonal = lt_eye(matrix_rows(turns), matrix_rows(turns), 0, LT_BOOL, NULL);
  lt_tensor *gaps = lt_subtract(for_each_column(values), for_each_row(values));
  return lt_where(is_diagonal, for_each_column(diagonal),
                  quotient(turns, lt_where(is_diagonal, literal(1), gaps)));
}

static GRADIENT_RULE(pull_eigh) {
  lt_tensor *vectors = values[2], *adjoint = matrix_adjoint(vectors);
  lt_tensor *turns = lt_multiply(skew(lt_matmul(adjoint, cotangents[1])), literal(0.5));
  gradients[0] = matrix_triple(vectors, over_gaps(turns, values[1], cotangents[0]), adjoint);
  return rule_status(gradients, 1);
}

static GRADIENT_RULE(pull_eigvalsh) {
  lt_tensor *eigenvalues = NULL, *vectors = NULL;
  if (lt_linalg_eigh(values[0], &eigenvalues, &vectors) != LT_OK) return error_status();
  gradients[0] =
      lt_matmul(lt_multiply(vectors, for_each_column(cotangents[0])), matrix_adjoint(vectors));
  return rule_status(gradients, 1);
}

/* The values, and with a count of 2 the vectors. */
static bool find_eigenpairs(lt_tensor *x, bool is_hermitian, int count, lt_tensor **results) {
  lt_tensor *wide = matrix_operand(x, true);
  if (!wide) return false;
  lt_dtype dtype = is_hermitian ? x->dtype : promote_to_complex(x->dtype);
  ResultForm forms[] = {{matrix_rows(x), VECTOR, is_hermitian}, {matrix_rows(x), matrix_rows(x)}};
  Rule rule = {!is_hermitian ? NULL : count == 2 ? pull_eigh : pull_eigvalsh};
  if (!lapack_step(is_hermitian ? JOB_EIGH : JOB_EIG, TENSORS(wide), forms, count, rule, results))
    return false;
  for (int i = 0; i < count; i++)
    results[i] = converted(results[i], forms[i].is_real ? promote_to_part(dtype) : dtype);
  return true;
}

lt_status lt_linalg_eigh(lt_tensor *x, lt_tensor **values, lt_tensor **vectors) {
  TRACK_OP_STATUS(linalg_eigh, x);
  lt_tensor *pair[2];
  if (!check_results(values, 1, 1) || !check_results(vectors, 1, 1) ||
      !find_eigenpairs(x, true, 2, pair))
    return error_status();
  return op_return_each(pair, values, vectors);
}

lt_status lt_linalg_eig(lt_tensor *x, lt_tensor **values, lt_tensor **vectors) {
  TRACK_OP_STATUS(linalg_eig, x);
  lt_tensor *pair[2];
  if (!check_results(values, 1, 1) || !check_results(vectors, 1, 1) ||
      !find_eigenpairs(x, false, 2, pair))
    return error_status();
  return op_return_each(pair, values, vectors);
}

lt_tensor *lt_linalg_eigvalsh(lt_tensor *x) {
  TRACK_OP(linalg_eigvalsh, x);
  lt_tensor *values;
  return find_eigenpairs(x, true, 1, &values) ? op_return(values) : NULL;
}

lt_tensor *lt_linalg_eigvals(lt_tensor *x) {
  TRACK_OP(linalg_eigvals, x);
  lt_tensor *values;
  return find_eigenpairs(x, false, 1, &values) ? op_return(values) : NULL;
}

enum { S, U, VH };

/* The part of a cotangent of `basis` that is outside its span, over the singular values. */
static lt_tensor *outside_span(lt_tensor *basis, lt_tensor *cotangent, lt_tensor *s) {
  lt_tensor *scaled = quotient(cotangent, for_each_column(s));
  return lt_subtract(scaled, lt_matmul(basis, lt_matmul(matrix_adjoint(basis), scaled)));
}

/* The vectors that only full matrices have are arbitrary, and pass on no gradient. */
static GRADIENT_RULE(pull_svd) {
  int64_t m = matrix_rows(values[0]), n = matrix_columns(values[0]), k = min_i64(m, n);
  lt_tensor *s = values[1 + S], *u = columns_of(values[1 + U], 0, k);
  lt_tensor *v = columns_of(matrix_adjoint(values[1 + VH]), 0, k);
  lt_tensor *of_u = columns_of(cotangents[U], 0, k);
  lt_tensor *of_v = columns_of(matrix_adjoint(cotangents[VH]), 0, k);
  lt_tensor *left = skew(lt_matmul(matrix_adjoint(u), of_u));
  lt_tensor *right = skew(lt_matmul(matrix_adjoint(v), of_v));
  lt_tensor *turns =
      lt_add(lt_multiply(left, for_each_column(s)), lt_multiply(for_each_row(s), right));
  lt_tensor *phases = quotient(lt_diagonal(left, 0, -2, -1), lt_multiply(s, literal(2)));
  lt_tensor *front = lt_matmul(u, over_gaps(turns, lt_square(s), lt_add(cotangents[S], phases)));
  if (m > n) front = lt_add(front, outside_span(u, of_u, s));
  gradients[0] = lt_matmul(front, matrix_adjoint(v));
  if (m < n)
    gradients[0] = lt_add(gradients[0], lt_matmul(u, matrix_adjoint(outside_span(v, of_v, s))));
  return rule_status(gradients, 1);
}

static bool decompose(lt_tensor *wide, bool is_full, lt_tensor **results) {
  if (!wide) return false;
  int64_t m = matrix_rows(wide), n = matrix_columns(wide), k = min_i64(m, n);
  ResultForm forms[] = {{k, VECTOR, true}, {m, is_full ? m : k}, {is_full ? n : k, n}};
  return lapack_step(JOB_SVD, TENSORS(wide), forms, 3, (Rule){pull_svd}, results);
}

lt_status lt_linalg_svd(lt_tensor *x, bool full_matrices, lt_tensor **u, lt_tensor **s,
                        lt_tensor **vh) {
  TRACK_OP_STATUS(linalg_svd, x);
  lt_tensor *parts[3];
  if (!check_results(u, 1, 1) || !check_results(s, 1, 1) || !check_results(vh, 1, 1) ||
      !decompose(matrix_operand(x, false), full_matrices, parts))
    return error_status();
  lt_tensor *results[] = {converted(parts[U], x->dtype),
                          converted(parts[S], promote_to_part(x->dtype)),
                          converted(parts[VH], x->dtype)};
  return op_return_each(results, u, s, vh);
}

static GRADIENT_RULE(pull_svdvals) {
  lt_tensor *parts[3];
  if (!decompose(values[0], false, parts)) return error_status();
  gradients[0] = lt_matmul(lt_multiply(parts[U], for_each_column(cotangents[0])), parts[VH]);
  return rule_status(gradients, 1);
}

static lt_tensor *singular_values(lt_tensor *x) {
  lt_tensor *wide = matrix_operand(x, false), *s;
  if (!wide) return NULL;
  ResultForm form = {min_i64(matrix_rows(x), matrix_columns(x)), VECTOR, true};
  return lapack_step(JOB_SVD, TENSORS(wide), &form, 1, (Rule){pull_svdvals}, &s) ? s : NULL;
}

lt_tensor *lt_linalg_svdvals(lt_tensor *x) {
  TRACK_OP(linalg_svdvals, x);
  return op_return(converted(singular_values(x), promote_to_part(x->dtype)));
}

/* Which singular values of `x` count. */
static lt_tensor *are_significant(lt_tensor *s, const lt_tensor *x, lt_tensor *rtol) {
  lt_float_info info = {sizeof info};
  if (!s || lt_finfo(x->dtype, &info) != LT_OK || (rtol && !check_kind(rtol->dtype, KINDS_REAL)))
    return NULL;
  if (!rtol) rtol = given_float((double)max_i64(matrix_rows(x), matrix_columns(x)) * info.eps);
  lt_tensor *largest = lt_slice(s, -1, 0, 1, 1);
  return lt_greater(s, lt_multiply(largest, for_each_row(converted(rtol, s->dtype))));
}

lt_tensor *lt_linalg_matrix_rank(lt_tensor *x, lt_tensor *rtol) {
  TRACK_OP(linalg_matrix_rank, x);
  if (!op_accept_optional(rtol)) return NULL;
  return op_return(
      lt_count_nonzero(are_significant(singular_values(x), x, rtol), (int64_t[]){-1}, 1, false));
}

/* Unlike that of the decomposition, it is finite where singular values are equal. */
static GRADIENT_RULE(pull_pinv) {
  lt_tensor *x = values[0], *p = values[1], *ph = matrix_adjoint(p);
  lt_tensor *gh = matrix_adjoint(cotangents[0]);
  lt_tensor *left = matrix_triple(gh, p, ph), *right = matrix_triple(ph, p, gh);
  left = lt_subtract(left, lt_matmul(x, lt_matmul(p, left)));
  right = lt_subtract(right, matrix_triple(right, p, x));
  gradients[0] = lt_subtract(lt_add(left, right), matrix_triple(ph, cotangents[0], ph));
  return rule_status(gradients, 1);
}

lt_tensor *lt_linalg_pinv(lt_tensor *x, lt_tensor *rtol) {
  TRACK_OP(linalg_pinv, x);
  lt_tensor *wide = op_accept_optional(rtol) ? matrix_operand(x, false) : NULL, *parts[3];
  if (!decompose(wide, false, parts)) return NULL;
  lt_tensor *scales =
      lt_where(are_significant(parts[S], x, rtol), lt_reciprocal(parts[S]), literal(0));
  lt_tensor *inverse = lt_matmul(lt_multiply(matrix_adjoint(parts[VH]), for_each_column(scales)),
                                 matrix_adjoint(parts[U]));
  return op_return(converted(
      rule_attach(inverse, (Rule){pull_pinv, .is_firm = true}, 1, TENSORS(wide)), x->dtype));
}
