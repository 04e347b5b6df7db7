/* Describes, runs and times saved programs. */
#include "programs.h"

#include <inttypes.h>
#include <lazytensor.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { NAME_CAPACITY = 24, SHOWN_ELEMENTS = 6, FEWEST_RUNS = 5, MOST_RUNS = 10000 };

static const double timed_milliseconds = 2000;

typedef struct Job {
  lt_program *program;
  lt_tensor **arguments, **results;
  size_t argument_count, result_count;
} Job;

static bool run_out_of_memory(void) {
  fputs("lazytensor: out of memory\n", stderr);
  return false;
}

bool programs_describe(const char *path) {
  lt_file *file = lt_file_open(path);
  size_t length;
  char *text = NULL;
  bool is_good = lt_file_describe(file, NULL, 0, &length) == LT_OK &&
                 ((text = malloc(length + 1)) || run_out_of_memory()) &&
                 lt_file_describe(file, text, length + 1, NULL) == LT_OK;
  if (is_good) fputs(text, stdout);
  free(text);
  lt_file_close(file);
  return is_good;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static lt_program *load(const ProgramOptions *options) {
  lt_file *file = lt_file_open(options->path);
  const char *name = options->name, *listed;
  for (size_t i = 0; !name && (listed = lt_file_name_at(file, i)); i++)
    if (lt_file_entry_kind(file, listed) == LT_ENTRY_PROGRAM) name = listed;
  if (file && !name) fprintf(stderr, "lazytensor: %s holds no program\n", options->path);
  uint32_t flags = options->refuses_native_code ? 0 : LT_LOAD_NATIVE_CODE;
  lt_program *program = name ? lt_file_program(file, name, NULL, flags) : NULL;
  lt_file_close(file);
  return program;
}

/* From the host, as filling it would need a kernel that the file does not have. */
static lt_tensor *ones(lt_dtype dtype, const int64_t *shape, size_t rank) {
  static const uint64_t bits[][2] =
      {[LT_FLOAT16] = {0x3c00},       [LT_BFLOAT16] = {0x3f80},
       [LT_FLOAT32] = {0x3f800000},   [LT_FLOAT64] = {0x3ff0000000000000},
       [LT_COMPLEX64] = {0x3f800000}, [LT_COMPLEX128] = {0x3ff0000000000000}},
                        integer = 1;
  static const int64_t strides[LT_MAX_RANK];
  return lt_from_host_strided(bits[dtype][0] ? bits[dtype] : &integer, dtype, shape, strides, rank,
                              false, NULL);
}

static bool make_arguments(Job *job, const char *path) {
  lt_file *file = path ? lt_file_open(path) : NULL;
  bool is_good = file || !path;
  for (size_t i = 0; is_good && i < job->argument_count; i++) {
    char name[NAME_CAPACITY];
    const int64_t *shape;
    size_t rank;
    snprintf(name, sizeof name, "%zu", i);
    lt_dtype dtype = lt_program_argument(job->program, i, &shape, &rank);
    is_good =
        (job->arguments[i] = file ? lt_file_tensor(file, name, NULL) : ones(dtype, shape, rank));
  }
  lt_file_close(file);
  return is_good;
}

static bool run_once(Job *job) {
  for (size_t i = 0; i < job->result_count; i++) {
    lt_release(job->results[i]);
    job->results[i] = NULL;
  }
  return lt_program_run(job->program, job->arguments, job->argument_count, job->results,
                        job->result_count) == LT_OK &&
         lt_wait() == LT_OK;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool time_later_runs(Job *job) {
  static double times[MOST_RUNS];
  size_t count = 0;
  for (double total = 0;
       count < MOST_RUNS && (count < FEWEST_RUNS || total < timed_milliseconds);) {
    double start = milliseconds();
    if (!run_once(job)) return false;
    total += times[count++] = milliseconds() - start;
  }
  qsort(times, count, sizeof *times, compare);
  printf("later runs  %10.3f ms: the median of %zu, from %.3f to %.3f\n", times[count / 2], count,
         times[0], times[count - 1]);
  return true;
}

static void print_elements(lt_dtype dtype, const void *data, int64_t size) {
  for (int64_t i = 0; i < size && i < SHOWN_ELEMENTS; i++) {
    if (dtype == LT_FLOAT32) printf(" %g", ((const float *)data)[i]);
    if (dtype == LT_FLOAT64) printf(" %g", ((const double *)data)[i]);
    if (dtype == LT_INT32) printf(" %" PRId32, ((const int32_t *)data)[i]);
    if (dtype == LT_INT64) printf(" %" PRId64, ((const int64_t *)data)[i]);
    if (dtype == LT_BOOL) printf(" %d", ((const uint8_t *)data)[i]);
  }
  puts(size > SHOWN_ELEMENTS ? " ..." : "");
}

static bool print_result(size_t number, lt_tensor *result) {
  lt_dtype dtype = lt_tensor_dtype(result);
  size_t bytes = (size_t)lt_tensor_size(result) * lt_dtype_size(dtype);
  void *data = malloc(bytes + 1);
  bool is_good = (data || run_out_of_memory()) && lt_to_host(result, data, bytes) == LT_OK;
  if (is_good) {
    printf("result %zu: %s [", number, lt_dtype_name(dtype));
    for (size_t axis = 0; axis < lt_tensor_rank(result); axis++)
      printf("%s%" PRId64, axis ? "," : "", lt_tensor_shape(result)[axis]);
    printf("]");
    print_elements(dtype, data, lt_tensor_size(result));
  }
  free(data);
  return is_good;
}

static bool save_results(const Job *job, const char *path) {
  char(*texts)[NAME_CAPACITY] = calloc(job->result_count + 1, sizeof *texts);
  const char **names = calloc(job->result_count + 1, sizeof *names);
  bool is_good = (texts && names) || run_out_of_memory();
  for (size_t i = 0; is_good && i < job->result_count; i++) {
    snprintf(texts[i], sizeof texts[i], "%zu", i);
    names[i] = texts[i];
  }
  is_good = is_good && lt_file_save(path, names, job->results, job->result_count, NULL, 0) == LT_OK;
  free(texts);
  free(names);
  return is_good;
}

static bool run_and_report(Job *job, const ProgramOptions *options) {
  if (!make_arguments(job, options->arguments)) return false;
  double start = milliseconds();
  if (!run_once(job)) return false;
  if (options->is_timed) printf("first run   %10.3f ms\n", milliseconds() - start);
  for (size_t i = 0; !options->is_timed && i < job->result_count; i++)
    if (!print_result(i, job->results[i])) return false;
  return (!options->results || save_results(job, options->results)) &&
         (!options->is_timed || time_later_runs(job));
}

bool programs_run(const ProgramOptions *options) {
  double start = milliseconds();
  Job job = {load(options)};
  if (!job.program) return false;
  if (options->is_timed)
    printf("loading     %10.3f ms, with %" PRId64 " kernels compiled\n", milliseconds() - start,
           lt_counter_value("KernelCompiles"));
  while (lt_program_argument(job.program, job.argument_count, NULL, NULL))
    job.argument_count++;
  while (lt_program_result(job.program, job.result_count, NULL, NULL))
    job.result_count++;
  size_t count = job.argument_count + job.result_count;
  job.arguments = calloc(count + 1, sizeof *job.arguments);
  job.results = job.arguments ? job.arguments + job.argument_count : NULL;
  bool is_good = (job.arguments || run_out_of_memory()) && run_and_report(&job, options);
  for (size_t i = 0; job.arguments && i < count; i++)
    lt_release(job.arguments[i]);
  free(job.arguments);
  lt_program_release(job.program);
  return is_good;
}
