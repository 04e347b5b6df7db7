/* Host steps on LAPACK. Most matrices go in and out transposed, which is column-major order. */
#include "ops/lapack_steps.h"

#include "ops/elimination.h"
#include "ops/lapack.h"
#include "ops/promote.h"
#include "ops/view.h"
#include "support/parallel.h"

#include <complex.h>
#include <float.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* LAPACK's workspaces, a few times a matrix, are counted in 32 bits. */
enum { MAX_ELEMENTS = 1 << 28, MAX_INPUTS = 2, ORDER = LAPACK_COLUMN_MAJOR };

/* A batch of small matrices is shared among threads. LAPACK shares a larger one by itself. */
enum { SMALL_ELEMENTS = 48 * 48, FEWEST_ELEMENTS_PER_THREAD = 1 << 12, SCRATCH_ALIGNMENT = 256 };

enum { ELEMENTS_PER_RUN = 1 << 10 };

/* Cholesky's method does so little with each element that it needs more, to pay for a thread. */
enum { FEWEST_SHARED_CHOLESKY_ROWS = 24, FEWEST_CHOLESKY_ELEMENTS_PER_THREAD = 1 << 15 };

enum { QR_BLOCK = 32, WIDEST_BAND = 32 }; /* columns */

enum { TRANSPOSED_ROWS = 8 }; /* at a time, which even one set of the cache can hold */

typedef struct Step {
  LapackJob job;
  int input_count, result_count, batch_rank;
  lt_gradient_rule pull;
} Step;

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

static double complex get(const Problem *problem, const char *array, int64_t index) {
  switch (problem->dtype) {
  case LT_FLOAT32: return ((const float *)array)[index];
  case LT_FLOAT64: return ((const double *)array)[index];
  case LT_COMPLEX64: return ((const float complex *)array)[index];
  default: return ((const double complex *)array)[index];
  }
}

static void set(lt_dtype dtype, char *array, int64_t index, double complex value) {
  switch (dtype) {
  case LT_FLOAT32: ((float *)array)[index] = (float)creal(value); break;
  case LT_FLOAT64: ((double *)array)[index] = creal(value); break;
  case LT_COMPLEX64: ((float complex *)array)[index] = (float complex)value; break;
  default: ((double complex *)array)[index] = value;
  }
}

static char *copy_matrix(const Problem *problem, char *to) {
  return memcpy(to, problem->a, (size_t)problem->m * (size_t)problem->n * problem->item);
}

static bool is_finite(const Problem *problem) {
  lt_dtype part = dtype_part(problem->dtype);
  int64_t count = (int64_t)problem->m * problem->n << (part != problem->dtype);
  bool all = true;
  for (int64_t i = 0; i < count; i++)
    all &= part == LT_FLOAT32 ? fabsf(((const float *)problem->a)[i]) <= FLT_MAX
                              : fabs(((const double *)problem->a)[i]) <= DBL_MAX;
  return all;
}

static int sign_of_pivoting(const Problem *problem) {
  int sign = 1;
  for (int i = 0; i < problem->n; i++)
    sign = problem->pivots[i] == i + 1 ? sign : -sign;
  return sign;
}

static bool suits_elimination(int64_t n, int64_t sides) {
  return n <= ELIMINATION_MOST_ROWS && n + sides <= ELIMINATION_MOST_COLUMNS;
}

static int solve_by_elimination(const Problem *problem, int sides) {
  int n = problem->n;
  Elimination system;
  elimination_begin(&system, n, sides, dtype_is(problem->dtype, KIND_COMPLEX));
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      elimination_set(&system, i, j, get(problem, problem->a, j * n + i));
    for (int j = 0; j < sides; j++)
      elimination_set(&system, i, n + j, get(problem, problem->b, j * n + i));
  }
  elimination_reduce(&system, problem->pivots);
  if (!elimination_substitute(&system)) return 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < sides; j++)
      set(problem->dtype, problem->results[0], j * n + i, elimination_get(&system, i, n + j));
  return 0;
}

static int solve(const Problem *problem) {
  int n = problem->n, sides = (int)(problem->sizes[0] / n);
  if (suits_elimination(n, sides)) return solve_by_elimination(problem, sides);
  char *x = memcpy(problem->results[0], problem->b, (size_t)problem->sizes[0] * problem->item);
  return problem->lapack->gesv(ORDER, n, sides, copy_matrix(problem, problem->copy), n,
                               problem->pivots, x, n);
}

static void factor_by_elimination(const Problem *problem) {
  int n = problem->n;
  Elimination system;
  elimination_begin(&system, n, 0, dtype_is(problem->dtype, KIND_COMPLEX));
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      elimination_set(&system, i, j, get(problem, problem->a, i * n + j));
  elimination_reduce(&system, problem->pivots);
  for (int i = 0; i < n; i++)
    set(problem->dtype, problem->copy, i * (n + 1), elimination_get(&system, i, i));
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
    double complex pivot = get(problem, problem->copy, i * (problem->n + 1));
    double size = fabs(creal(pivot)) + fabs(cimag(pivot));
    if ((size > 0 && size < least) || !isfinite(size)) return true;
  }
  return false;
}

/* Leaves the diagonal of U, for a matrix in row-major order. OpenBLAS's getrf goes wrong at a
 * subnormal pivot, whose reciprocal overflows. The slower getrf2 divides. */
static void factor_diagonal(const Problem *problem) {
  if (suits_elimination(problem->n, 0)) {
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
static int find_log_determinant(const Problem *problem) {
  factor_diagonal(problem);
  bool is_complex = dtype_is(problem->dtype, KIND_COMPLEX);
  double complex phase = sign_of_pivoting(problem);
  double product = 1, logarithm = 0;
  for (int64_t i = 0; i < problem->n; i++) {
    double complex pivot = get(problem, problem->copy, i * (problem->n + 1));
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
  set(problem->dtype, problem->results[0], 0, phase + 0.0);
  set(dtype_part(problem->dtype), problem->results[1], 0, logarithm + log(product));
  return 0;
}

static int find_pivots(const Problem *problem) {
  factor_diagonal(problem);
  for (int64_t i = 0; i < problem->n; i++) {
    double complex pivot = get(problem, problem->copy, i * (problem->n + 1));
    set(problem->dtype, problem->results[0], i,
        i == 0 && sign_of_pivoting(problem) < 0 ? -pivot : pivot);
  }
  return 0;
}

/* The adjugate is continuous, so a pivot of 0 can be replaced with one that is negligible. */
static int find_cofactors(const Problem *problem) {
  int n = problem->n;
  problem->lapack->getrf(ORDER, n, n, copy_matrix(problem, problem->copy), n, problem->pivots);
  double largest = 0,
         epsilon = dtype_part(problem->dtype) == LT_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
  for (int64_t i = 0; i < n; i++)
    largest = fmax(largest, cabs(get(problem, problem->copy, i * (n + 1))));
  double complex determinant = sign_of_pivoting(problem);
  for (int i = 0; i < n * n; i += n + 1) {
    if (get(problem, problem->copy, i) == 0)
      set(problem->dtype, problem->copy, i, epsilon * (largest > 0 ? largest : 1));
    determinant *= get(problem, problem->copy, i);
  }
  for (int i = 0; i < n * n; i++)
    set(problem->dtype, problem->results[0], i, i % (n + 1) ? 0 : determinant);
  return problem->lapack->getrs(ORDER, 'N', n, n, problem->copy, n, problem->pivots,
                                problem->results[0], n);
}

/* In row-major order, LAPACK's upper factor of the transpose is the matrix's lower one. */
static int cholesky(const Problem *problem) {
  return problem->lapack->potrf(ORDER, 'U', problem->n, copy_matrix(problem, problem->results[0]),
                                problem->n);
}

static int qr_by_columns(const Problem *problem, int width, char *work) {
  int m = problem->m, k = m < problem->n ? m : problem->n;
  int info = problem->lapack->geqrf(ORDER, m, problem->n, problem->copy, m, problem->spare, work,
                                    problem->work_size);
  char *q = memcpy(problem->results[0], problem->copy, (size_t)m * (size_t)k * problem->item);
  return info ? info
              : problem->lapack->orgqr(ORDER, m, width, k, q, m, problem->spare, work,
                                       problem->work_size);
}

/* Q is the identity times each block of reflectors, from the last. All of it is products, where
 * geqrf and orgqr take each panel, and the last 128 columns, a column at a time. */
static int qr_by_blocks(const Problem *problem, int width, char *triangles) {
  int m = problem->m, k = m < problem->n ? m : problem->n;
  char *q = problem->results[0], *work = triangles + (size_t)k * QR_BLOCK * problem->item;
  int info = problem->lapack->geqrt(ORDER, m, problem->n, QR_BLOCK, problem->copy, m, triangles,
                                    QR_BLOCK, work);
  for (int64_t j = 0; j < width; j++)
    set(problem->dtype, q, j * (m + 1), 1);
  for (int j = (k - 1) / QR_BLOCK * QR_BLOCK; j >= 0 && !info; j -= QR_BLOCK) {
    int block = k - j < QR_BLOCK ? k - j : QR_BLOCK;
    size_t corner = (size_t)j * (size_t)(m + 1) * problem->item;
    info = problem->lapack->gemqrt(
        ORDER, 'L', 'N', m - j, width - j, block, block, problem->copy + corner, m,
        triangles + (size_t)j * QR_BLOCK * problem->item, QR_BLOCK, q + corner, m, work);
  }
  return info;
}

static int qr(const Problem *problem) {
  int m = problem->m, n = problem->n, width = (int)(problem->sizes[0] / m);
  char *work = problem->spare + (size_t)(m + n) * problem->item;
  if (!is_finite(problem)) {
    for (int result = 0; result < 2; result++)
      for (int64_t i = 0; i < problem->sizes[result]; i++)
        set(problem->dtype, problem->results[result], i, NAN);
    return 0;
  }
  copy_matrix(problem, problem->copy);
  memset(problem->results[0], 0, (size_t)problem->sizes[0] * problem->item);
  bool is_small = m <= 3 * QR_BLOCK || n <= 3 * QR_BLOCK;
  int info = (is_small ? qr_by_columns : qr_by_blocks)(problem, width, work);
  size_t column = (size_t)m * problem->item, kept = (size_t)width * problem->item;
  for (size_t j = 0; j < (size_t)n; j++)
    memcpy(problem->results[1] + j * kept, problem->copy + j * column, kept);
  return info;
}

/* Takes the lower triangle as one whole band. That is no slower, and keeps clear of symv, for which
 * OpenBLAS 0.3.21 wakes its threads at any size. */
static int eigh_as_band(const Problem *problem) {
  size_t n = (size_t)problem->n, item = problem->item;
  for (size_t j = 0; j < n; j++)
    memcpy(problem->copy + j * n * item, problem->a + j * (n + 1) * item, (n - j) * item);
  char *vectors = problem->results[1];
  return problem->lapack->sbev(ORDER, vectors ? 'V' : 'N', 'L', problem->n, problem->n - 1,
                               problem->copy, problem->n, problem->results[0], vectors, problem->n);
}

static int eigh(const Problem *problem) {
  if (problem->n <= WIDEST_BAND) return eigh_as_band(problem);
  char *vectors = problem->results[1];
  return problem->lapack->syevd(ORDER, vectors ? 'V' : 'N', 'L', problem->n,
                                copy_matrix(problem, vectors ? vectors : problem->copy), problem->n,
                                problem->results[0]);
}

/* A pair of conjugate vectors comes as a column of real parts and one of imaginary parts. */
static int eig_of_real(const Problem *problem) {
  int n = problem->n;
  lt_dtype dtype = problem->dtype == LT_FLOAT32 ? LT_COMPLEX64 : LT_COMPLEX128;
  char *real = problem->spare, *imaginary = real + (size_t)n * problem->item;
  char *vectors = problem->results[1];
  int info = problem->lapack->real_geev(ORDER, 'N', vectors ? 'V' : 'N', n,
                                        copy_matrix(problem, problem->copy), n, real, imaginary,
                                        NULL, 1, vectors, n);
  if (vectors) memcpy(problem->copy, vectors, (size_t)n * (size_t)n * problem->item);
  for (int64_t j = 0; j < n && !info; j++) {
    double rise = creal(get(problem, imaginary, j));
    set(dtype, problem->results[0], j, get(problem, real, j) + rise * I);
    int64_t first = (j - (rise < 0)) * n;
    for (int64_t i = 0; vectors && i < n; i++) {
      double complex other = rise == 0 ? 0 : get(problem, problem->copy, first + n + i) * I;
      set(dtype, vectors, j * n + i,
          get(problem, problem->copy, first + i) + (rise < 0 ? -other : other));
    }
  }
  return info;
}

static int eig(const Problem *problem) {
  if (!dtype_is(problem->dtype, KIND_COMPLEX)) return eig_of_real(problem);
  int n = problem->n;
  return problem->lapack->geev(ORDER, 'N', problem->results[1] ? 'V' : 'N', n,
                               copy_matrix(problem, problem->copy), n, problem->results[0], NULL, 1,
                               problem->results[1], n);
}

static int svd(const Problem *problem) {
  int m = problem->m, n = problem->n;
  char *const *results = problem->results;
  bool is_full = problem->sizes[1] == (int64_t)m * m && problem->sizes[2] == (int64_t)n * n;
  const char *job = !results[1] ? "N" : is_full ? "A" : "S";
  return problem->lapack->gesdd(ORDER, *job, m, n, copy_matrix(problem, problem->copy), m,
                                results[0], results[1], m, results[2],
                                results[2] ? (int)(problem->sizes[2] / n) : 1);
}

static const struct {
  int (*run)(const Problem *problem);
  const char *failure;
  bool needs_finite; /* as the iteration might not end */
  bool is_row_major;
} jobs[] = {
    [JOB_SOLVE] = {solve, "is singular"},
    [JOB_PIVOTS] = {find_pivots, .is_row_major = true},
    [JOB_LOG_DETERMINANT] = {find_log_determinant, .is_row_major = true},
    [JOB_COFACTORS] = {find_cofactors},
    [JOB_CHOLESKY] = {cholesky, "is not positive definite", .is_row_major = true},
    [JOB_QR] = {qr},
    [JOB_EIGH] = {eigh, "did not converge", true},
    [JOB_EIG] = {eig, "did not converge", true},
    [JOB_SVD] = {svd, "did not converge", true},
};

static int64_t size_of_each(const Step *step, const lt_host_array *array) {
  return shape_size(array->shape + step->batch_rank, (int)array->rank - step->batch_rank);
}

/* Where a part of the batch stopped, if `info` is not 0. */
typedef struct Outcome {
  int info;
  bool is_refused;
  int64_t index;
} Outcome;

typedef struct Batch {
  const Step *step;
  const lt_host_array *inputs, *outputs;
  Problem first; /* with the scratch of the first part */
  size_t scratch_bytes;
  int64_t count;
  int64_t run;          /* the matrices that a thread takes at a time, since threads start late */
  _Atomic int64_t next; /* to take */
  int parts;
  Outcome outcomes[PARALLEL_MOST_PARTS];
} Batch;

static void solve_part(void *context, int part) {
  Batch *batch = context;
  const Step *step = batch->step;
  Problem problem = batch->first;
  problem.copy += (size_t)part * batch->scratch_bytes;
  problem.spare = problem.copy + (size_t)problem.m * (size_t)problem.n * problem.item;
  problem.pivots = (int *)problem.spare;
  int64_t result_bytes[LAPACK_MAX_RESULTS] = {0};
  int64_t a_bytes = (int64_t)problem.m * problem.n * (int64_t)problem.item;
  for (int k = 0; k < step->result_count; k++)
    result_bytes[k] = problem.sizes[k] * dtype_bytes(batch->outputs[k].dtype);
  Outcome outcome = {0};
  for (int64_t i = 0; !outcome.info; i++) {
    if (i % batch->run == 0) i = atomic_fetch_add(&batch->next, batch->run);
    if (i >= batch->count) break;
    problem.a = (const char *)batch->inputs[0].data + i * a_bytes;
    if (step->job == JOB_SOLVE)
      problem.b = (const char *)batch->inputs[1].data + i * result_bytes[0];
    for (int k = 0; k < step->result_count; k++)
      problem.results[k] = (char *)batch->outputs[k].data + i * result_bytes[k];
    bool is_refused = jobs[step->job].needs_finite && !is_finite(&problem);
    outcome = (Outcome){is_refused ? 1 : jobs[step->job].run(&problem), is_refused, i};
  }
  batch->outcomes[part] = outcome;
}

static lt_status report(const Step *step, Outcome outcome) {
  if (outcome.info == LAPACK_OUT_OF_MEMORY)
    return error_set(LT_ERROR_MEMORY, "LAPACK is out of memory");
  const char *failure = outcome.is_refused ? "is not finite"
                        : outcome.info > 0 ? jobs[step->job].failure
                                           : "overflowed in LAPACK";
  return step->batch_rank
             ? error_set(LT_ERROR_ARGUMENT, "matrix %" PRId64 " %s", outcome.index, failure)
             : error_set(LT_ERROR_ARGUMENT, "the matrix %s", failure);
}

/* A block of each column for geqrt's triangles, and one for work. geqrf adapts to any room. */
static int qr_work_size(const Problem *problem) {
  int64_t columns = max_i64(problem->n, problem->sizes[0] / problem->m);
  return (int)(columns * min_i64(problem->m, 2 * (int64_t)QR_BLOCK));
}

/* False where our threads would queue for a lock of OpenBLAS, or for its own threads. */
static bool can_share(LapackJob job, const Problem *problem) {
  switch (job) {
  case JOB_SOLVE: return suits_elimination(problem->n, problem->sizes[0] / problem->n);
  case JOB_COFACTORS: return false;
  case JOB_CHOLESKY: return problem->n >= FEWEST_SHARED_CHOLESKY_ROWS;
  case JOB_EIGH: return problem->n <= WIDEST_BAND;
  default: return true;
  }
}

static lt_status compute(void *context, const lt_host_array *inputs, const lt_host_array *outputs) {
  const Step *step = context;
  const int64_t *shape = inputs[0].shape + step->batch_rank;
  int64_t elements = shape[0] * shape[1], item = dtype_bytes(inputs[0].dtype);
  Problem first = {lapack_get(inputs[0].dtype), inputs[0].dtype, (size_t)item, (int)shape[1],
                   (int)shape[0]};
  for (int k = 0; k < step->result_count; k++)
    first.sizes[k] = size_of_each(step, &outputs[k]);
  if (step->job == JOB_QR) first.work_size = qr_work_size(&first);
  Batch batch = {step,
                 inputs,
                 outputs,
                 first,
                 .scratch_bytes = (size_t)round_up(
                     (elements + shape[0] + shape[1] + first.work_size) * item, SCRATCH_ALIGNMENT),
                 .count = shape_size(inputs[0].shape, step->batch_rank),
                 .run = divide_up(ELEMENTS_PER_RUN, elements),
                 .parts = 1};
  int64_t shares = batch.count * elements /
                   (step->job == JOB_CHOLESKY ? FEWEST_CHOLESKY_ELEMENTS_PER_THREAD
                                              : FEWEST_ELEMENTS_PER_THREAD);
  if (can_share(step->job, &first) && elements <= SMALL_ELEMENTS && shares > 1)
    batch.parts = (int)min_i64(shares, parallel_width());
  batch.first.copy =
      first.lapack ? memory_resize(NULL, (size_t)batch.parts, batch.scratch_bytes) : NULL;
  if (!batch.first.copy) return error_status();
  parallel_run(batch.parts, solve_part, &batch);
  memory_free(batch.first.copy);
  Outcome earliest = {.index = batch.count};
  for (const Outcome *outcome = batch.outcomes; outcome < batch.outcomes + batch.parts; outcome++)
    if (outcome->info && outcome->index < earliest.index) earliest = *outcome;
  return earliest.info ? report(step, earliest) : LT_OK;
}

/* Into the order that the job takes, or back. */
static lt_tensor *reordered(LapackJob job, lt_tensor *matrices) {
  return jobs[job].is_row_major ? matrices : lt_matrix_transpose(matrices);
}

/* Vectors stay as they are. */
static lt_tensor *transposed(const Step *step, lt_tensor *x) {
  return x && x->layout.rank == step->batch_rank + 2 ? reordered(step->job, x) : x;
}

static GRADIENT_RULE(pull_step) {
  const Step *step = context;
  int count = step->input_count + step->result_count;
  lt_tensor *upright[MAX_INPUTS + 2 * LAPACK_MAX_RESULTS];
  for (int i = 0; i < count + step->result_count; i++)
    if (!(upright[i] = transposed(step, i < count ? values[i] : cotangents[i - count])))
      return error_status();
  if (step->pull(NULL, upright, upright + count, gradients) != LT_OK) return error_status();
  for (int i = 0; i < step->input_count; i++)
    if (gradients[i] && !(gradients[i] = transposed(step, gradients[i]))) return error_status();
  return LT_OK;
}

/* The result for inputs with no elements: its orthonormal matrices are the identity. */
static lt_tensor *trivial_result(const Layout *batch, ResultForm form, lt_dtype dtype) {
  Layout layout = *batch;
  view_append_axis(&layout, form.rows, 0);
  if (form.columns == VECTOR) return record_empty(dtype, layout.shape, layout.rank);
  view_append_axis(&layout, form.columns, 0);
  return record_broadcast(lt_eye(form.rows, form.columns, 0, dtype, NULL), layout.shape,
                          layout.rank);
}

bool lapack_step(LapackJob job, lt_tensor *const *inputs, size_t input_count,
                 const ResultForm *forms, int count, Rule rule, lt_tensor **results) {
  lt_tensor *values[MAX_INPUTS + LAPACK_MAX_RESULTS] = {0}, **outputs = values + input_count;
  if (!(values[0] = reordered(job, inputs[0]))) return false;
  bool is_empty = values[0]->size == 0;
  for (size_t i = 1; i < input_count; i++) {
    if (!(values[i] = reordered(job, inputs[i]))) return false;
    is_empty |= values[i]->size == 0;
  }
  Layout batch = values[0]->layout;
  batch.rank -= 2;
  lt_dtype dtype = job == JOB_EIG ? promote_to_complex(values[0]->dtype) : values[0]->dtype;
  int64_t largest = values[0]->size; /* a second input is as large as the result */
  for (int i = 0; i < count; i++) {
    results[i] = trivial_result(&batch, forms[i], forms[i].is_real ? dtype_part(dtype) : dtype);
    outputs[i] = forms[i].columns == VECTOR ? results[i] : reordered(job, results[i]);
    if (!outputs[i]) return false;
    largest = max_i64(largest, outputs[i]->size);
  }
  if (is_empty) return true;
  if (!REQUIRE(largest / shape_size(batch.shape, batch.rank) <= MAX_ELEMENTS, LT_ERROR_LIMIT,
               "a matrix is past the limit of %d elements", MAX_ELEMENTS))
    return false;
  Step step = {job, (int)input_count, count, batch.rank, rule.pull};
  lt_custom_op op = {.name = thread_current->op,
                     .compute = compute,
                     .gradient = rule.pull ? pull_step : NULL,
                     .context = &step};
  Call *call = call_create(&op, sizeof step, (CallCounts){(int32_t)input_count, 0, count}, values);
  bool is_good = call && rule_run_step(call, values) == LT_OK;
  call_release(call);
  for (int i = 0; is_good && i < count; i++)
    is_good = (results[i] = transposed(&step, outputs[i]));
  return is_good;
}
