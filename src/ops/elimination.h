/* Gaussian elimination with partial pivoting, for systems so small that a call of LAPACK, and the
 * lock that OpenBLAS takes in it, cost more than the arithmetic. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

enum { ELIMINATION_MOST_ROWS = 12, ELIMINATION_MOST_COLUMNS = 2 * ELIMINATION_MOST_ROWS };

typedef struct EliminationRow {
  double real[ELIMINATION_MOST_COLUMNS], imaginary[ELIMINATION_MOST_COLUMNS];
} EliminationRow;

/* A square matrix, and after it the columns of any right-hand sides. */
typedef struct Elimination {
  int n, width;
  bool is_complex;
  EliminationRow *rows[ELIMINATION_MOST_ROWS]; /* in the order of their pivots */
  EliminationRow storage[ELIMINATION_MOST_ROWS];
} Elimination;

static inline bool elimination_takes(int64_t n, int64_t sides) {
  return n <= ELIMINATION_MOST_ROWS && n + sides <= ELIMINATION_MOST_COLUMNS;
}

/* The caller then sets every element. */
void elimination_begin(Elimination *system, int n, int sides, bool is_complex);

/* glibc has CMPLX only for GCC. */
static inline double complex elimination_get(const Elimination *system, int row, int column) {
  return __builtin_complex(system->rows[row]->real[column], system->rows[row]->imaginary[column]);
}

static inline void elimination_set(Elimination *system, int row, int column, double complex value) {
  system->rows[row]->real[column] = creal(value);
  system->rows[row]->imaginary[column] = cimag(value);
}

/* Leaves U in the upper triangle. `swaps` is as LAPACK's `ipiv`, which counts from 1. */
void elimination_reduce(Elimination *system, int *swaps);

/* After that, turns the right-hand sides into solutions. False if the matrix is singular. */
bool elimination_substitute(Elimination *system);
