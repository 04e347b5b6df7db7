/* Small graphs that between them need every GPU schedule. No extent is a multiple of a tile. */
#include "tests/gpu/problems.h"

#include "ir/layout.h"
#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

/* A shape ends at its first 0. */
typedef struct Axes {
  int64_t values[PROBLEM_MOST_RANK];
} Axes;

int64_t problem_size(const Problem *problem, int32_t node) {
  return shape_size(problem->nodes[node].shape, problem->nodes[node].rank);
}

static int32_t add_node(Problem *p, GraphNode node, Axes shape, Axes strides) {
  node.shape = memcpy(p->shapes[p->count], &shape, sizeof shape);
  node.strides = memcpy(p->strides[p->count], &strides, sizeof strides);
  while (node.rank < PROBLEM_MOST_RANK && node.shape[node.rank])
    node.rank++;
  if (!node.dtype) node.dtype = LT_FLOAT32;
  p->nodes[p->count] = node;
  return p->count++;
}

/* Its elements are from 0 to limit - 1. */
static int32_t add_input(Problem *p, lt_dtype dtype, Axes shape, uint32_t limit) {
  int32_t node = add_node(p, (GraphNode){PRIM_INPUT, dtype}, shape, (Axes){0});
  p->inputs[node] = calloc(problem_size(p, node), sizeof(double));
  uint64_t state = node + 1;
  for (int64_t i = 0; i < problem_size(p, node); i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    p->inputs[node][i] = (double)((state >> 33) % limit);
  }
  return node;
}

static int32_t add_view(Problem *p, int32_t x, Axes shape, Axes strides) {
  return add_node(p, (GraphNode){PRIM_VIEW, .operands = {x}}, shape, strides);
}

static double *add_output(Problem *p, GraphNode node, Axes shape, Axes strides) {
  node.is_output = true;
  p->expected = calloc(problem_size(p, add_node(p, node, shape, strides)), sizeof(double));
  return p->expected;
}

/* Each of these makes a problem of size m by n, or m by n by k. */

static void add_strided(Problem *p, int64_t m, int64_t n, Axes strides) {
  Axes shape = {{m, n}};
  int32_t x = add_input(p, LT_FLOAT32, shape, 1000), y = add_input(p, LT_FLOAT32, shape, 1000);
  GraphNode sum = {PRIM_ADD, .operands = {x, add_view(p, y, shape, strides)}};
  double *expected = add_output(p, sum, shape, (Axes){0});
  for (int64_t i = 0; i < m * n; i++)
    expected[i] =
        p->inputs[x][i] + p->inputs[y][i / n * strides.values[0] + i % n * strides.values[1]];
}

static void add_row(Problem *p, const int64_t *size) {
  add_strided(p, size[0], size[1], (Axes){{0, 1}});
}

static void add_transposed(Problem *p, const int64_t *size) {
  add_strided(p, size[0], size[1], (Axes){{1, size[0]}});
}

static void subtract_row_sums(Problem *p, const int64_t *size) {
  int64_t m = size[0], n = size[1];
  Axes shape = {{m, n}};
  int32_t x = add_input(p, LT_FLOAT32, shape, 100);
  GraphNode sums = {PRIM_REDUCE, .axes = 2, .operands = {x}, .attribute = PRIM_ADD};
  int32_t spread = add_view(p, add_node(p, sums, (Axes){{m}}, (Axes){0}), shape, (Axes){{1, 0}});
  double *expected =
      add_output(p, (GraphNode){PRIM_SUBTRACT, .operands = {x, spread}}, shape, (Axes){0});
  for (int64_t row = 0; row < m * n; row += n) {
    double sum = 0;
    for (int64_t j = 0; j < n; j++)
      sum += p->inputs[x][row + j];
    for (int64_t j = 0; j < n; j++)
      expected[row + j] = p->inputs[x][row + j] - sum;
  }
}

static void sum_columns(Problem *p, const int64_t *size) {
  int64_t m = size[0], n = size[1];
  int32_t x = add_input(p, LT_FLOAT32, (Axes){{m, n}}, 100);
  GraphNode sums = {PRIM_REDUCE, .axes = 1, .operands = {x}, .attribute = PRIM_ADD};
  double *expected = add_output(p, sums, (Axes){{n}}, (Axes){0});
  for (int64_t i = 0; i < m * n; i++)
    expected[i % n] += p->inputs[x][i];
}

/* Of x, which is m by k, and y, which is k by n. */
static GraphNode product_of(Problem *p, int32_t x, int32_t y, int64_t m, int64_t n, int64_t k) {
  GraphNode product = {PRIM_CONTRACT, .axes = 4};
  product.operands[0] = add_view(p, x, (Axes){{m, n, k}}, (Axes){{k, 0, 1}});
  product.operands[1] = add_view(p, y, (Axes){{m, n, k}}, (Axes){{0, 1, n}});
  return product;
}

static void add_product(double *sums, const double *x, const double *y, int64_t m, int64_t n,
                        int64_t k) {
  for (int64_t i = 0; i < m * n; i++)
    for (int64_t d = 0; d < k; d++)
      sums[i] += x[i / n * k + d] * y[d * n + i % n];
}

static void multiply(Problem *p, const int64_t *size) {
  int64_t m = size[0], n = size[1], k = size[2];
  int32_t x = add_input(p, LT_FLOAT32, (Axes){{m, k}}, 10),
          y = add_input(p, LT_FLOAT32, (Axes){{k, n}}, 10);
  double *expected = add_output(p, product_of(p, x, y, m, n, k), (Axes){{m, n}}, (Axes){0});
  add_product(expected, p->inputs[x], p->inputs[y], m, n, k);
}

static void subtract_peaks(double *x, int64_t m, int64_t n) {
  for (double *row = x; row < x + m * n; row += n) {
    double peak = row[0];
    for (int64_t j = 0; j < n; j++)
      peak = row[j] > peak ? row[j] : peak;
    for (int64_t j = 0; j < n; j++)
      row[j] -= peak;
  }
}

/* Attention with no exponential. */
static void attend(Problem *p, const int64_t *size, bool subtracts_peaks) {
  int64_t m = size[0], n = size[1], k = size[2];
  int32_t queries = add_input(p, LT_FLOAT32, (Axes){{m, k}}, 10),
          keys = add_input(p, LT_FLOAT32, (Axes){{k, n}}, 10),
          values = add_input(p, LT_FLOAT32, (Axes){{n, k}}, 10);
  Axes shape = {{m, n}};
  int32_t scores = add_node(p, product_of(p, queries, keys, m, n, k), shape, (Axes){0});
  double *weights = calloc(m * n, sizeof *weights);
  add_product(weights, p->inputs[queries], p->inputs[keys], m, n, k);
  if (subtracts_peaks) {
    GraphNode peaks = {PRIM_REDUCE, .axes = 2, .operands = {scores}, .attribute = PRIM_MAXIMUM};
    int32_t spread = add_view(p, add_node(p, peaks, (Axes){{m}}, (Axes){0}), shape, (Axes){{1, 0}});
    scores =
        add_node(p, (GraphNode){PRIM_SUBTRACT, .operands = {scores, spread}}, shape, (Axes){0});
    subtract_peaks(weights, m, n);
  }
  double *expected =
      add_output(p, product_of(p, scores, values, m, k, n), (Axes){{m, k}}, (Axes){0});
  add_product(expected, weights, p->inputs[values], m, k, n);
  free(weights);
}

static void multiply_twice(Problem *p, const int64_t *size) {
  attend(p, size, false);
}

static void attend_below_peaks(Problem *p, const int64_t *size) {
  attend(p, size, true);
}

static void scan_rows(Problem *p, const int64_t *size) {
  Axes shape = {{size[0], size[1]}};
  int32_t x = add_input(p, LT_FLOAT32, shape, 100);
  GraphNode scan = {PRIM_SCAN, .axes = 2, .operands = {x}, .attribute = PRIM_ADD};
  double *expected = add_output(p, scan, shape, (Axes){0});
  for (int64_t i = 0; i < size[0] * size[1]; i++)
    expected[i] = p->inputs[x][i] + (i % size[1] ? expected[i - 1] : 0);
}

static void argsort_rows(Problem *p, const int64_t *size) {
  enum { KEYS = 50 };
  int64_t m = size[0], n = size[1];
  int32_t x = add_input(p, LT_FLOAT32, (Axes){{m, n}}, KEYS);
  GraphNode argsort = {PRIM_ARGSORT, LT_INT64, .axes = 2, .operands = {x}};
  double *next = add_output(p, argsort, (Axes){{m, n}}, (Axes){0});
  for (int64_t row = 0; row < m * n; row += n)
    for (int key = 0; key < KEYS; key++)
      for (int64_t j = 0; j < n; j++)
        if (p->inputs[x][row + j] == key) *next++ = (double)j;
}

/* Writes k values into each row. Many collide, and the last must win. */
static void scatter_rows(Problem *p, const int64_t *size) {
  int64_t m = size[0], n = size[1], k = size[2];
  int32_t base = add_input(p, LT_FLOAT32, (Axes){{m, n}}, 1000);
  int32_t values = add_input(p, LT_FLOAT32, (Axes){{m, k}}, 1000);
  int32_t offsets = add_input(p, LT_INT64, (Axes){{m, k}}, (uint32_t)n);
  GraphNode scatter = {PRIM_SCATTER, .operands = {base, values, offsets},
                       .attribute = COMBINE_REPLACE};
  double *expected = add_output(p, scatter, (Axes){{m, n}}, (Axes){{n, 0}});
  memcpy(expected, p->inputs[base], m * n * sizeof *expected);
  for (int64_t i = 0; i < m * k; i++)
    expected[i / k * n + (int64_t)p->inputs[offsets][i]] = p->inputs[values][i];
}

static const struct {
  const char *name;
  void (*make)(Problem *, const int64_t *size);
  int64_t size[3];
  const char *schedules;
} problems[] = {
    {"broadcast", add_row, {61, 99}, "elementwise"},
    {"transposed", add_transposed, {70, 45}, "transpose"},
    {"short rows", subtract_row_sums, {21, 300}, "rows"},
    {"long rows", subtract_row_sums, {5, 5001}, "reduce"},
    {"column sums", sum_columns, {3001, 37}, "reduce reduce reduce"},
    {"product", multiply, {70, 150, 50}, "matmul"},
    {"large product", multiply, {130, 260, 21}, "matmul"},
    {"deep product", multiply, {20, 30, 1001}, "matmul matmul reduce"},
    {"two products", multiply_twice, {150, 90, 9}, "attention"},
    {"attention", attend_below_peaks, {150, 90, 21}, "attention attention"},
    {"short scans", scan_rows, {9, 700}, "scan"},
    {"long scans", scan_rows, {3, 5001}, "scan scan scan"},
    {"short sorts", argsort_rows, {41, 100}, "sort"},
    {"long sorts", argsort_rows, {2, 2500}, "sort sort_step sort sort_step sort_step sort"},
    {"short scatters", scatter_rows, {700, 7, 5}, "elementwise scatter"},
    {"long scatters", scatter_rows, {3, 90, 200}, "elementwise elementwise sort scatter_runs"},
};
_Static_assert(COUNT_OF(problems) == PROBLEM_COUNT, "the count is that of the table");

int problem_find(const char *name) {
  int number = 0;
  while (strcmp(problems[number].name, name) != 0)
    number++;
  return number;
}

Problem *problem_make(int number) {
  Problem *problem = calloc(1, sizeof *problem);
  problem->name = problems[number].name;
  problem->schedules = problems[number].schedules;
  problems[number].make(problem, problems[number].size);
  return problem;
}

void problem_free(Problem *problem) {
  for (int32_t node = 0; node < problem->count; node++)
    free(problem->inputs[node]);
  free(problem->expected);
  free(problem);
}
