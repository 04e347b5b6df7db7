/* Checks a device's results against plain C, on one program for each main kind of kernel. */
#include "self_test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Odd, so that no vector or tile divides it. */
enum { SIDE = 67, COUNT = SIDE * SIDE };

static const double tolerance = 1e-4;

typedef float Matrix[SIDE][SIDE];

static lt_tensor *record_elementwise(lt_tensor *x) {
  return lt_add(lt_tanh(lt_multiply(x, lt_scalar_f64(0.5))), lt_matrix_transpose(x));
}

static double expect_elementwise(Matrix x, int row, int column) {
  return tanh(0.5 * x[row][column]) + x[column][row];
}

static lt_tensor *record_column_sums(lt_tensor *x) {
  return lt_subtract(x, lt_sum(x, (int64_t[]){0}, 1, true, LT_DTYPE_DEFAULT));
}

static double expect_column_sums(Matrix x, int row, int column) {
  double sum = 0;
  for (int i = 0; i < SIDE; i++)
    sum += x[i][column];
  return x[row][column] - sum;
}

static lt_tensor *record_softmax(lt_tensor *x) {
  return lt_softmax(x, 1);
}

static double expect_softmax(Matrix x, int row, int column) {
  double sum = 0;
  for (int i = 0; i < SIDE; i++)
    sum += exp((double)x[row][i]);
  return exp((double)x[row][column]) / sum;
}

static lt_tensor *record_matmul(lt_tensor *x) {
  return lt_matmul(x, x);
}

static double expect_matmul(Matrix x, int row, int column) {
  double sum = 0;
  for (int i = 0; i < SIDE; i++)
    sum += (double)x[row][i] * x[i][column];
  return sum;
}

static lt_tensor *record_scan(lt_tensor *x) {
  return lt_cumulative_sum(x, 1, false, LT_DTYPE_DEFAULT);
}

static double expect_scan(Matrix x, int row, int column) {
  double sum = 0;
  for (int i = 0; i <= column; i++)
    sum += x[row][i];
  return sum;
}

static lt_tensor *record_sort(lt_tensor *x) {
  return lt_sort(x, 1, false);
}

/* The least value that has more than `column` values at or below it. */
static double expect_sort(Matrix x, int row, int column) {
  double least = INFINITY;
  for (int i = 0; i < SIDE; i++) {
    int at_or_below = 0;
    for (int j = 0; j < SIDE; j++)
      at_or_below += x[row][j] <= x[row][i];
    if (at_or_below > column) least = fmin(least, x[row][i]);
  }
  return least;
}

typedef struct Check {
  const char *name;
  lt_tensor *(*record)(lt_tensor *x);
  double (*expect)(Matrix x, int row, int column);
} Check;

static const Check checks[] = {
    {"elementwise", record_elementwise, expect_elementwise},
    {"reduction", record_column_sums, expect_column_sums},
    {"softmax", record_softmax, expect_softmax},
    {"matmul", record_matmul, expect_matmul},
    {"scan", record_scan, expect_scan},
    {"sort", record_sort, expect_sort},
};

static bool run_check(const Check *check, lt_device *device, Matrix x) {
  static Matrix result;
  printf("%s %-12s ", lt_device_name(device), check->name);
  fflush(stdout); /* so that a driver that hangs shows where */
  lt_status status = lt_scope_begin();
  if (status == LT_OK) {
    lt_tensor *input = lt_from_host(x, LT_FLOAT32, (int64_t[]){SIDE, SIDE}, 2, device);
    status = lt_to_host(check->record(input), result, sizeof result);
    lt_scope_end();
  }
  if (status != LT_OK) {
    printf("FAILED: %s\n", lt_last_error());
    return false;
  }
  for (int i = 0; i < COUNT; i++) {
    int row = i / SIDE, column = i % SIDE;
    double expected = check->expect(x, row, column);
    if (fabs(result[row][column] - expected) <= tolerance * (fabs(expected) + 0.1)) continue;
    printf("FAILED: [%d,%d] is %g, not %g\n", row, column, result[row][column], expected);
    return false;
  }
  printf("ok\n");
  return true;
}

bool self_test_run(lt_device *device) {
  static Matrix x;
  for (int i = 0; i < COUNT; i++)
    x[i / SIDE][i % SIDE] = (float)(i * 7919 % 257 - 128) / 128;
  bool passed = true;
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
    passed &= run_check(&checks[i], device, x);
  return passed;
}
