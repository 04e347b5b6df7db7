/* What the benchmarks of the C API share. */
#pragma once

#include "lazytensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void check(lt_status status) {
  if (status == LT_OK) return;
  fprintf(stderr, "%s\n", lt_last_error());
  exit(EXIT_FAILURE);
}

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}
