/* Serves a saved model from several threads, with no Python and no compiler.
 *
 *   serve MODEL.lt REQUESTS.safetensors [THREADS] [ROUNDS]
 *
 * export_models.py makes both files. Request 3 is the tensors "3.0", "3.1" and so on, and
 * "3.answer" is what PyTorch gave for it. The file may have a program for each of several shapes.
 */
#include <lazytensor.h>

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_PROGRAMS = 16, MOST_ARGUMENTS = 4, MOST_THREADS = 64, MOST_OUTPUTS = 4096 };

static const float tolerance = 1e-3F;

static lt_program *programs[MOST_PROGRAMS];
static size_t program_count;
static lt_file *requests;
static int request_count, rounds;
static atomic_int next_request, failures;

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static bool load(const char *path) {
  lt_file *file = lt_file_open(path);
  const char *name;
  for (size_t i = 0; program_count < MOST_PROGRAMS && (name = lt_file_name_at(file, i)); i++)
    if (lt_file_entry_kind(file, name) == LT_ENTRY_PROGRAM)
      programs[program_count++] = lt_file_program(file, name, NULL, LT_LOAD_NATIVE_CODE);
  lt_file_close(file);
  return lt_last_status() == LT_OK;
}

/* NULL if the request has no such part. */
static lt_tensor *part_of(int request, const char *part) {
  char name[32];
  snprintf(name, sizeof name, "%d.%s", request, part);
  return lt_file_entry_kind(requests, name) ? lt_file_tensor(requests, name, NULL) : NULL;
}

/* A program that does not fit the arguments does nothing, so each can be tried in turn. */
static lt_tensor *answer(int request) {
  lt_tensor *arguments[MOST_ARGUMENTS], *result = NULL;
  size_t count = 0;
  while (count < MOST_ARGUMENTS &&
         (arguments[count] = part_of(request, (char[]){(char)('0' + count), 0})))
    count++;
  lt_status status = LT_ERROR_MISMATCH;
  for (size_t i = 0; i < program_count && status == LT_ERROR_MISMATCH; i++)
    status = lt_program_run(programs[i], arguments, count, &result, 1);
  return result;
}

static bool serve(int request, bool is_reported) {
  float ours[MOST_OUTPUTS], theirs[MOST_OUTPUTS], error = 0;
  lt_tensor *result = answer(request);
  if (lt_to_host(result, ours, sizeof ours) ||
      lt_to_host(part_of(request, "answer"), theirs, sizeof theirs)) {
    fprintf(stderr, "request %d: %s\n", request, lt_last_error());
    return false;
  }
  int64_t best = 0;
  for (int64_t i = 0; i < lt_tensor_size(result); i++) {
    if (ours[i] > ours[best]) best = i;
    if (!(fabsf(ours[i] - theirs[i]) <= error) && !isnan(error)) error = fabsf(ours[i] - theirs[i]);
  }
  if (is_reported || !(error <= tolerance))
    printf("request %d: output %d is the largest; at most %.1e from PyTorch\n", request, (int)best,
           error);
  return error <= tolerance;
}

static void serve_in_scope(int number) {
  if (lt_scope_begin() != LT_OK || !serve(number % request_count, number < request_count))
    failures++;
  lt_scope_end();
}

static void *work(void *unused) {
  for (int number; (number = next_request++) < rounds * request_count;)
    serve_in_scope(number);
  return unused;
}

static int count_requests(void) {
  char name[32];
  int count = -1;
  do
    snprintf(name, sizeof name, "%d.answer", ++count);
  while (lt_file_entry_kind(requests, name));
  return count;
}

int main(int count, char **words) {
  double start = milliseconds();
  long thread_count = count > 3 ? strtol(words[3], NULL, 10) : 4;
  rounds = count > 4 ? (int)strtol(words[4], NULL, 10) : 10;
  if (count < 3 || thread_count < 1 || thread_count > MOST_THREADS) {
    fputs("usage: serve MODEL.lt REQUESTS.safetensors [THREADS] [ROUNDS]\n", stderr);
    return 2;
  }
  if (!load(words[1]) || !(requests = lt_file_open(words[2])) ||
      !(request_count = count_requests())) {
    fprintf(stderr, "%s\n", lt_last_status() ? lt_last_error() : "there are no requests");
    return 1;
  }
  serve_in_scope(next_request++);
  printf("the first answer after %.1f ms\n", milliseconds() - start);

  start = milliseconds();
  pthread_t threads[MOST_THREADS];
  int started = 0;
  while (started < thread_count - 1 && pthread_create(&threads[started], NULL, work, NULL) == 0)
    started++;
  work(NULL);
  for (int i = 0; i < started; i++)
    pthread_join(threads[i], NULL);
  printf("%d more in %.1f ms, on %d threads; %d kernels compiled, %d failures\n",
         rounds * request_count - 1, milliseconds() - start, started + 1,
         (int)lt_counter_value("KernelCompiles"), failures);
  while (program_count)
    lt_program_release(programs[--program_count]);
  lt_file_close(requests);
  return failures != 0;
}
