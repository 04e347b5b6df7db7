/* Gaussian elimination of tiny systems. */
#include "ops/elimination.h"

#include <math.h>

void elimination_begin(Elimination *system, int n, int sides, bool is_complex) {
  system->n = n;
  system->width = n + sides;
  system->is_complex = is_complex;
  for (int i = 0; i < n; i++)
    system->rows[i] = &system->storage[i];
}

/* The largest, or one that is NaN, so that it spreads. */
static int choose_pivot(const Elimination *system, int column) {
  int best = column;
  double largest = 0;
  for (int i = column; i < system->n; i++) {
    double size = fabs(system->rows[i]->real[column]) + fabs(system->rows[i]->imaginary[column]);
    if (isnan(size)) return i;
    best = size > largest ? i : best;
    largest = size > largest ? size : largest;
  }
  return best;
}

static double complex divide(const Elimination *system, double complex a, double complex b) {
  return system->is_complex ? a / b : creal(a) / creal(b);
}

/* Takes a multiple of `other` from `row`, in the columns from `first` on. */
static inline void subtract(const Elimination *system, EliminationRow *restrict row,
                            double complex factor, const EliminationRow *restrict other,
                            int first) {
  double real = creal(factor), imaginary = cimag(factor);
  for (int j = first; j < system->width; j++)
    row->real[j] -= real * other->real[j];
  for (int j = first; system->is_complex && j < system->width; j++) {
    row->real[j] += imaginary * other->imaginary[j];
    row->imaginary[j] -= real * other->imaginary[j] + imaginary * other->real[j];
  }
}

void elimination_reduce(Elimination *system, int *swaps) {
  for (int k = 0; k < system->n; k++) {
    int best = choose_pivot(system, k);
    EliminationRow *pivot_row = system->rows[best];
    system->rows[best] = system->rows[k];
    system->rows[k] = pivot_row;
    swaps[k] = best + 1;
    double complex pivot = elimination_get(system, k, k);
    if (pivot == 0) continue;
    for (int i = k + 1; i < system->n; i++)
      subtract(system, system->rows[i], divide(system, elimination_get(system, i, k), pivot),
               pivot_row, k + 1);
  }
}

bool elimination_substitute(Elimination *system) {
  for (int k = system->n - 1; k >= 0; k--) {
    double complex pivot = elimination_get(system, k, k);
    if (pivot == 0) return false;
    for (int j = system->n; j < system->width; j++)
      elimination_set(system, k, j, divide(system, elimination_get(system, k, j), pivot));
    for (int i = 0; i < k; i++)
      subtract(system, system->rows[i], elimination_get(system, i, k), system->rows[k], system->n);
  }
  return true;
}
