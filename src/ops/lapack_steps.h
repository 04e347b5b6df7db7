/* Host steps that call LAPACK on each matrix of a batch. */
#pragma once

#include "ops/rule.h"

typedef enum LapackJob {
  JOB_SOLVE,  /* (a, b): x */
  JOB_PIVOTS, /* (a): the diagonal of U in a = P L U, with the sign of P in its first element */
  JOB_LOG_DETERMINANT, /* (a): its sign, and the logarithm of its size, each a vector of one */
  JOB_COFACTORS,       /* (a): the adjugate, also of a singular matrix */
  JOB_CHOLESKY,        /* (a): L, with anything above it */
  JOB_QR,              /* (a): q, and r with anything below it */
  JOB_EIGH,            /* (a): the values, and perhaps the vectors */
  JOB_EIG,             /* the same, both complex, of a matrix that need not be Hermitian */
  JOB_SVD,             /* (a): s, and perhaps u and vh */
} LapackJob;

/* A result: a matrix, or with no columns a vector, in each place of the inputs' batch. */
typedef struct ResultForm {
  int64_t rows, columns;
  bool is_real;
} ResultForm;

enum { VECTOR = -1, LAPACK_MAX_RESULTS = 3 };

/* The inputs have one batch shape and one dtype that LAPACK takes. The rule's values are the inputs
 * and then the results. It returns false on failure, and if an input is NULL. */
bool lapack_step(LapackJob job, lt_tensor *const *inputs, size_t input_count,
                 const ResultForm *forms, int count, Rule rule, lt_tensor **results);
