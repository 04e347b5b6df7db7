/* Arithmetic on sizes and counts. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline int64_t min_i64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t clamp_i64(int64_t value, int64_t low, int64_t high) {
  return min_i64(max_i64(value, low), high);
}

/* For value >= 0 and divisor > 0. */
static inline int64_t divide_up(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0);
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}
