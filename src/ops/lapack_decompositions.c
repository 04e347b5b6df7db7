/* The Cholesky, QR, eigenvalue and singular value decompositions of one matrix. */
#include "ops/lapack_problem.h"

#include "ops/promote.h"

#include <float.h>

enum { ORDER = LAPACK_COLUMN_MAJOR };

bool problem_is_finite(const Problem *problem) {
  lt_dtype part = dtype_part(problem->dtype);
  int64_t count = (int64_t)problem->m * problem->n << (part != problem->dtype);
  bool all = true;
  for (int64_t i = 0; i < count; i++)
    all &= part == LT_FLOAT32 ? fabsf(((const float *)problem->a)[i]) <= FLT_MAX
                              : fabs(((const double *)problem->a)[i]) <= DBL_MAX;
  return all;
}

/* In row-major order, LAPACK's upper factor of the transpose is the matrix's lower one. */
int problem_cholesky(const Problem *problem) {
  return problem->lapack->potrf(ORDER, 'U', problem->n,
                                problem_copy_matrix(problem, problem->results[0]), problem->n);
}

static int qr_by_columns(const Problem *problem, int width, char *work) {
  int m = problem->m, k = m < problem->n ? m : problem->n;
  int info = problem->lapack->geqrf(ORDER, m, problem->n, problem->copy, m, problem->spare, work,
                                    problem->work_size);
  char *q = memcpy(problem->results[0], problem->copy, (size_t)m * (size_t)k * problem->item);
  return info ? info
              : problem->lapack->orgqr(ORDER, m, width, k, q, m, problem->spare, work,
                                       problem->work_size);
}

/* Q is the identity times each block of reflectors, from the last. All of it is products, where
 * geqrf and orgqr take each panel, and the last 128 columns, a column at a time. */
static int qr_by_blocks(const Problem *problem, int width, char *triangles) {
  int m = problem->m, k = m < problem->n ? m : problem->n;
  char *q = problem->results[0], *work = triangles + (size_t)k * PROBLEM_QR_BLOCK * problem->item;
  int info = problem->lapack->geqrt(ORDER, m, problem->n, PROBLEM_QR_BLOCK, problem->copy, m,
                                    triangles, PROBLEM_QR_BLOCK, work);
  for (int64_t j = 0; j < width; j++)
    problem_set(problem->dtype, q, j * (m + 1), 1);
  for (int j = (k - 1) / PROBLEM_QR_BLOCK * PROBLEM_QR_BLOCK; j >= 0 && !info;
       j -= PROBLEM_QR_BLOCK) {
    int block = k - j < PROBLEM_QR_BLOCK ? k - j : PROBLEM_QR_BLOCK;
    size_t corner = (size_t)j * (size_t)(m + 1) * problem->item;
    info = problem->lapack->gemqrt(ORDER, 'L', 'N', m - j, width - j, block, block,
                                   problem->copy + corner, m,
                                   triangles + (size_t)j * PROBLEM_QR_BLOCK * problem->item,
                                   PROBLEM_QR_BLOCK, q + corner, m, work);
  }
  return info;
}

int problem_qr(const Problem *problem) {
  int m = problem->m, n = problem->n, width = (int)(problem->sizes[0] / m);
  char *work = problem->spare + (size_t)(m + n) * problem->item;
  if (!problem_is_finite(problem)) {
    for (int result = 0; result < 2; result++)
      for (int64_t i = 0; i < problem->sizes[result]; i++)
        problem_set(problem->dtype, problem->results[result], i, NAN);
    return 0;
  }
  problem_copy_matrix(problem, problem->copy);
  memset(problem->results[0], 0, (size_t)problem->sizes[0] * problem->item);
  bool is_small = m <= 3 * PROBLEM_QR_BLOCK || n <= 3 * PROBLEM_QR_BLOCK;
  int info = (is_small ? qr_by_columns : qr_by_blocks)(problem, width, work);
  size_t column = (size_t)m * problem->item, kept = (size_t)width * problem->item;
  for (size_t j = 0; j < (size_t)n; j++)
    memcpy(problem->results[1] + j * kept, problem->copy + j * column, kept);
  return info;
}

/* Takes the lower triangle as one whole band. That is no slower, and keeps clear of symv, for which
 * OpenBLAS 0.3.21 wakes its threads at any size. */
static int eigh_as_band(const Problem *problem) {
  size_t n = (size_t)problem->n, item = problem->item;
  for (size_t j = 0; j < n; j++)
    memcpy(problem->copy + j * n * item, problem->a + j * (n + 1) * item, (n - j) * item);
  char *vectors = problem->results[1];
  return problem->lapack->sbev(ORDER, vectors ? 'V' : 'N', 'L', problem->n, problem->n - 1,
                               problem->copy, problem->n, problem->results[0], vectors, problem->n);
}

int problem_eigh(const Problem *problem) {
  if (problem->n <= PROBLEM_WIDEST_BAND) return eigh_as_band(problem);
  char *vectors = problem->results[1];
  return problem->lapack->syevd(ORDER, vectors ? 'V' : 'N', 'L', problem->n,
                                problem_copy_matrix(problem, vectors ? vectors : problem->copy),
                                problem->n, problem->results[0]);
}

/* A pair of conjugate vectors comes as a column of real parts and one of imaginary parts. */
static int eig_of_real(const Problem *problem) {
  int n = problem->n;
  lt_dtype dtype = problem->dtype == LT_FLOAT32 ? LT_COMPLEX64 : LT_COMPLEX128;
  char *real = problem->spare, *imaginary = real + (size_t)n * problem->item;
  char *vectors = problem->results[1];
  int info = problem->lapack->real_geev(ORDER, 'N', vectors ? 'V' : 'N', n,
                                        problem_copy_matrix(problem, problem->copy), n, real,
                                        imaginary, NULL, 1, vectors, n);
  if (vectors) memcpy(problem->copy, vectors, (size_t)n * (size_t)n * problem->item);
  for (int64_t j = 0; j < n && !info; j++) {
    double rise = creal(problem_get(problem, imaginary, j));
    problem_set(dtype, problem->results[0], j, problem_get(problem, real, j) + rise * I);
    int64_t first = (j - (rise < 0)) * n;
    for (int64_t i = 0; vectors && i < n; i++) {
      double complex other = rise == 0 ? 0 : problem_get(problem, problem->copy, first + n + i) * I;
      problem_set(dtype, vectors, j * n + i,
                  problem_get(problem, problem->copy, first + i) + (rise < 0 ? -other : other));
    }
  }
  return info;
}

int problem_eig(const Problem *problem) {
  if (!dtype_is(problem->dtype, KIND_COMPLEX)) return eig_of_real(problem);
  int n = problem->n;
  return problem->lapack->geev(ORDER, 'N', problem->results[1] ? 'V' : 'N', n,
                               problem_copy_matrix(problem, problem->copy), n, problem->results[0],
                               NULL, 1, problem->results[1], n);
}

int problem_svd(const Problem *problem) {
  int m = problem->m, n = problem->n;
  char *const *results = problem->results;
  bool is_full = problem->sizes[1] == (int64_t)m * m && problem->sizes[2] == (int64_t)n * n;
  const char *job = !results[1] ? "N" : is_full ? "A" : "S";
  return problem->lapack->gesdd(ORDER, *job, m, n, problem_copy_matrix(problem, problem->copy), m,
                                results[0], results[1], m, results[2],
                                results[2] ? (int)(problem->sizes[2] / n) : 1);
}
