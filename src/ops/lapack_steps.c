/* Host steps on LAPACK. Most matrices go in and out transposed, which is column-major order. */
#include "ops/lapack_steps.h"

#include "ops/elimination.h"
#include "ops/lapack_problem.h"
#include "ops/promote.h"
#include "ops/view.h"
#include "support/parallel.h"

#include <inttypes.h>
#include <stdatomic.h>

/* LAPACK's workspaces, a few times a matrix, are counted in 32 bits. */
enum { MAX_ELEMENTS = 1 << 28, MAX_INPUTS = 2 };

/* A batch of small matrices is shared among threads. LAPACK shares a larger one by itself. */
enum { SMALL_ELEMENTS = 48 * 48, FEWEST_ELEMENTS_PER_THREAD = 1 << 12, SCRATCH_ALIGNMENT = 256 };

enum { ELEMENTS_PER_RUN = 1 << 10 };

/* Cholesky's method does so little with each element that it needs more, to pay for a thread. */
enum { FEWEST_SHARED_CHOLESKY_ROWS = 24, FEWEST_CHOLESKY_ELEMENTS_PER_THREAD = 1 << 15 };

typedef struct Step {
  LapackJob job;
  int input_count, result_count, batch_rank;
  lt_gradient_rule pull;
} Step;

static const struct {
  int (*run)(const Problem *problem);
  const char *failure;
  bool needs_finite; /* as the iteration might not end */
  bool is_row_major;
} jobs[] = {
    [JOB_SOLVE] = {problem_solve, "is singular"},
    [JOB_PIVOTS] = {problem_pivots, .is_row_major = true},
    [JOB_LOG_DETERMINANT] = {problem_log_determinant, .is_row_major = true},
    [JOB_COFACTORS] = {problem_cofactors},
    [JOB_CHOLESKY] = {problem_cholesky, "is not positive definite", .is_row_major = true},
    [JOB_QR] = {problem_qr},
    [JOB_EIGH] = {problem_eigh, "did not converge", true},
    [JOB_EIG] = {problem_eig, "did not converge", true},
    [JOB_SVD] = {problem_svd, "did not converge", true},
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
    bool is_refused = jobs[step->job].needs_finite && !problem_is_finite(&problem);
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
  return (int)(columns * min_i64(problem->m, 2 * (int64_t)PROBLEM_QR_BLOCK));
}

/* False where our threads would queue for a lock of OpenBLAS, or for its own threads. */
static bool can_share(LapackJob job, const Problem *problem) {
  switch (job) {
  case JOB_SOLVE: return elimination_takes(problem->n, problem->sizes[0] / problem->n);
  case JOB_COFACTORS: return false;
  case JOB_CHOLESKY: return problem->n >= FEWEST_SHARED_CHOLESKY_ROWS;
  case JOB_EIGH: return problem->n <= PROBLEM_WIDEST_BAND;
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
