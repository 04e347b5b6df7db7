/* What each LapackJob does to one matrix. */
#pragma once

#include "ops/lapack.h"
#include "ops/lapack_steps.h"

#include <complex.h>
#include <string.h>

enum { PROBLEM_QR_BLOCK = 32, PROBLEM_WIDEST_BAND = 32 }; /* columns */

/* One matrix of the batch. */
typedef struct Problem {
  const Lapack *lapack;
  lt_dtype dtype;
  size_t item; /* bytes */
  int m, n;
  const char *a, *b;
  char *results[LAPACK_MAX_RESULTS];
  int64_t sizes[LAPACK_MAX_RESULTS]; /* in elements */
  char *copy, *spare;                /* room for `a`, and for m + n elements */
  int *pivots;
  int work_size; /* the elements of room that follow those */
} Problem;

static inline double complex problem_get(const Problem *problem, const char *array, int64_t index) {
  switch (problem->dtype) {
  case LT_FLOAT32: return ((const float *)array)[index];
  case LT_FLOAT64: return ((const double *)array)[index];
  case LT_COMPLEX64: return ((const float complex *)array)[index];
  default: return ((const double complex *)array)[index];
  }
}

static inline void problem_set(lt_dtype dtype, char *array, int64_t index, double complex value) {
  switch (dtype) {
  case LT_FLOAT32: ((float *)array)[index] = (float)creal(value); break;
  case LT_FLOAT64: ((double *)array)[index] = creal(value); break;
  case LT_COMPLEX64: ((float complex *)array)[index] = (float complex)value; break;
  default: ((double complex *)array)[index] = value;
  }
}

static inline char *problem_copy_matrix(const Problem *problem, char *to) {
  return memcpy(to, problem->a, (size_t)problem->m * (size_t)problem->n * problem->item);
}

bool problem_is_finite(const Problem *problem);

/* Each returns LAPACK's `info`. */
int problem_solve(const Problem *problem);
int problem_pivots(const Problem *problem);
int problem_log_determinant(const Problem *problem);
int problem_cofactors(const Problem *problem);
int problem_cholesky(const Problem *problem);
int problem_qr(const Problem *problem);
int problem_eigh(const Problem *problem);
int problem_eig(const Problem *problem);
int problem_svd(const Problem *problem);
