/* Solutions and determinants of one matrix, by its LU decomposition. */
#include "ops/lapack_problem.h"

#include "ops/elimination.h"
#include "ops/promote.h"

#include <float.h>

enum { ORDER = LAPACK_COLUMN_MAJOR };

enum { TRANSPOSED_ROWS = 8 }; /* at a time, which even one set of the cache can hold */

static int sign_of_pivoting(const Problem *problem) {
  int sign = 1;
  for (int i = 0; i < problem->n; i++)
    sign = problem->pivots[i] == i + 1 ? sign : -sign;
  return sign;
}

static int solve_by_elimination(const Problem *problem, int sides) {
  int n = problem->n;
  Elimination system;
  elimination_begin(&system, n, sides, dtype_is(problem->dtype, KIND_COMPLEX));
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      elimination_set(&system, i, j, problem_get(problem, problem->a, j * n + i));
    for (int j = 0; j < sides; j++)
      elimination_set(&system, i, n + j, problem_get(problem, problem->b, j * n + i));
  }
  elimination_reduce(&system, problem->pivots);
  if (!elimination_substitute(&system)) return 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < sides; j++)
      problem_set(problem->dtype, problem->results[0], j * n + i,
                  elimination_get(&system, i, n + j));
  return 0;
}

int problem_solve(const Problem *problem) {
  int n = problem->n, sides = (int)(problem->sizes[0] / n);
  if (elimination_takes(n, sides)) return solve_by_elimination(problem, sides);
  char *x = memcpy(problem->results[0], problem->b, (size_t)problem->sizes[0] * problem->item);
  return problem->lapack->gesv(ORDER, n, sides, problem_copy_matrix(problem, problem->copy), n,
                               problem->pivots, x, n);
}

static void factor_by_elimination(const Problem *problem) {
  int n = problem->n;
  Elimination system;
  elimination_begin(&system, n, 0, dtype_is(problem->dtype, KIND_COMPLEX));
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      elimination_set(&system, i, j, problem_get(problem, problem->a, i * n + j));
  elimination_reduce(&system, problem->pivots);
  for (int i = 0; i < n; i++)
    problem_set(problem->dtype, problem->copy, i * (n + 1), elimination_get(&system, i, i));
}

static inline void transpose_items(const Problem *problem, size_t item) {
  size_t n = (size_t)problem->n;
  const char *from = problem->a;
  char *to = problem->copy;
  for (size_t top = 0; top < n; top += TRANSPOSED_ROWS) {
    size_t bottom = n - top < TRANSPOSED_ROWS ? n : top + TRANSPOSED_ROWS;
    for (size_t j = 0; j < n; j++)
      for (size_t i = top; i < bottom; i++)
        memcpy(to + (j * n + i) * item, from + (i * n + j) * item, item);
  }
}

static void factor_by(const Problem *problem, LapackFactor factor) {
  switch (problem->item) { /* each size gets a loop of its own */
  case sizeof(float): transpose_items(problem, sizeof(float)); break;
  case sizeof(double): transpose_items(problem, sizeof(double)); break;
  default: transpose_items(problem, sizeof(double complex));
  }
  factor(ORDER, problem->n, problem->n, problem->copy, problem->n, problem->pivots);
}

static bool has_extreme_pivot(const Problem *problem) {
  double least = dtype_part(problem->dtype) == LT_FLOAT32 ? FLT_MIN : DBL_MIN;
  for (int64_t i = 0; i < problem->n; i++) {
    double complex pivot = problem_get(problem, problem->copy, i * (problem->n + 1));
    double size = fabs(creal(pivot)) + fabs(cimag(pivot));
    if ((size > 0 && size < least) || !isfinite(size)) return true;
  }
  return false;
}

/* Leaves the diagonal of U, for a matrix in row-major order. OpenBLAS's getrf goes wrong at a
 * subnormal pivot, whose reciprocal overflows. The slower getrf2 divides. */
static void factor_diagonal(const Problem *problem) {
  if (elimination_takes(problem->n, 0)) {
    factor_by_elimination(problem);
    return;
  }
  factor_by(problem, problem->lapack->getrf);
  if (has_extreme_pivot(problem)) factor_by(problem, problem->lapack->getrf2);
}

static bool is_moderate(double size) {
  return size > 0x1p-500 && size < 0x1p500;
}

/* Sizes are multiplied while they cannot overflow, which saves most of the logarithms. */
int problem_log_determinant(const Problem *problem) {
  factor_diagonal(problem);
  bool is_complex = dtype_is(problem->dtype, KIND_COMPLEX);
  double complex phase = sign_of_pivoting(problem);
  double product = 1, logarithm = 0;
  for (int64_t i = 0; i < problem->n; i++) {
    double complex pivot = problem_get(problem, problem->copy, i * (problem->n + 1));
    double size = is_complex ? cabs(pivot) : fabs(creal(pivot));
    if (size == 0 || isnan(size))
      phase *= size;
    else
      phase = is_complex ? phase * (pivot / size) : phase * copysign(1, creal(pivot));
    if (is_moderate(size) && is_moderate(product))
      product *= size;
    else
      logarithm += log(size);
  }
  problem_set(problem->dtype, problem->results[0], 0, phase + 0.0);
  problem_set(dtype_part(problem->dtype), problem->results[1], 0, logarithm + log(product));
  return 0;
}

int problem_pivots(const Problem *problem) {
  factor_diagonal(problem);
  for (int64_t i = 0; i < problem->n; i++) {
    double complex pivot = problem_get(problem, problem->copy, i * (problem->n + 1));
    problem_set(problem->dtype, problem->results[0], i,
                i == 0 && sign_of_pivoting(problem) < 0 ? -pivot : pivot);
  }
  return 0;
}

/* The adjugate is continuous, so a pivot of 0 can be replaced with one that is negligible. */
int problem_cofactors(const Problem *problem) {
  int n = problem->n;
  problem->lapack->getrf(ORDER, n, n, problem_copy_matrix(problem, problem->copy), n,
                         problem->pivots);
  double largest = 0,
         epsilon = dtype_part(problem->dtype) == LT_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
  for (int64_t i = 0; i < n; i++)
    largest = fmax(largest, cabs(problem_get(problem, problem->copy, i * (n + 1))));
  double complex determinant = sign_of_pivoting(problem);
  for (int i = 0; i < n * n; i += n + 1) {
    if (problem_get(problem, problem->copy, i) == 0)
      problem_set(problem->dtype, problem->copy, i, epsilon * (largest > 0 ? largest : 1));
    determinant *= problem_get(problem, problem->copy, i);
  }
  for (int i = 0; i < n * n; i++)
    problem_set(problem->dtype, problem->results[0], i, i % (n + 1) ? 0 : determinant);
  return problem->lapack->getrs(ORDER, 'N', n, n, problem->copy, n, problem->pivots,
                                problem->results[0], n);
}
