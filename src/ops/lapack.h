/* LAPACK's C interface, which is opened on first use. Matrices are in column-major order. */
#pragma once

#include "lazytensor.h"

enum { LAPACK_COLUMN_MAJOR = 102, LAPACK_OUT_OF_MEMORY = -1010 };

typedef int (*LapackFactor)(int order, int m, int n, void *a, int lda, int *pivots);

/* The routines of one dtype. Each takes the order first, and returns `info`. The first nine
 * take what is not finite, and the others refuse it. */
typedef struct Lapack {
  LapackFactor getrf, getrf2;
  int (*getrs)(int order, char trans, int n, int columns, const void *a, int lda, const int *pivots,
               void *b, int ldb);
  int (*gesv)(int order, int n, int count, void *a, int lda, int *pivots, void *b, int ldb);
  int (*potrf)(int order, char uplo, int n, void *a, int lda);
  int (*geqrf)(int order, int m, int n, void *a, int lda, void *tau, void *work, int work_size);
  int (*orgqr)(int order, int m, int n, int k, void *a, int lda, const void *tau, void *work,
               int work_size);
  int (*geqrt)(int order, int m, int n, int block, void *a, int lda, void *t, int ldt, void *work);
  int (*gemqrt)(int order, char side, char trans, int m, int n, int k, int block, const void *v,
                int ldv, const void *t, int ldt, void *c, int ldc, void *work);
  int (*sbev)(int order, char job, char uplo, int n, int below, void *band, int ldb, void *values,
              void *vectors, int ldv);
  int (*syevd)(int order, char job, char uplo, int n, void *a, int lda, void *values);
  int (*gesdd)(int order, char job, int m, int n, void *a, int lda, void *s, void *u, int ldu,
               void *vh, int ldvh);
  union {
    int (*geev)(int order, char left_job, char right_job, int n, void *a, int lda, void *values,
                void *left, int ldl, void *right, int ldr);
    int (*real_geev)(int order, char left_job, char right_job, int n, void *a, int lda, void *real,
                     void *imaginary, void *left, int ldl, void *right, int ldr);
  };
} Lapack;

/* For float32, float64, complex64 or complex128. On failure NULL, with a message that says what to
 * install. */
const Lapack *lapack_get(lt_dtype dtype);
